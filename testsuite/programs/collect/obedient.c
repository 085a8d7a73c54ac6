// Does what its arguments say; "-" takes further orders from standard input,
// and answers each with a line. An order is a word, then milliseconds of CPU
// time: "first=100".
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t worker_may_start, worker_is_done;
static double ordered_ms;
static char *program;

FRAME static void first(void)
{
	BURN(ordered_ms);
}

FRAME static void second(void)
{
	BURN(ordered_ms);
}

FRAME static void *old_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "old thread");
	for (sem_post(&worker_is_done);; sem_post(&worker_is_done)) {
		while (sem_wait(&worker_may_start) < 0)
			;
		BURN(ordered_ms);
	}
	return unused;
}

static void wait_for_old_thread(void)
{
	while (sem_wait(&worker_is_done) < 0)
		;
}

static void wake_old_thread(void)
{
	sem_post(&worker_may_start);
	wait_for_old_thread();
}

FRAME static void *new_thread(void *unused)
{
	BURN(ordered_ms);
	return unused;
}

static void start_thread(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, new_thread, NULL) == 0);
	pthread_join(thread, NULL);
}

FRAME static void forked(void)
{
	if (fork() == 0) {
		BURN(ordered_ms);
		_exit(0);
	}
	wait(NULL);
}

static void execute_second(void)
{
	char order[64];
	snprintf(order, sizeof(order), "second=%g", ordered_ms);
	CHECK(execl(program, program, order, NULL) == 0);
}

FRAME static void descend(int kilobytes)
{
	char frame[1000];
	memset(frame, 0, sizeof(frame));
	if (kilobytes)
		descend(kilobytes - 1);
	else
		BURN(ordered_ms);
	KEEP(frame);
}

FRAME static void fairly_deep(void)
{
	descend(45);
	NO_TAIL_CALL();
}

FRAME static void very_deep(void)
{
	descend(200);
	NO_TAIL_CALL();
}

FRAME static void in_kernel(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/urandom", O_RDONLY);
	FOR_CPU_MS(ordered_ms)
	CHECK(read(fd, buffer, sizeof(buffer)) > 0);
	close(fd);
}

FRAME static void in_vdso(void)
{
	FOR_CPU_MS(ordered_ms)
	for (int i = 0; i < 10000; i++)
		clock_ns(CLOCK_MONOTONIC);
}

// For the next two orders, the number is a count and not a time.
FRAME static void naps(void)
{
	for (int i = 0; i < ordered_ms; i++)
		usleep(100);
	NO_TAIL_CALL();
}

FRAME static void faults(void)
{
	size_t size = (size_t)ordered_ms * getpagesize();
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += getpagesize())
		pages[at] = 1;
}

static void obey(const char *order)
{
	static const struct {
		const char *word;
		void (*act)(void);
	} acts[] = {
		{ "first=", first },	     { "second=", second },
		{ "old=", wake_old_thread }, { "new=", start_thread },
		{ "fork=", forked },	     { "exec=", execute_second },
		{ "deep=", fairly_deep },    { "deeper=", very_deep },
		{ "kernel=", in_kernel },    { "vdso=", in_vdso },
		{ "naps=", naps },	     { "faults=", faults },
	};
	for (size_t i = 0; i < sizeof(acts) / sizeof(*acts); i++) {
		size_t length = strlen(acts[i].word);
		if (strncmp(order, acts[i].word, length) == 0) {
			ordered_ms = strtod(order + length, NULL);
			acts[i].act();
			return;
		}
	}
	CHECK(!"a known order");
}

int main(int argc, char **argv)
{
	program = argv[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&worker_may_start, 0, 0);
	sem_init(&worker_is_done, 0, 0);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, old_thread, NULL) == 0);
	wait_for_old_thread();
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "-") != 0) {
			obey(argv[i]);
			continue;
		}
		printf("%d\n", getpid());
		for (char line[64]; fgets(line, sizeof(line), stdin);) {
			obey(line);
			puts("done");
		}
	}
	return 0;
}

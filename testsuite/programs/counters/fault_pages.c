// usage: fault_pages N [wait]
// The process, a thread and a child each touch N new pages. With "wait", the
// thread starts at once, but all three touch theirs after a byte of input.
#include "burn.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long page_count;
static pthread_barrier_t barrier;

static void touch_pages(void)
{
	long page_size = getpagesize();
	volatile char *pages =
		mmap(NULL, page_count * page_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)pages, page_count * page_size, MADV_NOHUGEPAGE);
	for (long i = 0; i < page_count; i++)
		pages[i * page_size] = 1;
}

static void *run_thread(void *unused)
{
	pthread_barrier_wait(&barrier);
	touch_pages();
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	page_count = atol(argv[1]);
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	CHECK(pthread_create(&thread, NULL, run_thread, NULL) == 0);
	if (argc > 2) {
		CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
		getchar();
	}
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	pid_t child = fork();
	touch_pages();
	CHECK(child == 0 || wait(NULL) == child);
	return 0;
}

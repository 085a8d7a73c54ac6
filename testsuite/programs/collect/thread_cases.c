// Threads that start, end or switch stacks in unusual ways.
#include "cases.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

static pthread_t start(void *(*routine)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	return thread;
}

FRAME static void *worker(void *result)
{
	work(CASE_MS);
	return result;
}

FRAME static int c11_worker(void *unused)
{
	(void)unused;
	work(CASE_MS);
	return -7;
}

static void c11(void)
{
	thrd_t thread;
	int result;
	CHECK(thrd_create(&thread, c11_worker, NULL) == thrd_success);
	CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
}

static sem_t ready, may_go_on;
static int work_finished;

static void *cancelled_worker(void *unused)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	sem_post(&ready);
	sem_wait(&may_go_on);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	work(CASE_MS);
	work_finished = 1;
	pthread_testcancel();
	return unused;
}

// The work has no cancellation point, so the request to cancel must stay
// pending until it is done.
static void cancelled(void)
{
	void *result;
	pthread_t thread = start(cancelled_worker, NULL);
	sem_wait(&ready);
	CHECK(pthread_cancel(thread) == 0);
	sem_post(&may_go_on);
	CHECK(pthread_join(thread, &result) == 0);
	CHECK(result == PTHREAD_CANCELED && work_finished);
}

static void main_exits_first(void)
{
	start(worker, NULL);
	pthread_exit(NULL);
}

static void *endless_worker(void *unused)
{
	work(CASE_MS);
	sem_post(&ready);
	for (;;)
		work(1);
	return unused;
}

static void running_at_exit(void)
{
	start(endless_worker, NULL);
	sem_wait(&ready);
}

static void *idle(void *unused)
{
	return unused;
}

static void descriptor_numbers(void)
{
	int first = open("/dev/null", O_RDONLY);
	close(first);
	for (int i = 0; i < 2000; i++) {
		pthread_t thread = start(idle, NULL);
		int fd = open("/dev/null", O_RDONLY);
		CHECK(fd == first && close(fd) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	work(CASE_MS);
}

static pthread_barrier_t all_started;

static void *crowd_member(void *unused)
{
	pthread_barrier_wait(&all_started);
	work(CASE_MS / 40.0);
	return unused;
}

// Under a low limit on descriptors, starts more threads than the collector can
// open events for.
static void crowd(void)
{
	pthread_t threads[80];
	pthread_barrier_init(&all_started, NULL, 80);
	for (int i = 0; i < 80; i++)
		threads[i] = start(crowd_member, NULL);
	for (int i = 0; i < 80; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
}

static void own_stack(void)
{
	size_t size = PTHREAD_STACK_MIN;
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstack(&attributes, valloc(size), size) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

FRAME static void key_destructor(void *unused)
{
	worker(unused);
	NO_TAIL_CALL();
}

static void *set_key(void *unused)
{
	pthread_key_t key;
	CHECK(pthread_key_create(&key, key_destructor) == 0);
	pthread_setspecific(key, &key);
	return unused;
}

static void in_key_destructor(void)
{
	CHECK(pthread_join(start(set_key, NULL), NULL) == 0);
}

static ucontext_t scheduler, coroutines[2];

FRAME static void coroutine(int index)
{
	for (;;) {
		work(CASE_MS / 20.0);
		swapcontext(&coroutines[index], &scheduler);
	}
}

// One stack is in the heap, and one ends at an unmapped page.
static void in_coroutines(void)
{
	enum {
		SIZE = 1 << 16
	};
	char *mapped = mmap(NULL, 2UL * SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mapped != MAP_FAILED && munmap(mapped + SIZE, SIZE) == 0);
	for (volatile int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack.ss_sp = i ? mapped : malloc(SIZE);
		coroutines[i].uc_stack.ss_size = SIZE;
		makecontext(&coroutines[i], (void (*)(void))coroutine, 1, i);
	}
	for (volatile int turn = 0; turn < 20; turn++)
		swapcontext(&scheduler, &coroutines[turn % 2]);
}

FRAME static int descend(int depth)
{
	char locals[200];
	KEEP(locals);
	if (depth)
		depth = descend(depth - 1) + 1;
	else
		work(CASE_MS * 3);
	KEEP(locals);
	return depth;
}

static void megabytes_deep(void)
{
	printf("%d\n", descend(20000));
}

// Fills the stack with return addresses, none of which the collector can leave
// out of a sample.
FRAME static void recurse(long depth, double ms)
{
	if (depth)
		recurse(depth - 1, ms);
	else if (ms)
		work(ms);
	NO_TAIL_CALL();
}

enum {
	FRAMES_IN_4_MB = (4 << 20) / 16
};

FRAME static void *deep_worker(void *unused)
{
	// Samples of this stack are so costly that the collector lengthens the
	// period to tens of milliseconds. So this case has to run for longer.
	recurse(FRAMES_IN_4_MB, CASE_MS * 8);
	return unused;
}

static void deep_in_a_thread(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 16 << 20);
	pthread_t thread;
	CHECK(pthread_create(&thread, &attributes, deep_worker, NULL) == 0);
	pthread_join(thread, NULL);
}

static void deep_now_and_then(void)
{
	FOR_CPU_MS(CASE_MS * 4)
	{
		recurse(FRAMES_IN_4_MB / 2, 0);
		work(2);
	}
}

FRAME static void *patient_worker(void *unused)
{
	sem_post(&ready);
	sem_wait(&may_go_on);
	work(CASE_MS / 2.0);
	return unused;
}

// This prctl() stops every event that the calling thread opened, including
// those that the collector opened there for another thread.
static void disables_perf_events(void)
{
	pthread_t thread = start(patient_worker, NULL);
	sem_wait(&ready);
	CHECK(prctl(PR_TASK_PERF_EVENTS_DISABLE) == 0);
	sem_post(&may_go_on);
	pthread_join(thread, NULL);
	CHECK(syscall(SYS_prctl, PR_TASK_PERF_EVENTS_DISABLE) == 0);
	work(CASE_MS / 2.0);
}

static void disables_perf_events_past_libc(void)
{
	// A second copy of libc is out of the wrappers' reach.
	int (*own_prctl)(int, ...) =
		dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "prctl");
	CHECK(own_prctl(PR_TASK_PERF_EVENTS_DISABLE) == 0);
	work(CASE_MS);
}

// Locked memory counts against the program's limit, so mlockall() must not lock
// the collector's memory too.
static void locks_its_memory(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	printf("%d\n", mlockall(MCL_FUTURE));
	pthread_t thread;
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	pthread_join(thread, NULL);

	FILE *status = fopen("/proc/self/status", "r");
	long kilobytes = 0;
	for (char line[256]; fgets(line, sizeof(line), status);) {
		if (strncmp(line, "VmLck:", 6) == 0)
			kilobytes = strtol(line + 6, NULL, 10);
	}
	CHECK(kilobytes < 700);
}

int main(int argc, char **argv)
{
	(void)argc;
	static const struct test_case cases[] = {
		CASE(c11),
		CASE(cancelled),
		CASE(main_exits_first),
		CASE(running_at_exit),
		CASE(descriptor_numbers),
		CASE(crowd),
		CASE(own_stack),
		CASE(in_key_destructor),
		CASE(in_coroutines),
		CASE(megabytes_deep),
		CASE(deep_in_a_thread),
		CASE(deep_now_and_then),
		CASE(disables_perf_events),
		CASE(disables_perf_events_past_libc),
		CASE(locks_its_memory),
		{ 0 },
	};
	sem_init(&ready, 0, 0);
	sem_init(&may_go_on, 0, 0);
	return run_case(cases, argv);
}

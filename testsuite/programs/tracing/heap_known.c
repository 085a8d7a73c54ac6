// Allocates in ways whose counts, bytes, leaks and peak are known exactly.
// The argument chooses one; test_heap.py has the answers. Run it under collect.
#include "burn.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static void *volatile seen;
static volatile size_t too_much = SIZE_MAX / 2;

#define USE(block) (seen = (block))

FRAME static void every_entry(void)
{
	void *block;
	free(USE(malloc(1)));
	free(USE(calloc(5, 2)));
	free(USE(aligned_alloc(64, 128)));
	free(USE(memalign(64, 1000)));
	free(USE(valloc(10000)));
	CHECK(posix_memalign(&block, 32, 100000) == 0);
	block = USE(realloc(block, 1000000));
	free(USE(reallocarray(block, 1000, 2000)));
	NO_TAIL_CALL();
}

// A failed allocation must not be counted, and a failed realloc() leaves the
// old block allocated.
FRAME static void failures(void)
{
	void *block = USE(malloc(77));
	errno = 0;
	CHECK(!USE(malloc(too_much)) && errno == ENOMEM);
	CHECK(!USE(calloc(too_much, 4)));
	CHECK(!USE(realloc(block, too_much)));
	CHECK(!USE(reallocarray(block, too_much, 4)));
	errno = EDOM;
	free(block);
	CHECK(errno == EDOM);
}

FRAME static void leak(void)
{
	for (int i = 0; i < 10; i++) {
		void *block = USE(malloc(300));
		if (i < 3)
			free(block);
	}
}

enum {
	WORKERS = 4,
	HANDED_OVER = 20000
};

static void *handed[WORKERS][HANDED_OVER];
static pthread_barrier_t all_allocated;

FRAME static void produce(void **blocks)
{
	for (int i = 0; i < HANDED_OVER; i++)
		blocks[i] = malloc(100);
}

// Each thread frees the blocks that its neighbour allocated.
static void *work(void *argument)
{
	intptr_t number = (intptr_t)argument;
	produce(handed[number]);
	pthread_barrier_wait(&all_allocated);
	for (int i = 0; i < HANDED_OVER; i++)
		free(handed[(number + 1) % WORKERS][i]);
	return NULL;
}

FRAME static void threads(void)
{
	pthread_t workers[WORKERS];
	pthread_barrier_init(&all_allocated, NULL, WORKERS);
	for (intptr_t i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, (void *)i);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

FRAME static void in_child(void *inherited)
{
	free(inherited);
	free(USE(malloc(11)));
	USE(malloc(500));
}

FRAME static void forks(void)
{
	void *block = USE(malloc(4000));
	if (fork() == 0) {
		in_child(block);
		_exit(0);
	}
	wait(NULL);
}

FRAME static void in_handler(int number)
{
	free(USE(malloc(number)));
	NO_TAIL_CALL();
}

FRAME static void interrupted(void)
{
	static char memory[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) },
		    NULL);
	struct sigaction action = { .sa_handler = in_handler,
				    .sa_flags = SA_ONSTACK };
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

FRAME static void realigned(size_t size)
{
	_Alignas(128) char aligned[128];
	USE(aligned);
	USE(alloca(size));
	free(USE(malloc(size)));
	NO_TAIL_CALL();
}

FRAME static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		free(USE(malloc(9)));
	NO_TAIL_CALL();
}

FRAME static void on_coroutine(void)
{
	free(USE(malloc(13)));
	NO_TAIL_CALL();
}

FRAME static void coroutine(void)
{
	static char memory[1 << 16];
	static ucontext_t ours, theirs;
	getcontext(&theirs);
	theirs.uc_stack =
		(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) };
	theirs.uc_link = &ours;
	makecontext(&theirs, on_coroutine, 0);
	swapcontext(&ours, &theirs);
}

#define CHURN(name, size)                \
	FRAME static void name(void)     \
	{                                \
		free(USE(malloc(size))); \
		NO_TAIL_CALL();          \
	}

CHURN(small_blocks, 24)
CHURN(medium_blocks, 1000)
CHURN(large_blocks, 100000)

FRAME static void kept_blocks(void)
{
	USE(malloc(200));
}

// Each round allocates the same number of bytes. A sampler with a fixed period
// could fall in step with that, and always pick the same call.
static void churn(void)
{
	for (int round = 0; round < 100000; round++) {
		for (int i = 0; i < 10; i++)
			small_blocks();
		medium_blocks();
		kept_blocks();
		if (round % 1000 == 0)
			large_blocks();
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "churn") == 0) {
		churn();
		return 0;
	}
	void (*end_phase)(const char *) =
		dlsym(RTLD_DEFAULT, "collector_sample");
	every_entry();
	end_phase("first");
	failures();
	end_phase("second");
	leak();
	if (strcmp(mode, "killed") == 0)
		raise(SIGKILL);
	threads();
	forks();
	interrupted();
	realigned(argc + 40);
	recurse(1000);
	recurse(5000);
	coroutine();
	return 0;
}

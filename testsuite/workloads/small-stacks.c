// Threads with stacks of 16, 32 and 64 KB work with only about 8 KB of stack to
// spare.
//
// build: -pthread -Wl,-z,now
// expect: fill_stack;job_16k 0.50
// expect: fill_stack;job_32k 0.30
// expect: fill_stack;job_64k 0.20
#include "burn.h"
#include <pthread.h>
#include <string.h>

struct task {
	size_t stack_kb;
	void (*job)(void);
	pthread_t thread;
};

FRAME static void job_16k(void)
{
	BURN(500);
}
FRAME static void job_32k(void)
{
	BURN(300);
}
FRAME static void job_64k(void)
{
	BURN(200);
}

// Uses all but 12 KB of the thread's stack. The C library keeps about 4 KB of
// the rest for the thread's own data.
FRAME static void *fill_stack(void *arg)
{
	struct task *task = arg;
	char buffer[(task->stack_kb - 12) * 1024];
	memset(buffer, 'x', sizeof buffer);
	KEEP(buffer);
	task->job();
	KEEP(buffer);
	for (size_t i = 0; i < sizeof buffer; i++)
		CHECK(buffer[i] == 'x');
	return NULL;
}

int main(void)
{
	struct task tasks[3] = { { 16, job_16k, 0 },
				 { 32, job_32k, 0 },
				 { 64, job_64k, 0 } };
	for (int i = 0; i < 3; i++) {
		pthread_attr_t attributes;
		pthread_attr_init(&attributes);
		CHECK(pthread_attr_setstacksize(&attributes,
						tasks[i].stack_kb * 1024) == 0);
		CHECK(pthread_create(&tasks[i].thread, &attributes, fill_stack,
				     &tasks[i]) == 0);
		pthread_attr_destroy(&attributes);
	}
	for (int i = 0; i < 3; i++)
		CHECK(pthread_join(tasks[i].thread, NULL) == 0);
	puts("all stacks intact");
	return 0;
}

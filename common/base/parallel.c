#include "common/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/base/huge_heap.h"
#include "common/safe/macros.h"

enum {
	// While analyze loads a profile, one thread at a time adds the unwound
	// stacks to it, so more threads than this would only wait for each
	// other.
	MAX_THREADS = 16
};

struct job {
	void (*work)(void *context);
	void *context;
};

size_t parallel_thread_count(unsigned wanted)
{
	cpu_set_t cpus;
	if (wanted)
		return MIN(wanted, MAX_THREADS);
	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		// The call fails on a machine with more CPUs than a cpu_set_t
		// holds.
		return MAX_THREADS;
	return MIN(CPU_COUNT(&cpus), MAX_THREADS);
}

static void *run_job(void *argument)
{
	const struct job *job = argument;
	huge_heap_prepare();
	job->work(job->context);
	return NULL;
}

void parallel_run(size_t thread_count, void (*work)(void *), void *context)
{
	struct job job = { work, context };
	pthread_t threads[MAX_THREADS];
	size_t started = 0;
	while (started + 1 < MIN(thread_count, MAX_THREADS) &&
	       pthread_create(&threads[started], NULL, run_job, &job) == 0)
		started++;
	work(context);
	while (started)
		pthread_join(threads[--started], NULL);
}

struct loop {
	void (*work)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void take_indexes(void *argument)
{
	struct loop *loop = argument;
	for (size_t index; (index = loop->next++) < loop->count;)
		loop->work(loop->context, index);
}

void parallel_for(size_t thread_count, size_t count,
		  void (*work)(void *context, size_t index), void *context)
{
	parallel_run(MIN(thread_count, count), take_indexes,
		     &(struct loop){ work, context, count, 0 });
}

#include <pthread.h>
#include <sched.h>

#include "analyzer/object/object.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

enum {
	MAX_HELPERS = 7
};

// The addresses of one object.
DEFINE_VECTOR(task, struct code_address *);

struct work {
	VECTOR(struct task) tasks;
	size_t next;
};

static void *work_through(void *context)
{
	struct work *work = context;
	for (size_t i;
	     (i = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED)) <
	     work->tasks.count;) {
		vector_for_each(code, &work->tasks.items[i])
			(*code)->location = object_locate((*code)->object,
							  (*code)->elf_addr);
		vector_deinit(&work->tasks.items[i]);
	}
	return NULL;
}

static int compare_sizes(const void *a, const void *b)
{
	return COMPARE(((const struct task *)b)->count,
		       ((const struct task *)a)->count);
}

static void plan(struct work *work, struct code_address *addresses,
		 size_t count)
{
	AUTO(index_map_deinit) struct index_map by_object = { 0 };
	vector_reserve(&work->tasks, 1);
	for (struct code_address *code = addresses; code < addresses + count;
	     code++) {
		if (!code->object || code->location)
			continue;
		uint32_t index =
			index_map_intern(&by_object, object_index(code->object),
					 work->tasks.count);
		if (index == work->tasks.count)
			vector_push(&work->tasks, { 0 });
		vector_push(&work->tasks.items[index], code);
	}
	vector_sort(&work->tasks, compare_sizes);
}

void object_locate_all(struct code_address *addresses, size_t count)
{
	struct work work = { 0 };
	plan(&work, addresses, count);

	cpu_set_t cpus;
	size_t threads = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
				 ? CPU_COUNT(&cpus)
				 : MAX_HELPERS;
	pthread_t helpers[MAX_HELPERS];
	size_t started = 0;
	while (started < MAX_HELPERS &&
	       started + 1 < MIN(threads, work.tasks.count) &&
	       pthread_create(&helpers[started], NULL, work_through, &work) ==
		       0)
		started++;
	work_through(&work);
	while (started)
		pthread_join(helpers[--started], NULL);
	vector_deinit(&work.tasks);
}

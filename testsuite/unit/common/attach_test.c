#include <pthread.h>
#include <unistd.h>

#include "common/proc/attach.h"
#include "testsuite/unit/unit.h"

enum {
	MAX_THREADS = 64
};

struct target {
	size_t threads_to_start; // One during each attempt.
	size_t open_count, close_count, threads_opened;
	pthread_t threads[MAX_THREADS];
	size_t thread_count;
};

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static struct error *open_events(void *context, const struct id_list *threads)
{
	struct target *target = context;
	target->open_count++;
	target->threads_opened = threads->count;
	if (target->thread_count < target->threads_to_start)
		ck_assert(!pthread_create(
			&target->threads[target->thread_count++], NULL,
			sleep_for_ever, NULL));
	return NULL;
}

static void close_events(void *context)
{
	((struct target *)context)->close_count++;
}

// Returns whether threads may have been missed, after checking that claim.
static bool attach_while_starting(size_t count)
{
	struct target target = { .threads_to_start = count };
	struct attach_steps steps = { open_events, close_events, &target };
	bool may_miss;
	ck_assert(!attach_to_threads(getpid(), &steps, &may_miss));
	ck_assert_uint_eq(target.open_count, target.close_count + 1);
	struct id_list threads = process_list_threads(getpid());
	ck_assert(may_miss == (threads.count > target.threads_opened));
	vector_deinit(&threads);
	for (size_t i = 0; i < target.thread_count; i++) {
		pthread_cancel(target.threads[i]);
		pthread_join(target.threads[i], NULL);
	}
	return may_miss;
}

START_TEST(a_few_new_threads_are_caught_by_trying_again)
{
	ck_assert(!attach_while_starting(2));
}
END_TEST

START_TEST(threads_that_keep_starting_are_reported)
{
	ck_assert(attach_while_starting(MAX_THREADS));
}
END_TEST

SUITE(attach)
{
	tcase_add_test(tests, a_few_new_threads_are_caught_by_trying_again);
	tcase_add_test(tests, threads_that_keep_starting_are_reported);
}

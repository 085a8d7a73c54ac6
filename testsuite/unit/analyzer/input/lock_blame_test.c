#include "analyzer/input/trace/lock_blame.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

enum {
	END_NS = 60,
	MUTEXES = 3
};

static void add_release(struct lock_blame *blame, uint64_t mutex,
			uint64_t time_ns)
{
	struct traced_event event = { .time_ns = time_ns,
				      .detail = mutex,
				      .first_source = TRACED_CAUSED_WAIT_NS };
	vector_push(&blame->releases,
		    (struct mutex_release){ event, time_ns, 0 });
}

// Gives the waiting that each release caused, by its mutex and its time.
static void finish(struct lock_blame *blame, uint64_t ret[MUTEXES][END_NS])
{
	struct trace_log log = { 0 };
	vector_push(&log.stacks, (struct traced_stack){ 0 });
	lock_blame_finish(blame, &log);
	struct sample_list events = samples_of_log(&log);
	vector_for_each(event, &events)
		ret[event->sample.detail][event->sample.time_ns] +=
			kept_weight(event, TRACED_CAUSED_WAIT_NS);
	vector_deinit(&events);
	trace_log_deinit(&log);
}

START_TEST(a_wait_is_shared_among_the_releases_within_it)
{
	struct lock_blame blame = { 0 };
	vector_push(&blame.waits, (struct mutex_wait){ 1, 10, 50 });
	add_release(&blame, 1, 45);
	add_release(&blame, 1, 20);
	add_release(&blame, 1, 5);
	add_release(&blame, 1, 55);
	add_release(&blame, 2, 30);
	uint64_t caused[MUTEXES][END_NS] = { 0 };
	const uint64_t expected[MUTEXES][END_NS] = {
		[1][20] = 10, [1][45] = 30
	};
	finish(&blame, caused);
	ck_assert_mem_eq(caused, expected, sizeof(caused));
}
END_TEST

// The model blames one nanosecond at a time: on the next release within the
// wait, or else on the last.
static void blame_by_model(struct mutex_wait wait, const bool *is_released,
			   uint64_t *caused)
{
	uint64_t unblamed = 0, last = 0;
	for (uint64_t at = wait.start_ns + 1; at <= wait.end_ns; at++) {
		unblamed++;
		if (is_released[at]) {
			caused[last = at] += unblamed;
			unblamed = 0;
		}
	}
	if (last)
		caused[last] += unblamed;
}

START_TEST(random_waits_agree_with_a_model)
{
	uint64_t seed = _i;
	struct lock_blame blame = { 0 };
	bool is_released[MUTEXES][END_NS] = { 0 };
	for (int i = 0; i < 2 * _i; i++) {
		uint64_t mutex = unit_random(&seed) % MUTEXES;
		uint64_t time_ns = unit_random(&seed) % END_NS;
		is_released[mutex][time_ns] = true;
		add_release(&blame, mutex, time_ns);
	}
	uint64_t caused[MUTEXES][END_NS] = { 0 },
		 expected[MUTEXES][END_NS] = { 0 };
	for (int i = 0; i < 30; i++) {
		uint64_t a = unit_random(&seed) % END_NS,
			 b = unit_random(&seed) % END_NS;
		struct mutex_wait wait = { i % MUTEXES, MIN(a, b), MAX(a, b) };
		vector_push(&blame.waits, wait);
		blame_by_model(wait, is_released[wait.detail],
			       expected[wait.detail]);
	}
	finish(&blame, caused);
	ck_assert_mem_eq(caused, expected, sizeof(caused));
}
END_TEST

SUITE(lock_blame)
{
	tcase_add_test(tests, a_wait_is_shared_among_the_releases_within_it);
	tcase_add_loop_test(tests, random_waits_agree_with_a_model, 0, 20);
}

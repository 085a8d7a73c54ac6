#include "analyzer/input/trace/heap_replay.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

static struct heap_replay heap;
static struct experiment *experiment;
static struct sample_list cohorts;

static void start(void)
{
	heap = (struct heap_replay){ 0 };
	experiment = experiment_create("");
}

// Slice number N starts at N * 10 ns.
static void allocate(uint64_t kind, uint32_t slice)
{
	heap_replay_advance(&heap, slice * 10ULL);
	ck_assert(heap_replay_allocate(
		&heap, kind, (struct heap_slice){ slice * 10ULL, slice, 7 }));
}

static const struct heap_history *finish(void)
{
	struct trace_log log = { 0 };
	vector_push(&log.stacks, (struct traced_stack){ 0 });
	heap_replay_finish(&heap, &log, &experiment->traced);
	cohorts = samples_of_log(&log);
	trace_log_deinit(&log);
	ck_assert_uint_eq(experiment->traced.heaps.count, 1);
	return &experiment->traced.heaps.items[0];
}

static void stop(void)
{
	vector_deinit(&cohorts);
	experiment_destroy(experiment);
}

static uint64_t total(uint64_t block_size, uint32_t source)
{
	uint64_t sum = 0;
	vector_for_each(cohort, &cohorts)
		if (cohort->sample.detail ==
		    detail_make(DETAIL_BLOCK_SIZE, block_size))
			sum += kept_weight(cohort, source);
	return sum;
}

START_TEST(the_example_in_the_overview_holds)
{
	heap_replay_define(&heap, 1, 0, 100, 0);
	heap_replay_define(&heap, 2, 0, 30, 0);
	allocate(1, 1);
	allocate(1, 1);
	allocate(2, 2);
	heap_replay_advance(&heap, 30);
	heap_replay_free(&heap, 1, 1, true);

	const struct heap_history *history = finish();
	ck_assert(history->peak.bytes == 230 && history->peak.time_ns == 20);
	struct heap_size sizes[] = {
		{ 10, 200 }, { 20, 230 }, { 30, 230 }, { 31, 130 }
	};
	ck_assert_uint_eq(history->sizes.count, ARRAY_SIZE(sizes));
	ck_assert(memcmp(history->sizes.items, sizes, sizeof(sizes)) == 0);
	ck_assert_uint_eq(total(100, TRACED_PEAK_BYTES), 200);
	ck_assert_uint_eq(total(30, TRACED_PEAK_BYTES), 30);
	ck_assert_uint_eq(total(100, TRACED_LEAKS), 1);
	ck_assert_uint_eq(total(30, TRACED_LEAKS), 1);
	ck_assert_uint_eq(total(100, TRACED_TEMPORARIES), 1);
}
END_TEST

START_TEST(a_block_is_live_until_its_last_part_is_freed)
{
	heap_replay_define(&heap, 1, 0, 100, 0);
	allocate(1, 1);
	allocate(1, 1);
	heap_replay_free_part(&heap, 1, 1, 60, false);
	heap_replay_free_part(&heap, 1, 1, 70, false);
	allocate(1, 1);
	heap_replay_free_part(&heap, 1, 1, 40, true);
	heap_replay_free_part(&heap, 1, 1, 131, true); // More than is live.

	ck_assert_uint_eq(finish()->peak.bytes, 200);
	ck_assert_uint_eq(total(100, TRACED_PEAK_BYTES), 200);
	ck_assert_uint_eq(total(100, TRACED_LEAKED_BYTES), 130);
	ck_assert_uint_eq(total(100, TRACED_LEAKS), 2);
}
END_TEST

// The model follows every block, and copies all its counts at each new peak.
START_TEST(random_histories_agree_with_a_model)
{
	enum {
		KINDS = 5
	};
	uint64_t sizes[KINDS] = { 0, 8, 24, 100, 333 };
	for (size_t kind = 0; kind < KINDS; kind++)
		heap_replay_define(&heap, kind, 0, sizes[kind], 0);

	struct {
		uint32_t kind, slice;
	} blocks[300];
	uint64_t made[KINDS] = { 0 }, live[KINDS] = { 0 },
		 at_peak[KINDS] = { 0 };
	uint64_t bytes = 0, peak = 0, seed = _i;
	size_t count = 0;
	for (size_t step = 0; step < ARRAY_SIZE(blocks); step++) {
		if (count && unit_random(&seed) % 2) {
			size_t at = unit_random(&seed) % count;
			heap_replay_free(&heap, blocks[at].kind,
					 blocks[at].slice, false);
			live[blocks[at].kind]--;
			bytes -= sizes[blocks[at].kind];
			blocks[at] = blocks[--count];
			continue;
		}
		uint32_t kind = blocks[count].kind = unit_random(&seed) % KINDS;
		allocate(kind, blocks[count++].slice = 1 + step / 10);
		made[kind]++;
		live[kind]++;
		bytes += sizes[kind];
		if (bytes > peak)
			memcpy(at_peak, live, sizeof(live));
		peak = MAX(peak, bytes);
	}

	ck_assert_uint_eq(finish()->peak.bytes, peak);
	for (size_t kind = 0; kind < KINDS; kind++) {
		uint64_t size = sizes[kind];
		ck_assert_uint_eq(total(size, TRACED_ALLOCATIONS), made[kind]);
		ck_assert_uint_eq(total(size, TRACED_ALLOCATED_BYTES),
				  made[kind] * size);
		ck_assert_uint_eq(total(size, TRACED_LEAKS), live[kind]);
		ck_assert_uint_eq(total(size, TRACED_LEAKED_BYTES),
				  live[kind] * size);
		ck_assert_uint_eq(total(size, TRACED_PEAK_BYTES),
				  at_peak[kind] * size);
	}
}
END_TEST

START_TEST(rounding_of_sampled_blocks_does_not_add_up)
{
	// Each sample stands for 2.5 blocks, and is alone in its cohort.
	heap_replay_define(&heap, 1, 0, 400, 1000);
	for (uint32_t slice = 1; slice <= 10; slice++)
		allocate(1, slice);
	ck_assert_uint_eq(finish()->peak.bytes, 10000);
	ck_assert_uint_eq(total(400, TRACED_ALLOCATED_BYTES), 10000);
	ck_assert_uint_eq(total(400, TRACED_ALLOCATIONS), 25);
}
END_TEST

START_TEST(blocks_that_the_image_never_allocated_change_nothing)
{
	heap_replay_define(&heap, 1, 0, 16, 0);
	allocate(1, 2);
	allocate(1, 4);
	ck_assert(!heap_replay_allocate(&heap, 9, (struct heap_slice){ 0 }));
	heap_replay_free(&heap, 9, 2, false);
	for (uint32_t slice = 1; slice <= 5; slice += 2)
		heap_replay_free(&heap, 1, slice, false);
	heap_replay_free(&heap, 1, 2, false);
	heap_replay_free(&heap, 1, 2, false); // The cohort is empty by then.
	finish();
	ck_assert_uint_eq(total(16, TRACED_LEAKED_BYTES), 16);
}
END_TEST

SUITE(heap_replay)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_test(tests, the_example_in_the_overview_holds);
	tcase_add_test(tests, a_block_is_live_until_its_last_part_is_freed);
	tcase_add_loop_test(tests, random_histories_agree_with_a_model, 0, 20);
	tcase_add_test(tests, rounding_of_sampled_blocks_does_not_add_up);
	tcase_add_test(tests,
		       blocks_that_the_image_never_allocated_change_nothing);
}

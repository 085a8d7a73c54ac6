#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

enum {
	STACKS = 40,
	EVENTS = 5000, // More than one batch.
	MAX_DEPTH = 8,
};

static void add_random_stacks(struct trace_log *log, uint64_t *seed)
{
	vector_push(&log->stacks, (struct traced_stack){ .is_cut = false });
	vector_push(&log->stacks, (struct traced_stack){ .is_cut = true });
	while (log->stacks.count < STACKS) {
		uint32_t parent = unit_random(seed) % log->stacks.count;
		struct traced_stack stack = log->stacks.items[parent];
		stack.parent = parent;
		stack.pc = 0x1000 + log->stacks.count;
		if (++stack.depth <= MAX_DEPTH)
			vector_push(&log->stacks, stack);
	}
}

static bool has_stack(const struct kept_sample *got,
		      const struct trace_log *log, uint32_t index)
{
	const struct traced_stack *stack = &log->stacks.items[index];
	bool same = got->sample.pc_count == stack->depth &&
		    !(got->sample.flags & SAMPLE_CUT) == !stack->is_cut;
	for (size_t i = 0; stack->depth; i++) {
		same &= got->pcs[i] == stack->pc;
		stack = &log->stacks.items[stack->parent];
	}
	return same;
}

static size_t shared_outer_frames(const struct kept_sample *a,
				  const struct kept_sample *b)
{
	size_t i = a->sample.pc_count, j = b->sample.pc_count, count = 0;
	while (i && j && a->pcs[--i] == b->pcs[--j])
		count++;
	return count;
}

START_TEST(events_come_back_as_they_were_added)
{
	uint64_t seed = 1;
	struct trace_log log = { 0 };
	add_random_stacks(&log, &seed);
	static struct traced_event events[EVENTS];
	static uint64_t values[EVENTS][3];
	for (size_t i = 0; i < EVENTS; i++) {
		events[i].time_ns = unit_random(&seed);
		events[i].detail = unit_random(&seed);
		events[i].image = i % 3;
		events[i].tid = i;
		events[i].stack = unit_random(&seed) % STACKS;
		events[i].first_source = TRACED_WAIT_NS;
		for (size_t j = 0; j < 3; j++)
			values[i][j] = unit_random(&seed) % 3 << 40;
		trace_log_add(&log, &events[i], values[i], 3);
	}

	struct sample_list samples = samples_of_log(&log);
	ck_assert(samples.count == EVENTS && log.batch_starts.count == 2);
	size_t fresh_starts = 0;
	for (size_t i = 0; i < EVENTS; i++) {
		const struct kept_sample *got = &samples.items[i];
		bool same = got->image == events[i].image &&
			    got->sample.time_ns == events[i].time_ns &&
			    got->sample.detail == events[i].detail &&
			    got->sample.tid == i &&
			    has_stack(got, &log, events[i].stack);
		for (size_t j = 0; j < 3; j++)
			same &= kept_weight(got, TRACED_WAIT_NS + j) ==
				values[i][j];
		size_t shared = i ? shared_outer_frames(got, got - 1) : 0;
		// Only the start of the second batch may share nothing instead.
		if (got->sample.unchanged_pcs != shared)
			same &= !got->sample.unchanged_pcs && !fresh_starts++;
		ck_assert_msg(same, "event %zu", i);
	}
	vector_deinit(&samples);
	trace_log_deinit(&log);
}
END_TEST

SUITE(trace_log)
{
	tcase_add_test(tests, events_come_back_as_they_were_added);
}

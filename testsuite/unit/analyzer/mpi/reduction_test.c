// Messages go only to lower ranks, so one thread can play all the ranks in
// turn, from the highest down, with queues in place of MPI.
#include "analyzer/mpi/reduction.h"

#include "analyzer/query/events.h"
#include "common/base/buffer.h"
#include "testsuite/unit/analyzer/synthetic.h"

enum {
	MAX_RANKS = 7,
	SAMPLE_COUNT = 40000,
};

static struct transport transport;

static struct queue {
	VECTOR(struct bytes) messages;
	size_t received;
} queues[MAX_RANKS][MAX_RANKS]; // By sender and receiver.

static void send_message(unsigned to, struct bytes message)
{
	struct buffer copy = { 0 };
	buffer_append(&copy, message.data, message.size);
	vector_push(&queues[transport.rank][to].messages,
		    buffer_contents(&copy));
}

static struct bytes receive_message(unsigned from)
{
	struct queue *queue = &queues[from][transport.rank];
	ck_assert_uint_lt(queue->received, queue->messages.count);
	struct bytes message = queue->messages.items[queue->received++];
	if (queue->received == queue->messages.count) {
		vector_deinit(&queue->messages);
		*queue = (struct queue){ 0 };
	}
	return message;
}

__attribute__((noreturn)) static void abort_job(struct error *err)
{
	ck_abort_msg("%s", error_message(err));
	abort();
}

static bool start_others(void *can_start)
{
	return *(const bool *)can_start;
}

static struct query *load_as_rank(unsigned rank, unsigned rank_count,
				  bool others_can_start)
{
	transport = (struct transport){ rank, rank_count, send_message,
					receive_message, abort_job };
	struct reduction reduction;
	reduction_init(&reduction, &transport, start_others, &others_can_start);
	return load_with("a.er",
			 (struct profile_options){
				 .thread_count = 2,
				 .distributor = &reduction.distributor });
}

// Two processes, since each has a JIT object that ranks number differently.
static void record_experiment(void)
{
	static const char *const stacks[] = { "ma", "mab", "mc", "mcab", "md" };
	begin_experiment("a.er", CLOCK_ONLY);
	for (uint32_t pid = 100; pid < 102; pid++) {
		begin_image(pid, IMAGE_EXECUTED, 0);
		for (size_t i = 0; i < SAMPLE_COUNT / 2; i++)
			add_samples(4.0 * (double)i, 1,
				    stacks[(i / 2000 + i % 2) %
					   ARRAY_SIZE(stacks)]);
	}
}

static void describe_event(void *context, const struct event *event)
{
	const uint64_t fields[] = { event->thread, event->time_ns, event->stack,
				    event->amounts[SLOT_TOTAL_CPU].value };
	buffer_append(context, fields, sizeof(fields));
}

static struct buffer describe_events(struct query *query)
{
	struct buffer description = { 0 };
	query_each_event(query, describe_event, &description);
	return description;
}

START_TEST(rank_0_gets_what_it_would_have_loaded_alone)
{
	unsigned rank_count = _i;
	record_experiment();
	struct query *query = load_profile("a.er");
	ck_assert_uint_gt(query->profile->runs.items[0].experiment->batch_count,
			  2);
	AUTO(buffer_deinit) struct buffer alone = describe_events(query);

	for (unsigned rank = rank_count - 1; rank > 0; rank--)
		assert_ms(load_as_rank(rank, rank_count, true), "<Total>", 0);
	query = load_as_rank(0, rank_count, true);
	AUTO(buffer_deinit) struct buffer merged = describe_events(query);
	ck_assert_uint_eq(merged.count, alone.count);
	ck_assert(memcmp(merged.items, alone.items, alone.count) == 0);
	// Two of the five stacks end in b, and a sample weighs 4 ms.
	assert_ms(query, "b", SAMPLE_COUNT / 5 * 2 * 4);
}
END_TEST

START_TEST(rank_0_loads_everything_if_the_others_cannot_start)
{
	record_experiment();
	assert_ms(load_as_rank(0, 4, false), "<Total>", SAMPLE_COUNT * 4);
}
END_TEST

SUITE(reduction)
{
	synthetic_add_fixture(tests);
	tcase_add_loop_test(tests, rank_0_gets_what_it_would_have_loaded_alone,
			    1, MAX_RANKS + 1);
	tcase_add_test(tests,
		       rank_0_loads_everything_if_the_others_cannot_start);
}

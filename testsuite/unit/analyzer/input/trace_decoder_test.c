// The entries here are written as doc/reference/experiment-format.md gives
// them.
#include "analyzer/input/trace/trace_decoder.h"
#include "common/safe/recording/layout.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

static struct buffer entries;
static struct trace_chunks chunks;
static struct experiment *experiment;
static struct sample_list events;

static void start(void)
{
	experiment = experiment_create("");
}

static void stop(void)
{
	vector_deinit(&events);
	experiment_destroy(experiment);
}

// The zigzag form of a difference that is not negative.
#define PLUS(difference) (2ULL * (difference))

#define ENTRY(operation, ...)                               \
	put_general(operation, (uint64_t[]){ __VA_ARGS__ }, \
		    sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

static void put_general(uint64_t operation, const uint64_t *fields,
			size_t count)
{
	buffer_varint(&entries, (operation << 3 | count) << 2 | 3);
	for (size_t i = 0; i < count; i++)
		buffer_varint(&entries, fields[i]);
}

static void put_heap_entry(enum trace_form form, uint64_t kind)
{
	buffer_varint(&entries, kind << 2 | form);
}

static void put_file(const char *name, int fd, uint64_t use)
{
	buffer_varint(&entries, (TRACE_NAME << 3 | 7) << 2 | 3);
	buffer_sized(&entries, name, strlen(name));
	ENTRY(TRACE_FILE, fd + 1, use);
}

// Makes a chunk of the entries so far.
static void end_chunk(uint8_t stream, uint8_t number)
{
	struct buffer chunk = { 0 };
	uint32_t length = 3 + entries.count, padding = 0;
	buffer_append(&chunk, &length, sizeof(length));
	buffer_append(&chunk, (uint8_t[]){ RECORD_TRACE, stream, number }, 3);
	buffer_append(&chunk, entries.items, entries.count);
	buffer_append(&chunk, &padding, sizeof(padding));
	ck_assert(trace_chunks_add(&chunks, 0, buffer_contents(&chunk)));
	buffer_deinit(&chunk);
	buffer_deinit(&entries);
}

// Returns how many bytes were damaged.
static uint64_t decode(void)
{
	struct trace_log log = { 0 };
	uint64_t damaged = trace_chunks_decode(&chunks, experiment, &log);
	vector_deinit(&events);
	events = samples_of_log(&log);
	trace_log_deinit(&log);
	trace_chunks_deinit(&chunks);
	return damaged;
}

static uint64_t total(uint32_t source)
{
	uint64_t sum = 0;
	vector_for_each(event, &events)
		sum += kept_weight(event, source);
	return sum;
}

// One thread allocates 100 bytes and frees them. The other allocates 30 bytes,
// either between those two entries or after them.
START_TEST(skips_put_the_threads_heap_entries_in_order)
{
	bool is_between = _i;
	ENTRY(TRACE_KIND, PLUS(2), 1, 30, 0);
	ENTRY(TRACE_SLICE, PLUS(20));
	ENTRY(TRACE_SKIP, is_between ? 1 : 2);
	put_heap_entry(TRACE_FORM_ALLOCATE, 2);
	end_chunk(0, 0);

	ENTRY(TRACE_KIND, PLUS(1), 1, 100, 0);
	ENTRY(TRACE_SLICE, PLUS(10));
	put_heap_entry(TRACE_FORM_ALLOCATE, 1);
	if (is_between)
		ENTRY(TRACE_SKIP, 1);
	put_heap_entry(TRACE_FORM_FREE, 1);
	end_chunk(1, 0);

	ck_assert_uint_eq(decode(), 0);
	struct heap_size peak = experiment->traced.heaps.items[0].peak;
	ck_assert_uint_eq(peak.bytes, is_between ? 130 : 100);
	ck_assert_uint_eq(peak.time_ns, is_between ? 20 : 10);
	ck_assert_uint_eq(total(TRACED_LEAKED_BYTES), 30);
	ck_assert_uint_eq(experiment->notes.count, 0);
}
END_TEST

START_TEST(each_form_of_free_finds_its_slice)
{
	ENTRY(TRACE_KIND, PLUS(1), 1, 8, 0);
	for (int slice = 1; slice <= 3; slice++) {
		ENTRY(TRACE_SLICE, PLUS(10));
		put_heap_entry(TRACE_FORM_ALLOCATE, 1);
	}
	put_general(TRACE_FREE_LAST, NULL, 0);
	put_heap_entry(TRACE_FORM_FREE_OLD, 1);
	buffer_varint(&entries, PLUS(1));
	end_chunk(0, 0);

	ck_assert(!decode() && events.count == 3);
	vector_for_each(event, &events) {
		uint64_t time_ns = event->sample.time_ns;
		ck_assert_uint_eq(kept_weight(event, TRACED_LEAKS),
				  time_ns == 20);
		ck_assert_uint_eq(kept_weight(event, TRACED_TEMPORARIES),
				  time_ns == 30);
	}
}
END_TEST

START_TEST(missing_heap_entries_are_noted)
{
	ENTRY(TRACE_KIND, PLUS(1), 1, 8, 0);
	ENTRY(TRACE_SLICE, PLUS(10));
	ENTRY(TRACE_SKIP, _i); // One for each thread is allowed.
	put_heap_entry(TRACE_FORM_ALLOCATE, 1);
	end_chunk(0, 0);
	decode();
	ck_assert(experiment_has_note(experiment, "are missing") == (_i > 1));
}
END_TEST

START_TEST(a_wait_has_its_stack_and_is_blamed_on_the_holder)
{
	ENTRY(TRACE_THREAD, 7);
	ENTRY(TRACE_FRAME, 2, PLUS(0x100));
	ENTRY(TRACE_FRAME, 1, PLUS(0x20));
	ENTRY(TRACE_WAIT, PLUS(50), 40, 3, PLUS(0x5000), LOCK_MUTEX);
	end_chunk(0, 0);
	// The release is dated 60, but happened 15 before that.
	ENTRY(TRACE_THREAD, 8);
	ENTRY(TRACE_RELEASE, PLUS(60), TRACE_STACK_CUT, PLUS(0x5000), 15);
	end_chunk(1, 0);

	ck_assert(!decode() && events.count == 2);
	const struct kept_sample *wait = events.items, *release = wait + 1;
	ck_assert(wait->sample.tid == 7 && wait->sample.time_ns == 50);
	ck_assert(wait->sample.pc_count == 2 && wait->pcs[0] == 0x120 &&
		  wait->pcs[1] == 0x100);
	ck_assert(!(wait->sample.flags & SAMPLE_CUT));
	ck_assert_uint_eq(kept_weight(wait, TRACED_WAIT_NS), 40);
	ck_assert(release->sample.tid == 8 &&
		  (release->sample.flags & SAMPLE_CUT));
	ck_assert_uint_eq(kept_weight(release, TRACED_CAUSED_WAIT_NS), 40);
	ck_assert_uint_eq(experiment->traced.locks.count, 1);
	ck_assert_uint_eq(experiment->traced.locks.items[0].address, 0x5000);
}
END_TEST

START_TEST(threads_share_a_file_but_a_reopened_one_is_new)
{
	for (int stream = 0; stream < 3; stream++) {
		put_file("log", 3, stream / 2);
		ENTRY(TRACE_IO, PLUS(100), 5, 0, 0, IO_WRITE, 512);
		end_chunk(stream, 0);
	}
	ck_assert_uint_eq(decode(), 0);
	ck_assert_uint_eq(experiment->traced.files.count, 2);
	ck_assert_int_eq(experiment->traced.files.items[0].fd, 3);
	ck_assert_str_eq(experiment->traced.files.items[0].name, "log");
	ck_assert_uint_eq(total(TRACED_IO(IO_WRITE, IO_TIME)), 15);
	ck_assert_uint_eq(total(TRACED_IO(IO_WRITE, IO_CALLS)), 3);
	ck_assert_uint_eq(total(TRACED_IO(IO_WRITE, IO_BYTES)), 1536);
}
END_TEST

START_TEST(a_stream_skips_the_unknown_and_ends_at_a_missing_chunk)
{
	static const uint8_t numbers[] = { 3, 1, 0 };
	size_t chunk_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		ENTRY(99, 1, 2, 3);
		ENTRY(TRACE_WAIT, PLUS(50), 1 << numbers[i], 0, 0, LOCK_BARRIER,
		      99);
		chunk_size = entries.count;
		end_chunk(0, numbers[i]);
	}
	ck_assert_uint_eq(decode(), chunk_size);
	ck_assert_uint_eq(total(TRACED_WAIT_NS), 1 + 2);
}
END_TEST

START_TEST(random_entries_never_name_what_does_not_exist)
{
	uint64_t seed = 1, event_count = 0;
	for (int round = 0; round < 300; round++) {
		put_file("log", 3, 0);
		ENTRY(TRACE_SLICE, PLUS(100));
		for (int i = 0; i < 20; i++) {
			uint64_t fields[MAX_TRACE_FIELDS];
			for (size_t j = 0; j < ARRAY_SIZE(fields); j++)
				fields[j] = unit_random(&seed) % 16
						    ? unit_random(&seed) % 3
						    : unit_random(&seed);
			put_general(unit_random(&seed) % 13, fields, round % 7);
		}
		end_chunk(0, 0);
		decode();
		event_count += events.count;
		vector_for_each(event, &events) {
			uint64_t detail = event->sample.detail;
			ck_assert_uint_lt(
				detail_number(detail),
				detail_kind_of(detail) == DETAIL_LOCK
					? experiment->traced.locks.count
					: experiment->traced.files.count);
		}
	}
	ck_assert_uint_gt(event_count, 100);
}
END_TEST

SUITE(trace_decoder)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_loop_test(tests, skips_put_the_threads_heap_entries_in_order,
			    0, 2);
	tcase_add_test(tests, each_form_of_free_finds_its_slice);
	tcase_add_loop_test(tests, missing_heap_entries_are_noted, 1, 3);
	tcase_add_test(tests, a_wait_has_its_stack_and_is_blamed_on_the_holder);
	tcase_add_test(tests, threads_share_a_file_but_a_reopened_one_is_new);
	tcase_add_test(tests,
		       a_stream_skips_the_unknown_and_ends_at_a_missing_chunk);
	tcase_add_test(tests, random_entries_never_name_what_does_not_exist);
}

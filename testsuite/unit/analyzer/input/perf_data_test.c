// Reads small files in perf's format that are written here by hand.
#include <sys/mman.h>

#include "analyzer/input/open/formats.h"
#include "analyzer/input/perf/perf_tasks.h"
#include "common/safe/recording/manifest.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

enum {
	CLOCK_ID = 50,
	FAULTS_ID = 51,
	PERIOD = 1000,
	IP = 0x1234,
	SAMPLE_TYPE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
		      PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		      PERF_SAMPLE_CALLCHAIN,
};

// Of the records that are written next.
static uint64_t now_ns;
static struct buffer records;

static struct experiment *experiment;
static struct sample_list samples;

static void close_input(void)
{
	experiment_destroy(TAKE(experiment));
	vector_deinit(&samples);
}

static void stop(void)
{
	close_input();
	buffer_deinit(&records);
}

#define WORDS(...)                                                           \
	((struct bytes){ (const uint8_t *)(const uint64_t[]){ __VA_ARGS__ }, \
			 sizeof((const uint64_t[]){ __VA_ARGS__ }) })

static uint64_t pair(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

static void put(struct buffer *out, struct bytes bytes)
{
	buffer_append(out, bytes.data, bytes.size);
}

static void put_header(struct buffer *out, uint32_t type, uint16_t misc,
		       size_t body_size)
{
	struct perf_event_header header = { type, misc, 8 + body_size };
	buffer_append(out, &header, sizeof(header));
}

// Pads the text to 32 bytes.
static void put_text(struct buffer *out, const char *text)
{
	char padded[32] = "";
	snprintf(padded, sizeof(padded), "%s", text);
	buffer_append(out, padded, sizeof(padded));
}

static void put_task_record(uint32_t type, uint16_t misc, struct bytes fields,
			    const char *text)
{
	put_header(&records, type, misc, fields.size + 32 + 24);
	put(&records, fields);
	put_text(&records, text);
	put(&records, WORDS(0, now_ns, CLOCK_ID));
}

static void put_exec(uint32_t pid, const char *name)
{
	put_task_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
			WORDS(pair(pid, pid)), name);
}

static void put_fork(uint32_t parent, uint32_t child, uint16_t misc)
{
	put_task_record(PERF_RECORD_FORK, misc,
			WORDS(pair(child, parent), pair(child, parent)), "");
}

static void put_mapping(uint32_t pid, const char *path, uint32_t protection,
			bool has_build_id)
{
	put_task_record(PERF_RECORD_MMAP2, has_build_id << 14,
			WORDS(pair(pid, pid), 1ULL << 40, 4096, 0,
			      pair(2, 0xbbaa), 0, 0, protection),
			path);
}

static void put_sample(uint64_t id, uint32_t pid, uint16_t mode,
		       struct bytes chain)
{
	put_header(&records, PERF_RECORD_SAMPLE, mode, 32 + chain.size);
	put(&records, WORDS(id, IP, pair(pid, pid), now_ns));
	put(&records, chain);
}

static void put_flat_sample(uint64_t id, uint32_t pid)
{
	put_sample(id, pid, PERF_RECORD_MISC_USER, WORDS(0));
}

// An attr of the oldest size, and where in the file its one id is.
static void put_event(struct buffer *file, uint64_t config, size_t id_offset)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = config,
					.sample_period = PERIOD,
					.sample_type = SAMPLE_TYPE,
					.sample_id_all = 1 };
	buffer_append(file, &attr, PERF_ATTR_SIZE_VER0);
	put(file, WORDS(id_offset, 8));
}

// The file has two events, the records, and two features: the build-id of
// /listed, and the host's name. `cut` bytes of its end are left out.
static void open_records(size_t cut)
{
	enum {
		HEADER_SIZE = 104,
		EVENT_SIZE = PERF_ATTR_SIZE_VER0 + 16,
		EVENTS_AT = HEADER_SIZE + 16,
		RECORDS_AT = EVENTS_AT + 2 * EVENT_SIZE,
	};
	struct buffer file = { 0 };
	buffer_append(&file, "PERFILE2", 8);
	put(&file,
	    WORDS(HEADER_SIZE, EVENT_SIZE, EVENTS_AT, RECORDS_AT - EVENTS_AT,
		  RECORDS_AT, records.count, 0, 0, 1 << 2 | 1 << 3, 0, 0, 0));
	put(&file, WORDS(CLOCK_ID, FAULTS_ID));
	put_event(&file, PERF_COUNT_SW_CPU_CLOCK, HEADER_SIZE);
	put_event(&file, PERF_COUNT_SW_PAGE_FAULTS, HEADER_SIZE + 8);
	put(&file, buffer_contents(&records));

	size_t at = file.count + 32;
	put(&file, WORDS(at, 68, at + 68, 36));
	const uint8_t build_id[28] = { [4] = 0xcc, [24] = 1 };
	put_header(&file, TOOL_RECORD_BUILD_ID, 1 << 15, sizeof(build_id) + 32);
	buffer_append(&file, build_id, sizeof(build_id));
	put_text(&file, "/listed");
	buffer_append(&file, &(uint32_t){ 32 }, 4);
	put_text(&file, "somewhere");

	write_input("perf.data", file.items, file.count - cut);
	buffer_deinit(&file);
	close_input();
	ck_assert_ok(experiment_open("perf.data", &experiment));
	samples = samples_of_experiment(experiment);
}

static const struct image *image_of(size_t sample)
{
	ck_assert_uint_lt(sample, samples.count);
	return &experiment->images.items[samples.items[sample].image];
}

START_TEST(the_header_gives_events_by_id_and_the_host)
{
	put_flat_sample(FAULTS_ID, 7);
	put_flat_sample(99, 7); // No event has this id.
	put_flat_sample(CLOCK_ID, 7);
	open_records(0);
	ck_assert_str_eq(experiment_fact(experiment, MANIFEST_HOST),
			 "somewhere");
	ck_assert(samples.count == 2 && experiment->damaged_bytes == 40);
	ck_assert_uint_eq(experiment->channels.count, 3);
	const struct channel *faults = &experiment->channels.items[2];
	ck_assert_str_eq(faults->name, "event2");
	ck_assert_uint_eq(kept_weight(&samples.items[0], faults->source),
			  PERIOD);
	ck_assert_uint_eq(kept_weight(&samples.items[1], WEIGHT_USER_NS),
			  PERIOD);
	ck_assert(!experiment_has_note(experiment, "its end is missing"));

	open_records(1);
	ck_assert(samples.count == 2 &&
		  experiment_has_note(experiment, "its end is missing"));
}
END_TEST

START_TEST(samples_find_their_image_whatever_the_order_of_the_file)
{
	now_ns = 30;
	put_exec(8, "child");
	put_mapping(8, "/child", PROT_EXEC, false);
	put_flat_sample(CLOCK_ID, 8);
	now_ns = 20;
	put_fork(7, 8, 0);
	put_fork(7, 9, PERF_RECORD_MISC_FORK_EXEC);
	now_ns = 29;
	put_mapping(7, "/after-the-fork", PROT_EXEC, false);
	for (uint32_t pid = 7; pid <= 10; pid++)
		put_flat_sample(CLOCK_ID, pid);
	now_ns = 10;
	put_exec(7, "parent");
	put_mapping(7, "/parent", PROT_EXEC, false);
	open_records(0);

	static const struct {
		uint64_t pid, parent_pid, origin, mapping_count;
		const char *path;
	} expected[] = {
		{ 8, 7, IMAGE_EXECUTED, 1, "/child" },
		{ 7, 0, IMAGE_EXECUTED, 2, "/parent" },
		{ 8, 7, IMAGE_FORKED, 1, "/parent" },
		{ 9, 7, IMAGE_FORKED, 0, "" },
		{ 10, 0, IMAGE_ATTACHED, 0, "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct image *image = image_of(i);
		ck_assert_uint_eq(image->record.pid, expected[i].pid);
		ck_assert_uint_eq(image->record.parent_pid,
				  expected[i].parent_pid);
		ck_assert_uint_eq(image->record.origin, expected[i].origin);
		ck_assert_uint_eq(image->mappings.count,
				  expected[i].mapping_count);
		ck_assert_str_eq(image->record.path, expected[i].path);
	}
}
END_TEST

static const struct {
	const char *recorded;
	bool has_build_id;
	const char *path;
	uint64_t build_id_size, mtime_ns;
} mappings[] = {
	{ "/listed", false, "/listed", 1, 0 },
	{ "/listed", true, "/listed", 2, 0 },
	{ "/listed (deleted)", false, "/listed", 0, MTIME_OF_NO_FILE },
	{ "/listed (deleted)", true, "/listed", 2, 0 },
	{ "/memfd:jit (deleted)", false, "", 0, 0 },
	{ "/memfd:app (deleted)", true, "/memfd:app", 2, 0 },
	{ "//anon", false, "", 0, 0 },
};

START_TEST(a_mapping_of_code_gets_its_path_and_identity)
{
	put_mapping(7, "/data", PROT_READ, false);
	put_mapping(7, mappings[_i].recorded, PROT_EXEC,
		    mappings[_i].has_build_id);
	put_flat_sample(CLOCK_ID, 7);
	open_records(0);
	ck_assert_uint_eq(image_of(0)->mappings.count, 1);
	const struct mapping_record *got = image_of(0)->mappings.items;
	ck_assert_str_eq(got->path, mappings[_i].path);
	ck_assert_uint_eq(got->build_id.size, mappings[_i].build_id_size);
	ck_assert_uint_eq(got->file_mtime_ns, mappings[_i].mtime_ns);
}
END_TEST

static void check_frames(size_t index, struct bytes pcs, bool is_cut,
			 uint32_t source)
{
	const struct kept_sample *got = &samples.items[index];
	ck_assert_uint_eq(got->sample.pc_count, pcs.size / 8);
	ck_assert(memcmp(got->pcs, pcs.data, pcs.size) == 0);
	ck_assert(!(got->sample.flags & SAMPLE_CUT) == !is_cut);
	ck_assert_uint_eq(kept_weight(got, source), PERIOD);
}

START_TEST(call_chains_become_frames_at_any_alignment)
{
	put_header(&records, 79, 0, _i); // One of perf's own, of any size.
	buffer_append(&records, "padding", _i);
	const uint16_t kernel = PERF_RECORD_MISC_KERNEL,
		       user = PERF_RECORD_MISC_USER;
	put_sample(
		CLOCK_ID, 7, kernel,
		WORDS(6, PERF_CONTEXT_KERNEL, 1, PERF_CONTEXT_USER, 2, 3, 0));
	put_sample(CLOCK_ID, 7, kernel, WORDS(3, PERF_CONTEXT_KERNEL, 1, 2));
	put_sample(CLOCK_ID, 7, kernel, WORDS(0));
	put_sample(CLOCK_ID, 7, user, WORDS(0));
	open_records(0);
	ck_assert_uint_eq(samples.count, 4);
	// The sample's own address takes the place of the chain's first.
	check_frames(0, WORDS(IP, 2, 3), true, WEIGHT_SYSTEM_NS);
	check_frames(1, WORDS(IP, 2), false, WEIGHT_SYSTEM_NS);
	check_frames(2, WORDS(IP), true, WEIGHT_SYSTEM_NS);
	check_frames(3, WORDS(IP), true, WEIGHT_USER_NS);
}
END_TEST

START_TEST(compressed_records_may_split_the_stream_anywhere)
{
	enum {
		COUNT = 500
	};
	for (now_ns = 0; now_ns < COUNT; now_ns++)
		put_flat_sample(CLOCK_ID, 7);
	static uint8_t packed[1 << 15];
	size_t size = ZSTD_compress(packed, sizeof(packed), records.items,
				    records.count, 1);
	ck_assert(!ZSTD_isError(size));
	records.count = 0;
	uint64_t seed = _i;
	for (size_t at = 0, part; at < size; at += part) {
		part = 1 + unit_random(&seed) % 100;
		part = MIN(part, size - at);
		if (part % 2) {
			put_header(&records, TOOL_RECORD_COMPRESSED, 0, part);
			buffer_append(&records, packed + at, part);
		} else {
			put_header(&records, TOOL_RECORD_COMPRESSED2, 0,
				   8 + part + 3);
			put(&records, WORDS(part));
			buffer_append(&records, packed + at, part);
			buffer_append(&records, "pad", 3);
		}
	}
	open_records(0);
	ck_assert(samples.count == COUNT && !experiment->damaged_bytes);
	for (size_t i = 0; i < COUNT; i++)
		ck_assert_uint_eq(samples.items[i].sample.time_ns, i);
}
END_TEST

SUITE(perf_data)
{
	tcase_add_checked_fixture(tests, NULL, stop);
	tcase_add_test(tests, the_header_gives_events_by_id_and_the_host);
	tcase_add_test(tests,
		       samples_find_their_image_whatever_the_order_of_the_file);
	tcase_add_loop_test(tests, a_mapping_of_code_gets_its_path_and_identity,
			    0, ARRAY_SIZE(mappings));
	tcase_add_loop_test(tests, call_chains_become_frames_at_any_alignment,
			    0, 8);
	tcase_add_loop_test(
		tests, compressed_records_may_split_the_stream_anywhere, 0, 3);
}

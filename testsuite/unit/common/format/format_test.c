#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/format/sample_columns.h"
#include "common/format/sample_decoder.h"
#include "common/format/scan.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/recording/recording.h"
#include "testsuite/unit/unit.h"

enum {
	STACK_WORDS = 3000,
	ROUNDS = 300
};
#define STACK_TOP 0x7ffc00010000ULL
#define STACK_LOW (STACK_TOP - STACK_WORDS * 8ULL)
#define CODE 0x555500000000ULL
#define HEAP 0x555600000000ULL

static bool is_code(void *context, uint64_t address)
{
	(void)context;
	return address >= CODE && address < HEAP;
}

static const struct word_filter filter = { .is_code = is_code,
					   .stack_low = STACK_LOW,
					   .stack_high = STACK_TOP };

static bool is_link(uint64_t word)
{
	return word >= STACK_LOW && word < STACK_TOP;
}

// Could words[at] be a saved frame pointer?
static bool is_frame_link(const struct stack_segment *segment, size_t at)
{
	uint64_t word = segment->words[at];
	return is_link(word) && word >= segment->address + (at + 2) * 8;
}

// A program whose stack grows, shrinks and changes at random.
struct walk {
	uint64_t seed;
	uint64_t stack[STACK_WORDS];
	struct sample sample;
};

static uint64_t random_word(uint64_t *seed)
{
	uint64_t bits = unit_random(seed), offset = bits >> 40;
	const uint64_t kinds[] = { 0, bits | 1ULL << 62, CODE + offset,
				   HEAP + offset,
				   STACK_LOW + offset % STACK_WORDS * 8 };
	return kinds[bits % ARRAY_SIZE(kinds)];
}

static const struct sample *step(struct walk *walk)
{
	uint64_t *seed = &walk->seed;
	for (uint64_t runs = unit_random(seed) % 20; runs; runs--) {
		size_t at = unit_random(seed) % STACK_WORDS;
		size_t end = at + unit_random(seed) % 30;
		for (; at < end && at < STACK_WORDS; at++)
			walk->stack[at] = random_word(seed);
	}
	size_t sp = unit_random(seed) % STACK_WORDS;
	struct sample *sample = &walk->sample;
	sample->time_ns += unit_random(seed) % NS_PER_S;
	sample->tid = 1 + unit_random(seed) % 3;
	sample->weight_count = 1;
	sample->weights[0].value = unit_random(seed);
	sample->segment_count = unit_random(seed) % 16 != 0;
	sample->segments[0] =
		(struct stack_segment){ STACK_LOW + sp * 8, walk->stack + sp,
					STACK_WORDS - sp, 0 };
	registers_set(&sample->regs, arch_pc(ARCH_HOST), random_word(seed));
	registers_set(&sample->regs, arch_sp(ARCH_HOST), STACK_LOW + sp * 8);
	registers_set(&sample->regs, 0, random_word(seed));
	return sample;
}

static bool word_survived(const struct stack_segment *segment, size_t at,
			  uint64_t got, bool filtered)
{
	uint64_t word = segment->words[at];
	if (!filtered || is_link(word) || is_code(NULL, word))
		return got == word;
	if (word >> 32 != HEAP >> 32 || (at && !is_frame_link(segment, at - 1)))
		return got == STACK_WORD_UNKNOWN;
	// What lies before the first word is not known any more.
	return got == word || (!at && got == STACK_WORD_UNKNOWN);
}

static void assert_same(const struct sample *sent, const struct sample *got,
			bool filtered)
{
	ck_assert_ptr_nonnull(got);
	ck_assert(got->time_ns == sent->time_ns && got->tid == sent->tid);
	ck_assert_uint_eq(got->weights[0].value, sent->weights[0].value);
	ck_assert(registers_has(&got->regs, arch_pc(ARCH_HOST)));
	for (unsigned i = 0; i < MAX_REGISTERS; i++) {
		if (registers_has(&got->regs, i))
			ck_assert(got->regs.values[i] == sent->regs.values[i]);
	}
	ck_assert_uint_eq(got->segment_count, sent->segment_count);
	if (!sent->segment_count)
		return;
	const struct stack_segment *a = sent->segments, *b = got->segments;
	ck_assert(a->address == b->address && a->word_count == b->word_count);
	size_t at = 0;
	while (at < a->word_count &&
	       word_survived(a, at, b->words[at], filtered))
		at++;
	ck_assert_uint_eq(at, a->word_count);
}

// Returns how many samples were written.
static int record_walk(struct recording *recording, bool filtered,
		       uint64_t size_limit)
{
	ck_assert_int_eq(recording_create(recording, ".", size_limit), 0);
	struct stream stream = { .recording = recording, .image = 7 };
	struct sample_encoder encoder = { 0 };
	struct walk walk = { .seed = 5 };
	int count = 0;
	while (count < ROUNDS &&
	       stream_write_sample(&stream, &encoder, step(&walk),
				   filtered ? &filter : NULL))
		count++;
	sample_encoder_deinit(&encoder);
	stream_close(&stream);
	return count;
}

// Returns how many samples were read; with a `walk`, checks each against it.
static int replay(struct bytes bytes, struct walk *walk, bool filtered)
{
	struct reader file = reader_of(bytes);
	struct recording_header header;
	if (!scan_header(&file, &header))
		return 0;
	struct sample_decoder *decoder = sample_decoder_create();
	struct chunk chunk;
	struct bytes record;
	uint64_t damage = 0, type;
	int count = 0;
	while (scan_chunk(&file, &chunk, &damage)) {
		struct reader contents = reader_of(chunk.contents);
		sample_decoder_reset(decoder);
		while (scan_record(&contents, &type, &record) == SCAN_RECORD) {
			const struct sample *got =
				sample_decode(decoder, record);
			if (walk)
				assert_same(step(walk), got, filtered);
			if (!got)
				break;
			count++;
		}
	}
	sample_decoder_destroy(decoder);
	ck_assert(!walk || !damage);
	return count;
}

START_TEST(samples_come_back_with_just_the_words_that_unwinding_needs)
{
	bool filtered = _i;
	struct recording recording;
	ck_assert_int_eq(record_walk(&recording, filtered, 0), ROUNDS);
	AUTO(file_unmap) struct bytes file = { 0 };
	ck_assert_ok(file_map(AT_FDCWD, recording.path, &file));
	struct walk walk = { .seed = 5 };
	ck_assert_int_eq(replay(file, &walk, filtered), ROUNDS);
	recording_close(&recording);
}
END_TEST

START_TEST(every_scanner_gives_the_bytes_of_the_scalar_one)
{
	static uint8_t got[1 << 16], want[sizeof(got)];
	const struct stack_scanner *const *all = stack_scanners();
	const struct stack_scanner *const *scalar = all;
	while (scalar[1])
		scalar++;
	ck_assert_ptr_ne(all, scalar);
	for (; all < scalar; all++) {
		struct sample_encoder fast = { .scanner = *all };
		struct sample_encoder slow = { .scanner = *scalar };
		struct walk walk = { .seed = 6 };
		for (int i = 0; i < ROUNDS; i++) {
			struct writer a = writer_of(got, sizeof(got));
			struct writer b = writer_of(want, sizeof(want));
			sample_encode(&fast, step(&walk), &filter, &a);
			sample_encode(&slow, &walk.sample, &filter, &b);
			ck_assert(!a.overflowed && a.offset == b.offset &&
				  memcmp(got, want, a.offset) == 0);
		}
		sample_encoder_deinit(&fast);
		sample_encoder_deinit(&slow);
	}
}
END_TEST

// The joined parts; no data if the chunk does not fit in columns.
static struct bytes columns_of(const struct chunk *chunk)
{
	static uint8_t joined[1 << 20];
	struct writer out = writer_of(joined, sizeof(joined));
	struct sample_columns *columns = sample_columns_create();
	struct bytes parts[COLUMN_PARTS];
	bool built = sample_columns_build(columns, chunk, 1, parts);
	for (size_t i = 0; built && i < COLUMN_PARTS; i++) {
		if (parts[i].size)
			writer_bytes(&out, parts[i].data, parts[i].size);
	}
	sample_columns_destroy(columns);
	ck_assert(!out.overflowed);
	return (struct bytes){ built ? joined : NULL, out.offset };
}

struct column_check {
	struct walk walk;
	bool filtered;
	int count;
};

static void check_column_sample(void *context, uint32_t image,
				const struct sample *sample)
{
	struct column_check *check = context;
	ck_assert_uint_eq(image, 7);
	assert_same(step(&check->walk), sample, check->filtered);
	check->count++;
}

static void ignore_sample(UNUSED void *context, UNUSED uint32_t image,
			  UNUSED const struct sample *sample)
{
}

START_TEST(columns_give_the_same_samples_and_notice_a_cut)
{
	struct column_check check = { .walk.seed = 5, .filtered = _i };
	struct recording recording;
	record_walk(&recording, check.filtered, 0);
	AUTO(file_unmap) struct bytes bytes = { 0 };
	ck_assert_ok(file_map(AT_FDCWD, recording.path, &bytes));
	struct reader file = reader_of(bytes);
	struct recording_header header;
	ck_assert(scan_header(&file, &header));

	struct sample_decoder *decoder = sample_decoder_create();
	uint64_t damage = 0, seed = 3;
	for (struct chunk chunk; scan_chunk(&file, &chunk, &damage);) {
		struct bytes stored = columns_of(&chunk);
		ck_assert(sample_decode_columns(decoder, stored,
						check_column_sample, &check));
		stored.size = stored.size * (unit_random(&seed) % 100) / 100;
		ck_assert(!sample_decode_columns(decoder, stored, ignore_sample,
						 NULL));
	}
	ck_assert_int_eq(check.count, ROUNDS);
	sample_decoder_destroy(decoder);
	recording_close(&recording);
}
END_TEST

// One sample of `count` distinct words, and `extra` bytes that follow it.
static bool fits_in_columns(size_t count, size_t extra)
{
	static uint64_t words[UINT16_MAX + 1];
	static uint8_t record[1 << 20];
	for (size_t i = 0; i < count; i++)
		words[i] = i;
	struct sample sample = { .segment_count = 1,
				 .segments = { { .address = STACK_TOP,
						 .words = words,
						 .word_count = count } } };
	struct sample_encoder encoder = { 0 };
	struct writer out = writer_of(record + 4, sizeof(record) - 4);
	ck_assert(sample_encode(&encoder, &sample, NULL, &out));
	sample_encoder_deinit(&encoder);
	uint32_t length = out.offset + extra;
	memcpy(record, &length, sizeof(length));
	struct chunk chunk = { CHUNK_SAMPLES,
			       0,
			       { record, 4 + ALIGN_UP(length, 4) } };
	return columns_of(&chunk).data;
}

START_TEST(columns_refuse_what_they_would_lose)
{
	ck_assert(fits_in_columns(UINT16_MAX, 0));
	ck_assert(!fits_in_columns(UINT16_MAX + 1, 0));
	ck_assert(!fits_in_columns(10, 1));
}
END_TEST

START_TEST(one_damaged_byte_costs_at_most_its_chunk)
{
	struct recording recording;
	record_walk(&recording, true, 0);
	AUTO_FREE char *data = NULL;
	size_t size;
	ck_assert_ok(
		file_read(AT_FDCWD, recording.path, 1 << 26, &data, &size));
	uint64_t seed = 9;
	for (int i = 0; i < 40; i++) {
		size_t at = recording.page_size + unit_random(&seed) % 20000;
		char saved = data[at];
		data[at] = (char)unit_random(&seed);
		struct bytes file = { (uint8_t *)data, size };
		ck_assert_int_gt(replay(file, NULL, true), ROUNDS * 3 / 4);
		data[at] = saved;
	}
	recording_close(&recording);
}
END_TEST

START_TEST(a_size_limit_ends_the_recording_and_keeps_what_fitted)
{
	enum {
		LIMIT = 300000
	};
	struct recording recording, late;
	int written = record_walk(&recording, false, LIMIT);
	ck_assert(written > 0 && written < ROUNDS);
	ck_assert_int_eq(recording.header->stop_reason, STOP_SIZE_LIMIT);
	ck_assert_int_eq(recording_create(&late, ".", LIMIT), -EMSGSIZE);

	AUTO(file_unmap) struct bytes file = { 0 };
	ck_assert_ok(file_map(AT_FDCWD, recording.path, &file));
	ck_assert_uint_le(file.size, LIMIT);
	struct walk walk = { .seed = 5 };
	ck_assert_int_eq(replay(file, &walk, false), written);
	recording_close(&recording);
}
END_TEST

START_TEST(a_record_may_have_more_or_fewer_fields_than_its_reader_knows)
{
	uint8_t buffer[64];
	struct writer out = writer_of(buffer, sizeof(buffer));
	struct meta_record record = { RECORD_THREAD,
				      .thread = { .tid = 9, .name = "io" } };
	meta_encode(&record, &out);
	size_t size = out.offset;
	writer_varint(&out, 1234);

	ck_assert(meta_decode((struct bytes){ buffer, out.offset }, &record) ==
		  META_OK);
	ck_assert_str_eq(record.thread.name, "io");
	ck_assert(meta_decode((struct bytes){ buffer, 3 }, &record) == META_OK);
	ck_assert(record.thread.tid == 9 && !*record.thread.name);
	ck_assert(meta_decode((struct bytes){ buffer, size - 1 }, &record) ==
		  META_DAMAGED);
	buffer[0] = 99;
	ck_assert(meta_decode((struct bytes){ buffer, size }, &record) ==
		  META_UNKNOWN_TYPE);
}
END_TEST

START_TEST(any_argument_survives_the_manifest)
{
	char word[] = " a: b\\n\n\\";
	ck_assert(!manifest_create(".", "p:1;", (char *[]){ word, NULL }));
	ck_assert_int_eq(manifest_create(".", "", NULL), -EEXIST);

	AUTO_FREE char *text = NULL;
	ck_assert_ok(file_read(AT_FDCWD, MANIFEST_NAME, 1 << 16, &text, NULL));
	const char *key, *value;
	char *rest = text;
	do
		ck_assert(manifest_next(&rest, &key, &value));
	while (strcmp(key, MANIFEST_ARGUMENT) != 0);
	ck_assert_str_eq(value, word);
}
END_TEST

SUITE(format)
{
	tcase_add_loop_test(
		tests,
		samples_come_back_with_just_the_words_that_unwinding_needs, 0,
		2);
	tcase_add_test(tests, every_scanner_gives_the_bytes_of_the_scalar_one);
	tcase_add_loop_test(
		tests, columns_give_the_same_samples_and_notice_a_cut, 0, 2);
	tcase_add_test(tests, columns_refuse_what_they_would_lose);
	tcase_add_test(tests, one_damaged_byte_costs_at_most_its_chunk);
	tcase_add_test(tests,
		       a_size_limit_ends_the_recording_and_keeps_what_fitted);
	tcase_add_test(
		tests,
		a_record_may_have_more_or_fewer_fields_than_its_reader_knows);
	tcase_add_test(tests, any_argument_survives_the_manifest);
}

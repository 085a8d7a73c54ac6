#include "collector/engine/ring/buffer.h"
#include "collector/engine/ring/kernel_symbols.h"
#include "collector/engine/target/address_space.h"
#include "common/arch/host.h"
#include "testsuite/unit/unit.h"

enum {
	RING_WORDS = 64,
	PAGES = 64,
};

struct fake_ring {
	struct perf_event_mmap_page control;
	uint64_t words[RING_WORDS];
};

static void append_word(struct fake_ring *ring, uint64_t word)
{
	ring->words[ring->control.data_head / 8 % RING_WORDS] = word;
	ring->control.data_head += 8;
}

// Its body counts up from `time_ns`.
static void append_record(struct fake_ring *ring, uint64_t body_words,
			  uint64_t time_ns)
{
	append_word(ring, PERF_RECORD_EXIT | (4 + body_words) * 8 << 48);
	for (uint64_t i = 0; i < body_words; i++)
		append_word(ring, time_ns + i);
	append_word(ring, 11 | 12ULL << 32);
	append_word(ring, time_ns);
	append_word(ring, 13);
}

START_TEST(records_come_out_whole_wherever_the_ring_wraps)
{
	static struct fake_ring ring;
	static uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8];
	struct ring_buffer buffer = { .control = &ring.control,
				      .data = (uint8_t *)ring.words,
				      .size = sizeof(ring.words) };
	uint64_t seed = 1;
	for (uint64_t time_ns = 1; time_ns < 500; time_ns++) {
		uint64_t body_words = unit_random(&seed) % (RING_WORDS - 4);
		ck_assert(ring_buffer_next_time(&buffer) == UINT64_MAX);
		append_record(&ring, body_words, time_ns);
		ck_assert_uint_eq(ring_buffer_next_time(&buffer), time_ns);

		struct kernel_record record;
		struct reader r = reader_of(ring_buffer_peek(&buffer, scratch));
		uint64_t event_id;
		ck_assert(kernel_record_next(&r, &record) &&
			  kernel_record_read_id(&record, COMMON_SAMPLE_TYPE) &&
			  kernel_record_event_id(&record, COMMON_SAMPLE_TYPE,
						 &event_id));
		ck_assert(record.pid == 11 && record.tid == 12 &&
			  event_id == 13);
		uint64_t count = 0, word;
		while (reader_u64(&record.body, &word) &&
		       word == time_ns + count)
			count++;
		ck_assert_uint_eq(count, body_words);
		ring_buffer_pop(&buffer);
		ck_assert_uint_eq(ring.control.data_tail,
				  ring.control.data_head);
	}
}
END_TEST

START_TEST(each_address_belongs_to_its_latest_mapping)
{
	struct address_space space = { 0 };
	struct {
		uint64_t time_ns, file_offset;
	} model[PAGES] = { 0 };
	uint64_t seed = _i;
	for (uint64_t time_ns = 1; time_ns < 40; time_ns++) {
		uint64_t start = unit_random(&seed) % PAGES;
		uint64_t size = 1 + unit_random(&seed) % 12;
		uint64_t end = MIN(start + size, PAGES);
		address_space_add(
			&space, (struct code_region){ .time_ns = time_ns,
						      .start = start,
						      .end = end,
						      .file_offset = 100,
						      .path = xstrdup("/a") });
		for (uint64_t at = start; at < end; at++) {
			model[at].time_ns = time_ns;
			model[at].file_offset = 100 + at - start;
		}
	}
	for (uint64_t at = 0; at < PAGES; at++) {
		const struct code_region *found =
			address_space_find(&space, at);
		ck_assert_uint_eq(found ? found->time_ns : 0,
				  model[at].time_ns);
		ck_assert_uint_eq(found ? found->file_offset + at - found->start
					: 0,
				  model[at].file_offset);
	}
	address_space_deinit(&space);
}
END_TEST

START_TEST(only_hit_kernel_symbols_and_their_successors_are_kept)
{
	char kallsyms[] = "500 t late\t[module]\n100 T first\n200 T hit\n"
			  "280 d data\n300 t next\n400 t unrelated\n";
	char hidden[] = "0000 T first\n0000 T hit\n";
	struct index_map pcs = { 0 };
	index_map_intern(&pcs, 0x290, 0);
	index_map_intern(&pcs, 0x510, 0);
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_ok(kernel_symbols_select(kallsyms, &pcs, out));
	struct error *err = kernel_symbols_select(hidden, &pcs, out);
	ck_assert_ptr_nonnull(err);
	error_destroy(err);
	fclose(out);
	ck_assert_str_eq(text, "200 T hit\n300 t next\n500 t late\t[module]\n");
	index_map_deinit(&pcs);
}
END_TEST

SUITE(ring)
{
	tcase_add_test(tests, records_come_out_whole_wherever_the_ring_wraps);
	tcase_add_loop_test(tests, each_address_belongs_to_its_latest_mapping,
			    0, 20);
	tcase_add_test(tests,
		       only_hit_kernel_symbols_and_their_successors_are_kept);
}

#include <zstd.h>

#include "analyzer/object/reduced_copy.h"
#include "testsuite/unit/unit.h"

enum {
	FILE_SIZE = 5000
};

struct original {
	uint8_t bytes[FILE_SIZE];
	bool is_kept[FILE_SIZE];
};

// Stores random parts of the file, and one function of 16 bytes at `elf_addr`.
static void encode(struct original *file, uint64_t *seed, uint64_t elf_addr,
		   struct buffer *out)
{
	struct function function = { .names = { "f(int)", "f", "_Z1fi" } };
	struct reduction_plan plan = { .file = { file->bytes, FILE_SIZE } };
	for (int i = 0; i < 40; i++) {
		size_t size = unit_random(seed) % 80;
		size_t start = unit_random(seed) % (FILE_SIZE - size + 1);
		range_index_add(&plan.parts, start, start + size, 0);
		memset(file->is_kept + start, true, size);
	}
	vector_push(&plan.codes, { elf_addr, elf_addr + 16, elf_addr,
				   elf_addr + 16, NULL, &function });
	ck_assert(reduced_copy_encode(&plan, out));
	vector_deinit(&plan.parts);
	vector_deinit(&plan.codes);
}

START_TEST(merged_copies_have_exactly_what_was_kept)
{
	uint64_t seed = _i;
	struct original file = { 0 };
	for (size_t i = 0; i < FILE_SIZE; i++)
		file.bytes[i] = (uint8_t)unit_random(&seed);
	AUTO(reduced_copy_deinit) struct reduced_copy copy = { 0 };
	for (uint64_t elf_addr = 100; elf_addr <= 300; elf_addr += 100) {
		AUTO(buffer_deinit) struct buffer stored = { 0 };
		encode(&file, &seed, elf_addr, &stored);
		ck_assert(reduced_copy_add(&copy, buffer_contents(&stored)));
	}
	reduced_copy_finish(&copy);

	size_t run = 0;
	for (size_t i = FILE_SIZE; i--;) {
		run = file.is_kept[i] ? run + 1 : 0;
		struct bytes kept = reduced_copy_bytes(&copy, i);
		ck_assert(kept.size == run &&
			  (!run || *kept.data == file.bytes[i]));
	}
	const struct function *first = reduced_copy_code(&copy, 115)->function;
	ck_assert_str_eq(first->names[NAME_MANGLED], "_Z1fi");
	ck_assert_ptr_eq(reduced_copy_code(&copy, 300)->function, first);
	ck_assert_ptr_null(reduced_copy_code(&copy, 116));
}
END_TEST

// Damages the contents, and compresses them again so that they reach the
// parser.
START_TEST(damage_never_leads_outside_the_file)
{
	uint64_t seed = _i;
	struct original file = { 0 };
	AUTO(buffer_deinit) struct buffer stored = { 0 };
	encode(&file, &seed, 100, &stored);
	for (int round = 0; round < 300; round++) {
		uint8_t plain[2 * FILE_SIZE], packed[2 * FILE_SIZE];
		size_t size = ZSTD_decompress(plain, sizeof(plain),
					      stored.items, stored.count);
		bool is_cut = round % 3 == 0;
		if (is_cut)
			size = unit_random(&seed) % size;
		for (int i = 0; !is_cut && i < 20; i++)
			plain[unit_random(&seed) % size] =
				(uint8_t)unit_random(&seed);
		struct bytes damaged = { packed,
					 ZSTD_compress(packed, sizeof(packed),
						       plain, size, 1) };
		AUTO(reduced_copy_deinit) struct reduced_copy copy = { 0 };
		ck_assert(!reduced_copy_add(&copy, damaged) || !is_cut);
		reduced_copy_finish(&copy);
		vector_for_each(part, &copy.parts)
			ck_assert(part->end <= copy.size);
	}
}
END_TEST

SUITE(reduced_copy)
{
	tcase_add_loop_test(tests, merged_copies_have_exactly_what_was_kept, 0,
			    4);
	tcase_add_loop_test(tests, damage_never_leads_outside_the_file, 0, 2);
}

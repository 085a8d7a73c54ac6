#include "analyzer/object/symtab.h"
#include "testsuite/unit/unit.h"

static size_t count_holders(const struct range_index *index, uint64_t address)
{
	size_t count = 0;
	vector_for_each(range, index)
		count += address >= range->start && address < range->end;
	return count;
}

START_TEST(an_index_finds_what_a_scan_does)
{
	uint64_t seed = _i, base = unit_random(&seed) / 2;
	struct range_index index = { 0 };
	for (size_t i = 0; i < 300; i++) {
		uint64_t start = base + unit_random(&seed) % 5000;
		range_index_add(
			&index, start,
			start + unit_random(&seed) % (i % 50 ? 20 : 2000), i);
	}
	range_index_sort(&index);
	for (uint64_t address = base - 5; address < base + 7005; address += 7) {
		size_t count = 0;
		range_index_for_each(range, &index, address)
			count += address >= range->start && address < range->end
					 ? 1
					 : 1000;
		ck_assert_uint_eq(count, count_holders(&index, address));
	}
	vector_deinit(&index);
}
END_TEST

static const char *name_at(const struct symtab *symtab, uint64_t address)
{
	struct symbol_match match;
	return symtab_find(symtab, address, &match) ? match.symbol->name : "";
}

START_TEST(later_jit_code_replaces_earlier)
{
	char text[] = "1010 20 old\nno number\n2000 10\n0x1000 0x20 new "
		      "one\n3000 8 cut";
	AUTO(symtab_deinit) struct symtab symtab = { 0 };
	symtab_add_perf_map(&symtab, text);
	symtab_finish(&symtab);
	ck_assert_str_eq(name_at(&symtab, 0x1018), "new one");
	ck_assert_str_eq(name_at(&symtab, 0x1028), "old");
	ck_assert_str_eq(name_at(&symtab, 0x1030), "");
	ck_assert_str_eq(name_at(&symtab, 0x2000), "");
	ck_assert_str_eq(name_at(&symtab, 0x3007), "cut");
}
END_TEST

START_TEST(a_kernel_symbol_reaches_to_the_next)
{
	char text[] = "ffffffff81000100 T __read\nffffffff81000100 T read\n"
		      "0000000000000000 T hidden\nffffffff81000180 d data\n"
		      "ffffffff81000200 t probe\t[driver]\n";
	AUTO(symtab_deinit) struct symtab symtab = { 0 };
	symtab_add_kallsyms(&symtab, text);
	symtab_finish(&symtab);
	ck_assert_str_eq(name_at(&symtab, 0xffffffff810001ff), "read");
	ck_assert_str_eq(name_at(&symtab, 0xffffffff81000200), "probe");
	ck_assert_str_eq(name_at(&symtab, 0xffffffff91000000), "");
	ck_assert_str_eq(name_at(&symtab, 8), "");
}
END_TEST

SUITE(symtab)
{
	tcase_add_loop_test(tests, an_index_finds_what_a_scan_does, 0, 4);
	tcase_add_test(tests, later_jit_code_replaces_earlier);
	tcase_add_test(tests, a_kernel_symbol_reaches_to_the_next);
}

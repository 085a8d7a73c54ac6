#include <math.h>

#include "common/format/count_rows.h"
#include "common/safe/old_headers.h"
#include "common/safe/perf/counter_plan.h"
#include "common/safe/perf/perf_event.h"
#include "testsuite/unit/common/format/counts_text.h"
#include "testsuite/unit/unit.h"

static bool parse(const char *text, struct counts *ret)
{
	AUTO_FREE char *copy = xstrdup(text);
	return counts_parse(copy, ret);
}

// CPU 0 has "insts" for half the time and CPU 1 for a tenth. "late" never runs
// on CPU 1, "never" on neither, and "absent" did not open.
static const char two_cpus[] = "counter: 3 0 insts\n"
			       "counter: 3 1 late\n"
			       "counter: 3 2 never\n"
			       "counter: 2 3 absent\n"
			       "reading: 0 100 500 500 0\n"
			       "reading: 0 10 500 100 1\n"
			       "reading: 1 30 1000 500 0\n"
			       "reading: 1 0 1000 0 1\n"
			       "reading: 2 0 1000 0 0\n"
			       "interval: 0 0 500\n"
			       "reading: 0 0 500 0 0\n"
			       "reading: 0 0 500 0 1\n"
			       "interval: 0 500 1000\n";

START_TEST(each_cpu_is_scaled_by_its_own_share)
{
	AUTO(counts_deinit) struct counts counts;
	ck_assert(parse(two_cpus, &counts));
	struct count_rows table = count_rows_make(&counts, COUNTS_EVERYTHING);
	const struct count_row *rows = table.rows.items;

	ck_assert_double_eq(rows[0].sum.value, 100 * 2 + 10 * 10);
	ck_assert_uint_eq(rows[0].sum.raw, 110);
	ck_assert_double_eq(rows[0].counted_percent, 30);
	ck_assert_double_eq(rows[1].sum.value, 30 * 2 * 2);
	ck_assert_str_eq(rows[2].absence, "not scheduled");
	ck_assert_str_eq(rows[3].absence, "not supported");
	count_rows_deinit(&table);
}
END_TEST

START_TEST(a_scope_takes_only_its_readings)
{
	AUTO(counts_deinit) struct counts counts;
	ck_assert(parse(two_cpus, &counts));
	struct counts_scope scope = { .run = 0, .interval = 0, .cpu = 1 };
	AUTO_FREE struct counts_sum *first = counts_sum(&counts, scope);
	ck_assert_double_eq(first[0].value, 50);
	scope.interval = 1;
	AUTO_FREE struct counts_sum *second = counts_sum(&counts, scope);
	ck_assert_double_nan(second[0].value);
	ck_assert_uint_eq(counts_elapsed_ns(&counts, scope), 500);
}
END_TEST

START_TEST(a_ratio_comes_from_one_group)
{
	AUTO(counts_deinit) struct counts counts;
	ck_assert(parse("counter: 3 0 cycles\n"
			"counter: 3 1 insts\n"
			"counter: 19 1 cycles\n"
			"reading: 0 999 10 5\n"
			"reading: 1 300 10 5\n"
			"reading: 2 100 10 5\n"
			"interval: 0 0 10\n",
			&counts));
	struct count_rows table = count_rows_make(&counts, COUNTS_EVERYTHING);
	ck_assert_uint_eq(table.rows.count, 2);
	ck_assert_double_eq(table.rows.items[1].ratio, 3);
	count_rows_deinit(&table);
}
END_TEST

START_TEST(any_damage_leaves_counts_that_add_up_and_round_trip)
{
	uint64_t seed = _i;
	AUTO_FREE char *text = xstrdup(two_cpus);
	for (int i = 0; i < _i; i++)
		text[unit_random(&seed) % (sizeof(two_cpus) - 1)] =
			"0129 \n-x"[unit_random(&seed) % 8];
	AUTO(counts_deinit) struct counts counts;
	parse(text, &counts);
	struct count_rows table = count_rows_make(&counts, COUNTS_EVERYTHING);
	count_rows_deinit(&table);

	AUTO_FREE char *written = counts_text(&counts);
	AUTO(counts_deinit) struct counts again;
	ck_assert(parse(written, &again));
	AUTO_FREE char *rewritten = counts_text(&again);
	ck_assert_str_eq(rewritten, written);
	if (!_i)
		ck_assert_ptr_nonnull(
			strstr(written, "reading: 0 10 500 100 1\n"));
}
END_TEST

START_TEST(no_flipped_bit_changes_an_interval_that_is_kept)
{
	AUTO(counts_deinit) struct counts counts;
	ck_assert(parse(two_cpus, &counts));
	AUTO_FREE char *sound = counts_text(&counts);
	for (size_t bit = 0; bit < 8 * strlen(sound); bit++) {
		AUTO_FREE char *text = xstrdup(sound);
		((uint8_t *)text)[bit / 8] ^= 1 << bit % 8;
		AUTO(counts_deinit) struct counts read;
		counts_parse(text, &read);
		AUTO_FREE char *kept = counts_text(&read);
		ck_assert(!read.intervals.count ||
			  strncmp(kept, sound, strlen(kept)) == 0);
	}
}
END_TEST

START_TEST(each_kind_of_core_gets_a_group_of_its_own)
{
	const uint64_t big = PERF_TYPE_RAW, small = 10;
	static struct counter_entry entries[4];
	entries[0].config = big << PERF_PMU_TYPE_SHIFT;
	entries[1].config = small << PERF_PMU_TYPE_SHIFT;
	entries[2] = (struct counter_entry){ .tag = 1, .type = small };
	entries[3] = (struct counter_entry){ .tag = 2, .type = big };
	struct counter_plan plan = { .entries = entries, .entry_count = 4 };

	uint64_t members[MAX_COUNTER_ENTRIES];
	ck_assert_uint_eq(counter_plan_members(&plan, 0x7, members), 2);
	ck_assert_uint_eq(members[0], 1 << 0 | 1 << 3);
	ck_assert_uint_eq(members[1], 1 << 1 | 1 << 2);
}
END_TEST

SUITE(counts)
{
	tcase_add_test(tests, each_cpu_is_scaled_by_its_own_share);
	tcase_add_test(tests, a_scope_takes_only_its_readings);
	tcase_add_test(tests, a_ratio_comes_from_one_group);
	tcase_add_loop_test(tests,
			    any_damage_leaves_counts_that_add_up_and_round_trip,
			    0, 20);
	tcase_add_test(tests, no_flipped_bit_changes_an_interval_that_is_kept);
	tcase_add_test(tests, each_kind_of_core_gets_a_group_of_its_own);
}

#include "analyzer/query/selection.h"

#include "analyzer/query/breakdown.h"
#include "analyzer/query/expression.h"
#include "analyzer/query/imbalance.h"
#include "common/safe/recording/manifest.h"
#include "testsuite/unit/analyzer/synthetic.h"

static void add_label(double time_ms, double cpu_ms, const char *label)
{
	struct usage_record usage = { .reason = USAGE_MANUAL,
				      .user_ns = (uint64_t)(cpu_ms * NS_PER_MS),
				      .label = label };
	add_meta((struct meta_record){ RECORD_USAGE, .usage = usage }, time_ms);
}

// Weights are powers of two, so a total says which events are in it.
static struct query *load_example(void)
{
	begin_experiment("a.er", CLOCK_ONLY);
	begin_image(100, IMAGE_EXECUTED, 0);
	add_usage(0, 0);
	add_weighted(100, 100, "mab", WEIGHT_USER_NS, 1 * NS_PER_MS);
	add_weighted(600, 101, "tba", WEIGHT_USER_NS, 2 * NS_PER_MS);
	add_label(1000, 3, "load");
	add_weighted(1000.5, 100, "mc", WEIGHT_SYSTEM_NS, 4 * NS_PER_MS);
	add_weighted(2500, 101, "tacb", WEIGHT_USER_NS, 8 * NS_PER_MS);
	add_usage(3000, 15 + 32);
	begin_image(200, IMAGE_FORKED, 10);
	add_weighted(700, 200, "md", WEIGHT_USER_NS, 16 * NS_PER_MS);
	return load_profile("a.er");
}

static const struct {
	enum selector selector;
	const char *text;
	uint64_t total_ms;
} selections[] = {
	{ SELECT_THREADS, "all", 63 },
	{ SELECT_THREADS, "2", 2 + 8 },
	{ SELECT_THREADS, "1-2", 31 },
	{ SELECT_THREADS, "1:2+2:1", 2 + 8 + 16 },
	{ SELECT_LWPS, "100,200", 1 + 4 + 16 },
	{ SELECT_CPUS, "1", 2 + 8 },
	{ SELECT_PROCESSES, "1", 15 + 32 },
	{ SELECT_PIDS, "200", 16 },
	{ SELECT_SAMPLES, "2", 4 + 8 },
	{ SELECT_LABELS, "load", 1 + 2 + 16 },
	{ SELECT_TIME, "0.6-1.0005", 2 + 16 },
	{ SELECT_TIME, "-0.2,2-", 1 + 8 },
	{ SELECT_FOCUS, "c|^d", 4 + 8 + 16 },
	{ SELECT_IGNORE, "^[ct]$", 1 + 16 + 32 },
	{ SELECT_FILTER, "thrid in (2,3)", 2 + 8 },
	{ SELECT_FILTER, "TSTAMP<1000000000", 1 + 2 + 16 },
	{ SELECT_FILTER, "!(TSTAMP<1000000000)", 4 + 8 },
	{ SELECT_FILTER, "CPUID==0 || PID==100", 63 },
	{ SELECT_FILTER, "!HAS_PROP(CPUID)", 32 },
	{ SELECT_FILTER, "Seconds==2", 8 },
	{ SELECT_FILTER, "MSTATE==1 && NTICK", 4 },
	{ SELECT_FILTER, "1/(THRID-1)", 2 + 8 },
	{ SELECT_FILTER, "FNAME(\"c\") SOME IN USTACK", 4 + 8 },
	{ SELECT_FILTER, "!(FNAME(\"[ab]\") SOME IN USTACK)", 4 + 16 + 32 },
	{ SELECT_FILTER, "FNAME(\"unsampled\") SOME IN STACK", 0 },
	{ SELECT_FILTER, "LEAF IN FNAME(\"b\")", 1 + 8 },
	{ SELECT_FILTER, "STACK IN FNAME(\"[mcd]\")", 4 + 16 },
	{ SELECT_FILTER, "(FNAME(\"a\"),FNAME(\"t\")) IN STACK", 2 + 8 },
	{ SELECT_FILTER, "(FNAME(\"a\"),FNAME(\"b\")) ORDERED IN STACK",
	  1 + 8 },
	{ SELECT_FILTER, "LEAF IN ONAME(\".*\")", 31 },
};

START_TEST(a_selection_keeps_the_right_events)
{
	struct query *query = load_example();
	for (size_t i = 0; i < ARRAY_SIZE(selections); i++) {
		ck_assert_ok(query_select(query, selections[i].selector,
					  selections[i].text));
		uint64_t total = exclusive_of(query, "totalcpu", "<Total>");
		ck_assert_msg(total == selections[i].total_ms * NS_PER_MS,
			      "%s: %g ms", selections[i].text,
			      (double)total / NS_PER_MS);
		ck_assert_ok(
			query_select(query, selections[i].selector, "all"));
	}
}
END_TEST

static const struct {
	enum selector selector;
	const char *text, *message;
} refusals[] = {
	{ SELECT_THREADS, "3-1", "rising ranges" },
	{ SELECT_THREADS, "1,", "rising ranges" },
	{ SELECT_THREADS, "7", "no thread '7'" },
	{ SELECT_TIME, "2", "ranges of seconds" },
	{ SELECT_LABELS, "lod", "did you mean 'load'" },
	{ SELECT_FOCUS, "(", "bad regular expression" },
	{ SELECT_FILTER, "THRID = 1", "column 7" },
	{ SELECT_FILTER, "THRD==1", "did you mean 'THRID'" },
	{ SELECT_FILTER, "FNAME(\"a\")", "cannot stand for a number" },
	{ SELECT_FILTER, "FNAME(\"a) IN STACK", "expected '\"'" },
	{ SELECT_FILTER, "3 IN STACK", "only with FNAME" },
	{ SELECT_FILTER, "TSTAMP>1.5", "expected an integer" },
};

START_TEST(a_bad_selection_changes_nothing)
{
	struct query *query = load_example();
	ck_assert_ok(query_select(query, SELECT_THREADS, "2"));
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct error *err = query_select(query, refusals[i].selector,
						 refusals[i].text);
		ck_assert_msg(
			err && strstr(error_message(err), refusals[i].message),
			"%s: %s", refusals[i].text,
			err ? error_message(err) : "accepted");
		error_destroy(err);
		assert_ms(query, "<Total>", 10);
	}
}
END_TEST

START_TEST(every_breakdown_adds_up_to_the_total)
{
	struct query *query = load_example();
	ck_assert_ok(
		query_define_index_object(query, "Half", "TSTAMP/500000000"));
	size_t slot = profile_find_metric(query->profile, "totalcpu")->slot;
	const struct index_object *object;
	for (size_t i = 0; (object = query_index_object(query, i)); i++) {
		AUTO(breakdown_deinit) struct breakdown breakdown = { 0 };
		ck_assert_ok(query_breakdown(query, object->name, &breakdown));
		uint64_t sum = 0;
		vector_for_each(row, &breakdown.rows)
			sum += row->amounts[slot].value;
		ck_assert_uint_eq(sum, 63 * NS_PER_MS);
	}

	AUTO(breakdown_deinit) struct breakdown halves = { 0 };
	ck_assert_ok(query_breakdown(query, "half", &halves));
	ck_assert_uint_eq(halves.rows.count, 5);
	ck_assert_str_eq(halves.rows.items[1].label, "Half 1");
	ck_assert_uint_eq(halves.rows.items[1].amounts[slot].value,
			  18 * NS_PER_MS);
	ck_assert_str_eq(halves.rows.items[4].label, "<unsampled>");
}
END_TEST

static void add_rank(const char *path, uint64_t rank, const char *stack,
		     size_t count)
{
	begin_experiment(path, CLOCK_ONLY);
	manifest_append_number(path, MANIFEST_RANK, rank);
	begin_image(100, IMAGE_EXECUTED, 0);
	add_samples(0, count, stack);
}

START_TEST(imbalance_counts_idle_ranks_but_not_deselected_ones)
{
	add_rank("0.er", 0, "mama", 1);
	add_rank("1.er", 1, "m", 2);
	add_rank("2.er", 2, "mb", 6);
	struct query *query = load_profile("0.er 1.er 2.er");
	size_t slot = profile_find_metric(query->profile, "samples")->slot;
	const struct call_tree *tree = query_tree(query, PER_FUNCTION);
	struct imbalance all = query_imbalance(query, tree, slot, true);
	struct spread total = all.spreads[0];
	struct spread a = all.spreads[site_named(tree, "a")];
	ck_assert_uint_eq(all.rank_count, 3);
	ck_assert(total.min == 1 && total.sum == 9 && total.max == 6 &&
		  total.max_rank == 2);
	ck_assert(a.min == 0 && a.sum == 1 && a.max == 1 && a.max_rank == 0);
	free(all.spreads);

	ck_assert_ok(query_select(query, SELECT_RANKS, "1-2"));
	tree = query_tree(query, PER_FUNCTION);
	struct imbalance some = query_imbalance(query, tree, slot, false);
	ck_assert_uint_eq(some.rank_count, 2);
	ck_assert_uint_eq(some.spreads[0].min, 2);
	free(some.spreads);
}
END_TEST

static int64_t value_of(struct query *query, const char *text)
{
	struct expression *expression;
	ck_assert_ok(expression_parse(text, query, &expression));
	int64_t number =
		expression_evaluate(expression, query, &(struct event){ 0 })
			.number;
	expression_destroy(expression);
	return number;
}

// The compiler is the reference for each pair of operators.
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wint-in-bool-context"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wbool-compare"
#endif
// clang-format off
#define WITH_EACH(do, ...) \
	do(__VA_ARGS__, *) do(__VA_ARGS__, +) do(__VA_ARGS__, <) \
	do(__VA_ARGS__, >=) do(__VA_ARGS__, ==) do(__VA_ARGS__, !=) \
	do(__VA_ARGS__, &) do(__VA_ARGS__, ^) do(__VA_ARGS__, |) \
	do(__VA_ARGS__, &&) do(__VA_ARGS__, ||)
#define CASE(first, second) \
	{ "%d" #first "%d" #second "%d", a first b second c }, \
	{ "%d" #second "%d" #first "%d", a second b first c },
// clang-format on

START_TEST(operators_bind_as_in_c)
{
	struct query *query = load_example();
	uint64_t seed = 1;
	for (int round = 0; round < 20; round++) {
		int a = (int)(unit_random(&seed) % 5);
		int b = 1 + (int)(unit_random(&seed) % 4);
		int c = 1 + (int)(unit_random(&seed) % 4);
		const struct {
			const char *format;
			int64_t value;
		} cases[] = {
			// NOLINTBEGIN
			// clang-format off
			WITH_EACH(CASE, /) WITH_EACH(CASE, -) WITH_EACH(CASE, <<)
			WITH_EACH(CASE, >>) WITH_EACH(CASE, <=) WITH_EACH(CASE, ==)
			WITH_EACH(CASE, &) WITH_EACH(CASE, ^) WITH_EACH(CASE, |)
			WITH_EACH(CASE, &&)
			// clang-format on
			// NOLINTEND
			{ "-%d%%%d*~%d", -a % b * ~c },
			{ "!%d?%d:0?1:%d", !a ? b : c },
		};
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			char text[64];
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
			snprintf(text, sizeof(text), cases[i].format, a, b, c);
			ck_assert_msg(value_of(query, text) == cases[i].value,
				      "%s", text);
		}
	}
	ck_assert_int_eq(value_of(query, "0x10 + 010 + TRUE"), 25);
	ck_assert_int_eq(value_of(query, "(1,3) ORDERED IN (1,2,3)"), 1);
	ck_assert_int_eq(value_of(query, "(3,1) ORDERED IN (1,2,3)"), 0);
	ck_assert_int_eq(value_of(query, "(3,4) SOME IN (1,2,3)"), 1);
	ck_assert_int_eq(value_of(query, "(3,4) IN (1,2,3)"), 0);
	ck_assert_int_eq(value_of(query, "(1<<63) / -1"), INT64_MIN);
}
END_TEST

START_TEST(any_text_is_refused_or_splits_the_total)
{
	static const char *const words[] = {
		"(",
		"(",
		")",
		")",
		"1",
		"0",
		"THRID",
		"PID",
		"-",
		"!",
		"&&",
		"||",
		"<",
		"/",
		"<<",
		"?",
		":",
		",",
		" IN ",
		" SOME",
		"LEAF",
		"STACK",
		"FNAME(\"a\")",
		"\"",
	};
	struct query *query = load_example();
	uint64_t seed = 2;
	size_t accepted = 0;
	for (int round = 0; round < 20000; round++) {
		char text[256] = "", *end = text;
		for (size_t i = 1 + unit_random(&seed) % 7; i > 0; i--)
			end = stpcpy(
				end,
				words[unit_random(&seed) % ARRAY_SIZE(words)]);
		struct error *err = query_select(query, SELECT_FILTER, text);
		error_destroy(err);
		if (err)
			continue;
		uint64_t kept = exclusive_of(query, "totalcpu", "<Total>");
		AUTO_FREE char *rest =
			xasprintf("!HAS_PROP(%s) || !(%s)", text, text);
		ck_assert_ok(query_select(query, SELECT_FILTER, rest));
		ck_assert_uint_eq(
			kept + exclusive_of(query, "totalcpu", "<Total>"),
			63 * NS_PER_MS);
		accepted++;
	}
	ck_assert_uint_gt(accepted, 100);
}
END_TEST

START_TEST(endless_nesting_is_refused)
{
	static const char *const units[] = { "(", "!", "1?1:", "1+" };
	enum {
		REPEATS = 200000
	};
	AUTO_FREE char *text = xcalloc(REPEATS + 1, strlen(units[_i]));
	for (char *end = text; end < text + REPEATS * strlen(units[_i]);)
		end = stpcpy(end, units[_i]);
	struct error *err = query_select(load_example(), SELECT_FILTER, text);
	ck_assert(err && strstr(error_message(err), "more than 200 levels"));
	error_destroy(err);
}
END_TEST

START_TEST(queries_on_one_profile_are_independent)
{
	struct query *whole = load_example();
	uint64_t total = exclusive_of(whole, "totalcpu", "<Total>");
	const struct call_tree *tree = query_tree(whole, PER_FUNCTION);
	ck_assert_uint_gt(total, 10 * NS_PER_MS);

	struct query *part = query_create(whole->profile);
	ck_assert_ok(query_select(part, SELECT_THREADS, "2"));
	ck_assert_ok(query_define_index_object(part, "Odd", "THRID % 2"));
	assert_ms(part, "<Total>", 10);

	ck_assert_ptr_null(query_selection(whole, SELECT_THREADS));
	ck_assert_ok(query_define_index_object(whole, "Odd", "CPUID % 2"));
	query_destroy(part);
	ck_assert_ptr_eq(query_tree(whole, PER_FUNCTION), tree);
	query_forget_trees(whole);
	ck_assert_uint_eq(exclusive_of(whole, "totalcpu", "<Total>"), total);
}
END_TEST

SUITE(selection)
{
	synthetic_add_fixture(tests);
	tcase_add_test(tests, queries_on_one_profile_are_independent);
	tcase_add_test(tests, a_selection_keeps_the_right_events);
	tcase_add_test(tests, a_bad_selection_changes_nothing);
	tcase_add_test(tests, every_breakdown_adds_up_to_the_total);
	tcase_add_test(tests,
		       imbalance_counts_idle_ranks_but_not_deselected_ones);
	tcase_add_test(tests, operators_bind_as_in_c);
	tcase_add_test(tests, any_text_is_refused_or_splits_the_total);
	tcase_add_loop_test(tests, endless_nesting_is_refused, 0, 4);
}

#include "analyzer/query/hot_path.h"
#include "testsuite/unit/analyzer/synthetic.h"

// Stacks with a sample each; and their path, with capitals for hidden frames.
static const struct {
	const char *stacks[5];
	double least_share;
	const char *path;
} cases[] = {
	{ { "mrl", "mrrl", "mrrrl", "mx", "mx" }, 0.05, "mrl" },
	{ { "mabac", "mababac", "mac", "mab", "mab" }, 0.05, "mac" },
	{ { "max", "may", "maz", "mb", "mc" }, 0.25, "ma" },
	{ { "ma", "ma", "mab" }, 0.05, "ma" },
	{ { "smabcd", "smabcd", "smx" }, 0.05, "SmaBCd" },
};

START_TEST(the_path_folds_recursion_and_keeps_what_tells)
{
	begin_experiment("a.er", CLOCK_ONLY);
	begin_image(100, IMAGE_EXECUTED, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases[_i].stacks); i++)
		if (cases[_i].stacks[i])
			add_samples(4.0 * (double)i, 1, cases[_i].stacks[i]);
	struct query *query = load_profile("a.er");
	size_t slot = profile_find_metric(query->profile, "totalcpu")->slot;
	const struct call_tree *whole = query_tree(query, PER_FUNCTION);
	AUTO_FREE uint32_t *moved = XNEWVEC(uint32_t, whole->nodes.count);
	struct call_tree *tree = call_tree_fold(whole, moved);
	ck_assert_uint_eq(node_total(tree, 0)[slot].value,
			  node_total(whole, 0)[slot].value);

	AUTO_FREE double *weights = XNEWVEC(double, tree->nodes.count);
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		weights[node] = (double)node_self(tree, node)[slot].value;
	struct hot_path path =
		hot_path_find(tree, weights, cases[_i].least_share);
	hot_path_abridge(&path, 3);
	AUTO_FREE char *spelled = XCNEWVEC(char, path.count + 1);
	for (size_t i = 0; i < path.count; i++) {
		const struct site *site =
			&tree->sites.items[path.items[i].site];
		spelled[i] = site->function->names[NAME_LONG][0];
		if (path.items[i].is_hidden)
			spelled[i] += 'A' - 'a';
	}
	ck_assert_str_eq(spelled, cases[_i].path);
	vector_deinit(&path);
	call_tree_destroy(tree);
}
END_TEST

SUITE(hot_path)
{
	synthetic_add_fixture(tests);
	tcase_add_loop_test(tests,
			    the_path_folds_recursion_and_keeps_what_tells, 0,
			    ARRAY_SIZE(cases));
}

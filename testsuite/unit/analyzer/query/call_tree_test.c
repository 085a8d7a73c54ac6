// Random recursive stacks, checked against sums over their spellings.
#include "analyzer/query/callers.h"
#include "testsuite/unit/analyzer/synthetic.h"

enum {
	LETTERS = 5,
	MAX_DEPTH = 12,
	STACK_COUNT = 300
};

static struct {
	char frames[MAX_DEPTH + 1];
	uint64_t weight;
} stacks[STACK_COUNT];

static size_t slot;

static void record_random_stacks(uint64_t seed, size_t rounds)
{
	for (size_t i = 0; i < STACK_COUNT; i++) {
		size_t depth = 1 + unit_random(&seed) % MAX_DEPTH;
		for (size_t at = 0; at < depth; at++)
			stacks[i].frames[at] =
				(char)('a' + unit_random(&seed) % LETTERS);
		stacks[i].frames[depth] = '\0';
		stacks[i].weight = 1 + unit_random(&seed) % 1000000;
	}
	begin_experiment("a.er", CLOCK_ONLY);
	begin_image(100, IMAGE_EXECUTED, 0);
	for (size_t i = 0; i < rounds * STACK_COUNT; i++)
		add_weighted((double)i, 100 + i % 3,
			     stacks[i % STACK_COUNT].frames, WEIGHT_USER_NS,
			     stacks[i % STACK_COUNT].weight);
}

static const struct call_tree *random_tree(uint64_t seed)
{
	record_random_stacks(seed, 1);
	struct query *query = load_profile("a.er");
	slot = profile_find_metric(query->profile, "totalcpu")->slot;
	return query_tree(query, PER_FUNCTION);
}

// '<' for <Total>.
static char letter_of(const struct call_tree *tree, uint32_t site)
{
	return tree->sites.items[site].function->names[NAME_LONG][0];
}

struct expected_panel {
	uint64_t inclusive;
	uint64_t callers[128], callees[128]; // By letter; callee 0 is itself.
};

static struct expected_panel expect_panel(const char *path)
{
	struct expected_panel panel = { 0 };
	for (size_t i = 0; i < STACK_COUNT; i++) {
		const char *frames = stacks[i].frames;
		const char *first = strstr(frames, path), *last = first;
		if (!first)
			continue;
		for (const char *next; (next = strstr(last + 1, path));)
			last = next;
		panel.inclusive += stacks[i].weight;
		panel.callers[first == frames ? '<' : (int)first[-1]] +=
			stacks[i].weight;
		panel.callees[(int)last[strlen(path)]] += stacks[i].weight;
	}
	return panel;
}

static uint64_t check_neighbours(const struct call_tree *tree,
				 const struct neighbours *neighbours,
				 const uint64_t *expected)
{
	uint64_t sum = 0;
	vector_for_each(each, neighbours) {
		ck_assert_uint_eq(each->attributed[slot].value,
				  expected[(int)letter_of(tree, each->site)]);
		sum += each->attributed[slot].value;
	}
	return sum;
}

static void check_panel(const struct call_tree *tree,
			const struct call_panel *panel, const char *path)
{
	struct expected_panel expected = expect_panel(path);
	uint64_t self = panel->self[slot].value;
	ck_assert_uint_eq(panel->inclusive[slot].value, expected.inclusive);
	ck_assert_uint_eq(self, expected.callees[0]);
	ck_assert_uint_eq(
		check_neighbours(tree, &panel->callers, expected.callers),
		expected.inclusive);
	ck_assert_uint_eq(
		check_neighbours(tree, &panel->callees, expected.callees) +
			self,
		expected.inclusive);
}

START_TEST(sites_and_panels_add_up_under_recursion)
{
	const struct call_tree *tree = random_tree(_i);
	ck_assert_uint_eq(tree->sites.count, 1 + LETTERS);
	struct call_panel *panels = call_panels_of_sites(tree);
	uint64_t sum = 0;
	for (uint32_t site = 1; site < tree->sites.count; site++) {
		check_panel(tree, &panels[site],
			    (char[]){ letter_of(tree, site), '\0' });
		ck_assert_uint_eq(site_exclusive(tree, site)[slot].value,
				  panels[site].self[slot].value);
		ck_assert_uint_eq(site_inclusive(tree, site)[slot].value,
				  panels[site].inclusive[slot].value);
		sum += site_exclusive(tree, site)[slot].value;
	}
	ck_assert_uint_eq(site_exclusive(tree, 0)[slot].value, sum);
	ck_assert_uint_eq(panels[0].inclusive[slot].value, sum);
	call_panels_destroy(panels, tree->sites.count);
}
END_TEST

START_TEST(paths_add_up_even_where_they_overlap)
{
	static const char *const paths[] = { "ab", "aa", "aba", "cdd" };
	const struct call_tree *tree = random_tree(100 + _i);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		uint32_t sites[3];
		for (size_t at = 0; paths[i][at]; at++)
			sites[at] =
				site_named(tree, (char[]){ paths[i][at], 0 });
		struct call_panel *panel =
			call_panel_of_path(tree, sites, strlen(paths[i]));
		check_panel(tree, panel, paths[i]);
		call_panels_destroy(panel, 1);
	}
}
END_TEST

START_TEST(an_inverted_tree_starts_at_the_leaves)
{
	const struct call_tree *tree = random_tree(7);
	struct call_tree *inverted = call_tree_invert(tree, SIZE_MAX);
	const struct call_node *nodes = inverted->nodes.items;
	size_t count = 0;
	for (uint32_t node = nodes[0].first_child; node != INDEX_NONE;
	     node = nodes[node].next_sibling, count++)
		ck_assert_uint_eq(
			node_total(inverted, node)[slot].value,
			site_exclusive(tree, nodes[node].site)[slot].value);
	ck_assert_uint_eq(count, LETTERS);
	call_tree_destroy(inverted);
}
END_TEST

START_TEST(the_tree_does_not_depend_on_the_number_of_threads)
{
	record_random_stacks(3, 60);
	struct query *query = load_with(
		"a.er", (struct profile_options){ .thread_count = 1 });
	ck_assert_uint_gt(query->profile->runs.items[0].experiment->batch_count,
			  3);
	const struct call_tree *tree = query_tree(query, PER_PC);
	size_t count = tree->nodes.count;
	size_t node_bytes = count * sizeof(struct call_node);
	size_t amount_bytes = count * tree->slot_count * sizeof(struct amount);
	AUTO_FREE void *nodes =
		xmemdup(tree->nodes.items, node_bytes, node_bytes);
	AUTO_FREE void *amounts =
		xmemdup(tree->self, amount_bytes, amount_bytes);

	tree = query_tree(
		load_with("a.er",
			  (struct profile_options){ .thread_count = 4 }),
		PER_PC);
	ck_assert_uint_eq(tree->nodes.count, count);
	ck_assert(memcmp(tree->nodes.items, nodes, node_bytes) == 0);
	ck_assert(memcmp(tree->self, amounts, amount_bytes) == 0);
}
END_TEST

START_TEST(a_very_deep_stack_counts_once)
{
	enum {
		DEPTH = 60000
	};
	AUTO_FREE char *frames = memset(xcalloc(DEPTH + 1, 1), 'r', DEPTH);
	begin_experiment("a.er", CLOCK_ONLY);
	begin_image(100, IMAGE_EXECUTED, 0);
	add_samples(0, 2, frames);
	struct query *query = load_profile("a.er");
	const struct call_tree *tree = query_tree(query, PER_FUNCTION);
	slot = profile_find_metric(query->profile, "samples")->slot;
	ck_assert_uint_eq(tree->nodes.count, 1 + DEPTH);
	ck_assert_uint_eq(site_inclusive(tree, 1)[slot].value, 2);
}
END_TEST

SUITE(call_tree)
{
	synthetic_add_fixture(tests);
	tcase_add_loop_test(tests, sites_and_panels_add_up_under_recursion, 0,
			    10);
	tcase_add_loop_test(tests, paths_add_up_even_where_they_overlap, 0, 5);
	tcase_add_test(tests, an_inverted_tree_starts_at_the_leaves);
	tcase_add_test(tests,
		       the_tree_does_not_depend_on_the_number_of_threads);
	tcase_add_test(tests, a_very_deep_stack_counts_once);
}

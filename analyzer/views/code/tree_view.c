// The call tree, from the callers down or from the leaves up.
#include <inttypes.h>

#include "analyzer/views/code/commands.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/site_table.h"
#include "common/base/activity.h"

// In the bottom-up tree, stacks share rows only as far as they agree from the
// leaf, so deep ones may each need a row for every frame. If both limits are
// exceeded, each stack is cut at MAX_DEPTH_OF_MANY frames.
enum {
	MAX_INVERTED_FRAMES = 200000, // Of all stacks together.
	MAX_DEPTH_OF_MANY = 1000,
};

// A node that waits on the stack of the depth-first walk.
struct visit {
	uint32_t node, depth;
	bool has_next_sibling;
};

DEFINE_VECTOR(visits, struct visit);

static struct costs node_costs(const struct site_table *table, uint32_t node)
{
	const struct call_tree *tree = table->labeller.tree;
	return attributed_costs(table, tree->nodes.items[node].site,
				node_total(tree, node), node_total(tree, 0));
}

// Pushes a node's children in reverse order, so that the first is popped first.
// `ranking` is only scratch space.
static void push_children(const struct site_table *table, struct visit parent,
			  struct ranking *ranking, struct visits *pending)
{
	const struct call_node *nodes = table->labeller.tree->nodes.items;
	ranking->count = 0;
	for (uint32_t child = nodes[parent.node].first_child;
	     child != INDEX_NONE; child = nodes[child].next_sibling) {
		struct costs costs = node_costs(table, child);
		vector_push(ranking,
			    cost_table_rank(&table->costs, &costs, child));
	}
	cost_table_sort(&table->costs, ranking);
	for (size_t i = ranking->count; i-- > 0;)
		vector_push(pending, (struct visit){ ranking->items[i].index,
						     parent.depth + 1,
						     i + 1 < ranking->count });
}

static struct error *print_tree(struct analysis *analysis,
				const struct call_tree *tree, const char *name,
				const char *subject)
{
	AUTO(site_table_deinit) struct site_table table;
	site_table_init(&table, analysis, name, TABLE_ATTRIBUTED, tree,
			PER_FUNCTION);
	struct report *report = &table.costs.report;
	report->layout = LAYOUT_TREE;
	AUTO_FREE char *title = metric_choice_title(table.costs.sort);
	report_add_line(report, "%s. Metric: %s", subject, title);
	struct column depth = { .key = "depth", .heading = "Depth" };
	if (analysis->output.printer.mode ==
	    // Text shows the depth by indenting, so it needs no column for it.
	    PRINT_TEXT)
		depth.audience = FOR_PROGRAMS;
	size_t depth_column = report_add_column(report, depth);

	AUTO(ranking_deinit) struct ranking ranking = { 0 };
	struct visits pending = { 0 };
	vector_push(&pending, (struct visit){ 0 });
	while (pending.count &&
	       analysis_limit(analysis, report->rows.count, 1) &&
	       !activity_must_stop()) {
		struct visit visit = pending.items[--pending.count];
		struct row row = { .depth = visit.depth,
				   .has_next_sibling = visit.has_next_sibling };
		struct cell *cells = site_table_add_row(
			&table, row, tree->nodes.items[visit.node].site,
			node_costs(&table, visit.node));
		cells[depth_column] = cell_integer(visit.depth);
		push_children(&table, visit, &ranking, &pending);
	}
	vector_deinit(&pending);
	return analysis_print(analysis, report);
}

struct error *command_calltree(struct analysis *analysis, UNUSED char **args)
{
	return print_tree(analysis, query_tree(analysis->query, PER_FUNCTION),
			  "calltree", "Functions Call Tree");
}

struct error *command_bottomup(struct analysis *analysis, UNUSED char **args)
{
	const struct call_tree *top_down =
		query_tree(analysis->query, PER_FUNCTION);
	struct stack_depths depths = call_tree_depths(top_down);
	bool is_cut = depths.sum > MAX_INVERTED_FRAMES &&
		      depths.greatest > MAX_DEPTH_OF_MANY;
	if (is_cut)
		print_remark(
			"the stacks are up to %" PRIu32 " frames deep; "
			"bottomup follows each for %d, and calltree to the end",
			depths.greatest, MAX_DEPTH_OF_MANY);
	struct call_tree *tree = call_tree_invert(
		top_down, is_cut ? MAX_DEPTH_OF_MANY : SIZE_MAX);
	struct error *err = print_tree(analysis, tree, "bottomup",
				       "Functions Bottom-up Call Tree");
	call_tree_destroy(tree);
	return err;
}

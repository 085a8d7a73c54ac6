// Encodes the call tree and its costs for the HTML report. Costs are exact.
// Only the time of a sample is rounded, down to a "tick": one of at most
// MAX_TICKS equal steps of the page's timeline.
#include "analyzer/export/html/payload.h"
#include "analyzer/query/events.h"
#include "analyzer/query/time_cuts.h"
#include "analyzer/query/tree_walk.h"

enum {
	MAX_TICKS = 1000,
	MIN_TICK_NS = 100 * NS_PER_US,
};

// Writes the nodes depth first, one varint each. Its two low bits say whether
// the node has a child and a next sibling. The rest identifies the node's site,
// as an index among the callees seen so far for its parent's site, which is
// small and compresses well. An index one past the last means a new callee,
// whose site number is then added to the second column.
uint32_t *payload_add_tree(struct buffer *columns, const struct call_tree *tree)
{
	struct buffer shape = { 0 }, new_sites = { 0 };
	AUTO(index_map_deinit) struct index_map callee_indexes = { 0 };
	AUTO_FREE uint32_t *callee_counts =
		XCNEWVEC(uint32_t, tree->sites.count);
	uint32_t *places = XCNEWVEC(uint32_t, tree->nodes.count);
	uint32_t place = 0;
	for (struct tree_walk walk = { 0 }; tree_walk_next(tree, &walk);) {
		if (walk.leaving)
			continue;
		const struct call_node *node = &tree->nodes.items[walk.node];
		uint32_t caller = tree->nodes.items[node->parent].site;
		uint64_t callee = index_map_intern(
			&callee_indexes, (uint64_t)caller << 32 | node->site,
			callee_counts[caller]);
		if (callee == callee_counts[caller]) {
			callee_counts[caller]++;
			buffer_varint(&new_sites, node->site);
		}
		buffer_varint(&shape,
			      callee << 2 |
				      (node->first_child != INDEX_NONE) << 1 |
				      (node->next_sibling != INDEX_NONE));
		places[walk.node] = ++place;
	}
	payload_add(columns, &shape);
	payload_add(columns, &new_sites);
	return places;
}

// The summed costs of one stack in one lane during one tick. A lane is a row of
// the timeline. Each thread has one, and each input has one more for the costs
// that have no thread or no time.
struct cost_cell {
	// The node's depth-first position in the high 32 bits, and lane *
	// tick_count + tick in the low ones.
	uint64_t key;
	size_t first_value;
};

struct grid {
	const struct export_data *data;
	uint32_t *places;
	uint64_t end_ns, tick_ns, tick_count;
	struct index_map cell_indexes;
	VECTOR(struct cost_cell) cells;
	VECTOR(uint64_t) values;
};

static void find_end(void *context, const struct event *event)
{
	struct grid *grid = context;
	if (event->time_ns != TIME_NONE)
		grid->end_ns = MAX(grid->end_ns, event->time_ns);
}

// A tick is 1, 2 or 5 times a power of ten. The ends of a range that is
// selected in the page are then round numbers, which can be given to
// -time_select.
static uint64_t choose_tick_ns(uint64_t end_ns)
{
	static const unsigned steps[] = { 1, 2, 5 };
	for (uint64_t decade = MIN_TICK_NS;; decade *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
			if (end_ns / (decade * steps[i]) < MAX_TICKS)
				return decade * steps[i];
}

static void add_event(void *context, const struct event *event)
{
	struct grid *grid = context;
	const struct export_data *data = grid->data;
	const struct profile *profile = data->profile;
	bool is_placed =
		event->thread != INDEX_NONE && event->time_ns != TIME_NONE;
	uint64_t lane = is_placed
				? event->thread
				: profile->threads.count +
					  profile->runs.items[event->run].input;
	uint64_t tick = is_placed ? event->time_ns / grid->tick_ns : 0;
	uint64_t place = grid->places[data->tree->node_of_stack[event->stack]];
	uint64_t key = place << 32 | (lane * grid->tick_count + tick);

	size_t index =
		index_map_intern(&grid->cell_indexes, key, grid->cells.count);
	if (index == grid->cells.count) {
		vector_push(&grid->cells,
			    (struct cost_cell){ key, grid->values.count });
		for (size_t i = 0; i < data->metrics.count; i++)
			vector_push(&grid->values, 0);
	}
	uint64_t *values =
		grid->values.items + grid->cells.items[index].first_value;
	vector_for_each(metric, &data->metrics)
		*values++ += event->amounts[(*metric)->slot].value;
}

static int compare_cells(const void *first, const void *second)
{
	const struct cost_cell *a = first, *b = second;
	return COMPARE(a->key, b->key);
}

// Most cells hold one of a few combinations of values, such as one sample's CPU
// time. So each distinct row of values is stored once, and cells refer to it.
struct palette {
	struct index_map by_hash;
	VECTOR(const uint64_t *) rows;
	struct buffer column;
};

// Returns the index of an equal row plus 1. If there is none, stores the row
// and returns 0.
static uint32_t palette_code(struct palette *palette, const uint64_t *row,
			     size_t width)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < width; i++)
		hash = (hash + row[i]) * 0x9e3779b97f4a7c15;
	// If a different row has the same hash, try the next hash value.
	for (;; hash++) {
		uint32_t index = index_map_intern(&palette->by_hash, hash,
						  palette->rows.count);
		if (index >= palette->rows.count)
			break;
		if (!memcmp(palette->rows.items[index], row,
			    width * sizeof(*row)))
			return index + 1;
	}
	vector_push(&palette->rows, row);
	for (size_t i = 0; i < width; i++)
		buffer_varint(&palette->column, row[i]);
	return 0;
}

// Writes the sorted cells as four columns: the step from the previous cell's
// node; the lane and tick, as a difference if the node is the same; the palette
// code; and the palette's rows.
static void add_cells(struct buffer *columns, const struct grid *grid)
{
	struct buffer steps = { 0 }, positions = { 0 }, codes = { 0 };
	struct palette palette = { 0 };
	uint64_t previous = 0;
	vector_for_each(cell, &grid->cells) {
		uint64_t step = (cell->key >> 32) - (previous >> 32);
		buffer_varint(&steps, step);
		buffer_varint(&positions, step ? (uint32_t)cell->key
					       : cell->key - previous);
		buffer_varint(&codes, palette_code(&palette,
						   grid->values.items +
							   cell->first_value,
						   grid->data->metrics.count));
		previous = cell->key;
	}
	payload_add(columns, &steps);
	payload_add(columns, &positions);
	payload_add(columns, &codes);
	payload_add(columns, &palette.column);
	index_map_deinit(&palette.by_hash);
	vector_deinit(&palette.rows);
}

static json_t *describe_lanes(struct export_data *data)
{
	const struct profile *profile = data->profile;
	json_t *lanes = json_array();
	vector_for_each(thread, &profile->threads) {
		const struct process *process =
			&profile->processes.items[thread->process];
		json_array_append_new(
			lanes,
			json_pack("{ss si si}", "name",
				  export_data_thread_name(data, thread), "tid",
				  thread->tid, "input",
				  profile->runs.items[process->run].input));
	}
	for (size_t input = 0; input < profile->inputs.count; input++)
		json_array_append_new(lanes,
				      json_pack("{si sb}", "input", (int)input,
						"untimed", true));
	return lanes;
}

void payload_add_costs(struct buffer *columns, json_t *head,
		       struct export_data *data)
{
	AUTO_FREE uint32_t *places = payload_add_tree(columns, data->tree);
	struct grid grid = { .data = data,
			     .places = places,
			     .end_ns = export_data_duration_ns(data) };
	query_each_event(data->query, find_end, &grid);
	grid.tick_ns = choose_tick_ns(grid.end_ns);
	grid.tick_count = grid.end_ns / grid.tick_ns + 1;
	AUTO(time_cuts_deinit) struct time_cuts ticks = { 0 };
	vector_push(&ticks.steps, grid.tick_ns);
	query_each_piece(data->query, &ticks, add_event, &grid);
	index_map_deinit(&grid.cell_indexes);
	vector_sort(&grid.cells, compare_cells);
	add_cells(columns, &grid);
	vector_deinit(&grid.cells);
	vector_deinit(&grid.values);

	json_object_set_new(head, "lanes", describe_lanes(data));
	json_object_set_new(head, "tickNs", json_real((double)grid.tick_ns));
	json_object_set_new(head, "tickCount",
			    json_integer((json_int_t)grid.tick_count));
}

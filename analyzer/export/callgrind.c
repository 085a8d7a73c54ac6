// Callgrind's format, which KCachegrind reads, with costs by source line.
#include <ctype.h>
#include <inttypes.h>

#include "analyzer/export/export.h"
#include "analyzer/export/export_data.h"
#include "analyzer/query/tree_walk.h"
#include "common/base/string_table.h"

// A line's own cost, or that of its calls to one function.
struct cost_line {
	uint32_t function, site;
	uint32_t callee; // INDEX_NONE for its own.
	uint32_t first_amount;
};

struct callgrind {
	struct export_data data;
	FILE *out;
	VECTOR(struct cost_line) lines;
	VECTOR(struct amount) amounts;
	struct index_map line_indexes;
	struct string_table objects, files, functions;
};

static void callgrind_deinit(struct callgrind *callgrind)
{
	export_data_deinit(&callgrind->data);
	vector_deinit(&callgrind->lines);
	vector_deinit(&callgrind->amounts);
	index_map_deinit(&callgrind->line_indexes);
	string_table_deinit(&callgrind->objects);
	string_table_deinit(&callgrind->files);
	string_table_deinit(&callgrind->functions);
}

static void add_cost(struct callgrind *callgrind, uint32_t site,
		     uint32_t callee, const struct amount *amounts)
{
	size_t slots = callgrind->data.tree->slot_count;
	uint32_t index = index_map_intern(&callgrind->line_indexes,
					  (uint64_t)site << 32 | callee,
					  callgrind->lines.count);
	if (index == callgrind->lines.count) {
		vector_push(&callgrind->lines,
			    (struct cost_line){
				    callgrind->data.function_of_site[site],
				    site, callee, callgrind->amounts.count });
		for (size_t i = 0; i < slots; i++)
			vector_push(&callgrind->amounts, (struct amount){ 0 });
	}
	amounts_add(callgrind->amounts.items + index * slots, amounts, slots);
}

// Programs that read this format add up the calls to a function to get its
// inclusive cost. A recursive stack would be counted once for each level, so
// only its outermost call to each function is recorded.
static void add_costs(struct callgrind *callgrind)
{
	const struct export_data *data = &callgrind->data;
	const struct call_tree *tree = data->tree;
	AUTO_FREE uint32_t *times_on_path =
		XCNEWVEC(uint32_t, data->functions.count);
	for (struct tree_walk walk = { 0 }; tree_walk_next(tree, &walk);) {
		const struct call_node *node = &tree->nodes.items[walk.node];
		uint32_t function = data->function_of_site[node->site];
		if (walk.leaving)
			times_on_path[function]--;
		else if (!times_on_path[function]++)
			add_cost(callgrind,
				 tree->nodes.items[node->parent].site, function,
				 node_total(tree, walk.node));
	}
	for (uint32_t site = 1; site < tree->sites.count; site++)
		add_cost(callgrind, site, INDEX_NONE,
			 site_exclusive(tree, site));
}

static int compare_lines(const void *first, const void *second)
{
	const struct cost_line *a = first, *b = second;
	return COMPARE(a->function, b->function) ?: COMPARE(a->site, b->site)
		       ?: COMPARE(a->callee, b->callee);
}

// Writes "key=(N) name" the first time that a name is used, and "key=(N)" after
// that. This is the format's name compression.
static void put_name(FILE *out, const char *key, struct string_table *names,
		     const char *name)
{
	size_t known = names->strings.count;
	uint32_t number = string_table_intern(names, name);
	fprintf(out, "%s=(%u)%s%s\n", key, number + 1,
		number == known ? " " : "", number == known ? name : "");
}

static void put_function(struct callgrind *callgrind, uint32_t number,
			 bool is_callee)
{
	struct export_data *data = &callgrind->data;
	const struct named_function *named = &data->functions.items[number];
	const struct object *object = named->function->object;
	put_name(callgrind->out, is_callee ? "cob" : "ob", &callgrind->objects,
		 object ? export_data_text(data, object_path(object)) : "???");
	put_name(callgrind->out, is_callee ? "cfi" : "fl", &callgrind->files,
		 named->file ?: "???");
	put_name(callgrind->out, is_callee ? "cfn" : "fn",
		 &callgrind->functions, named->name);
}

static void put_amounts(const struct callgrind *callgrind,
			const struct amount *amounts)
{
	vector_for_each(metric, &callgrind->data.metrics)
		fprintf(callgrind->out, " %" PRIu64,
			amounts[(*metric)->slot].value);
	putc('\n', callgrind->out);
}

static void put_lines(struct callgrind *callgrind)
{
	struct export_data *data = &callgrind->data;
	FILE *out = callgrind->out;
	uint32_t function = INDEX_NONE;
	const char *file = "";
	vector_for_each(line, &callgrind->lines) {
		if (line->function != function) {
			function = line->function;
			putc('\n', out);
			put_function(callgrind, function, false);
			file = data->functions.items[function].file ?: "???";
		}
		const struct site *site = &data->tree->sites.items[line->site];
		const char *own_file =
			export_data_text(data, site->file) ?: file;
		if (strcmp(own_file, file) != 0) {
			file = own_file;
			put_name(out, "fi", &callgrind->files, file);
		}
		if (line->callee != INDEX_NONE) {
			put_function(callgrind, line->callee, true);
			fprintf(out, "calls=1 %u\n",
				data->functions.items[line->callee]
					.function->line);
		}
		fprintf(out, "%u", site->line);
		put_amounts(callgrind,
			    callgrind->amounts.items + line->first_amount);
	}
}

// The format allows only one word as an event's name, and has no field for a
// unit. So other characters become "_", and a time gets the suffix "_ns".
static void put_event_name(FILE *out, const struct metric *metric)
{
	for (const char *at = metric->name; *at; at++)
		putc(isalnum((unsigned char)*at) ? *at : '_', out);
	if (metric->unit == UNIT_NS)
		fputs("_ns", out);
}

static void put_header(struct callgrind *callgrind)
{
	struct export_data *data = &callgrind->data;
	FILE *out = callgrind->out;
	fprintf(out,
		"# callgrind format\nversion: 1\ncreator: erprof\ncmd: %s\n"
		"desc: Note: Calls were not counted; each is given as 1.\n",
		data->command);
	vector_for_each(note, &data->notes)
		fprintf(out, "desc: Note: %s\n", *note);
	vector_for_each(metric, &data->metrics) {
		fputs("event: ", out);
		put_event_name(out, *metric);
		fprintf(out, " : %s\n",
			export_data_text(data, (*metric)->title));
	}
	fputs("positions: line\nevents:", out);
	vector_for_each(metric, &data->metrics) {
		putc(' ', out);
		put_event_name(out, *metric);
	}
	fputs("\nsummary:", out);
	put_amounts(callgrind, node_total(data->tree, 0));
}

struct error *export_callgrind(struct analysis *analysis, FILE *out)
{
	AUTO(callgrind_deinit) struct callgrind callgrind = { .out = out };
	struct error *err =
		export_data_init(&callgrind.data, analysis, PER_LINE);
	if (err)
		return err;
	add_costs(&callgrind);
	vector_sort(&callgrind.lines, compare_lines);
	put_header(&callgrind);
	put_lines(&callgrind);
	return NULL;
}

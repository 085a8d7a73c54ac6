// Reports that list whole call stacks, each with its heap, lock or I/O figures.
// They differ only in the figures, which the table at the end of this file
// gives.
#include <inttypes.h>

#include "analyzer/views/cost_table.h"
#include "analyzer/views/naming.h"
#include "analyzer/views/trace/commands.h"
#include "analyzer/views/trace/traced_report.h"

enum {
	MAX_LINES = 4,
	FIGURES_PER_LINE = 3
};

struct figure {
	const char *label, *metric;
	bool sorts; // Stacks are in the order of the sum of these.
};

struct stacks_view {
	const char *name;
	// If there is a noun, a stack's heading is one line, as in "Leak #1,
	// Instances = 1, ...". If it is NULL, the heading is "Stack #1",
	// followed by each of `lines` that is not all zeros.
	const char *noun;
	const char *equals, *separator;
	struct figure lines[MAX_LINES][FIGURES_PER_LINE];
};

struct stack_list {
	const struct stacks_view *kind;
	const struct metric *metrics[MAX_LINES][FIGURES_PER_LINE]; // Or NULL.
	struct report report;
	struct labeller labeller;
};

#define for_each_figure(line, place)                        \
	for (size_t line = 0; (line) < MAX_LINES; (line)++) \
		for (size_t place = 0; (place) < FIGURES_PER_LINE; (place)++)

static bool line_is_zero(const struct stack_list *list, size_t line,
			 const struct amount *amounts)
{
	for (size_t place = 0; place < FIGURES_PER_LINE; place++) {
		const struct metric *metric = list->metrics[line][place];
		if (metric && amounts[metric->slot].value)
			return false;
	}
	return true;
}

// Formats one line of figures, as in "Instances = 1, Bytes Leaked = 100", with
// `prefix` before each label.
static const char *describe(struct stack_list *list, size_t line,
			    const struct amount *amounts, const char *prefix)
{
	const char *text = "";
	for (size_t place = 0; place < FIGURES_PER_LINE; place++) {
		const struct metric *metric = list->metrics[line][place];
		if (!metric)
			continue;
		uint64_t value = amounts[metric->slot].value;
		const char *number =
			metric->unit == UNIT_NS
				? report_format(&list->report, "%.6f (secs.)",
						(double)value / NS_PER_S)
				: report_format(&list->report, "%" PRIu64,
						value);
		text = report_format(&list->report, "%s%s%s%s%s%s", text,
				     *text ? list->kind->separator : "", prefix,
				     list->kind->lines[line][place].label,
				     list->kind->equals, number);
	}
	return text;
}

static void add_heading(struct stack_list *list, size_t number,
			const struct amount *amounts)
{
	struct report *report = &list->report;
	if (list->kind->noun) {
		report_add_line(report, "%s #%zu, %s", list->kind->noun, number,
				describe(list, 0, amounts, ""));
		return;
	}
	if (number)
		report_add_line(report, "Stack #%zu", number);
	else
		report_add_line(report, "<Total>");
	for (size_t line = 0; line < MAX_LINES; line++)
		if (!line_is_zero(list, line, amounts))
			report_add_line(report, "%s",
					describe(list, line, amounts, ""));
}

static void add_frames(struct stack_list *list, uint32_t node)
{
	const struct call_node *nodes = list->labeller.tree->nodes.items;
	for (; node; node = nodes[node].parent)
		report_add_line(&list->report, "  %s",
				site_label(&list->labeller, nodes[node].site));
}

static const char *name_at(const struct labeller *labeller, uint32_t node)
{
	const struct call_tree *tree = labeller->tree;
	return analysis_function_name(
		labeller->analysis,
		tree->sites.items[tree->nodes.items[node].site].function);
}

// Returns the stack as "root;...;leaf", as in a folded export. The tree is
// walked from the leaf, so the string is filled in from its end.
static const char *fold(struct stack_list *list, uint32_t leaf)
{
	const struct call_node *nodes = list->labeller.tree->nodes.items;
	size_t size = 0;
	for (uint32_t node = leaf; node; node = nodes[node].parent)
		size += strlen(name_at(&list->labeller, node)) + 1;
	char *text = xmalloc(size), *at = text + size;
	vector_push(&list->report.strings, text);
	for (uint32_t node = leaf; node; node = nodes[node].parent) {
		const char *name = name_at(&list->labeller, node);
		*--at = node == leaf ? '\0' : ';';
		at -= strlen(name);
		memcpy(at, name, strlen(name)); // NOLINT: the end is set above.
	}
	return text;
}

static void add_columns(struct stack_list *list)
{
	struct report *report = &list->report;
	static const char *const keys[] = { "name", "file", "line", "stack" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		report_add_column(
			report,
			(struct column){ keys[i], .audience = FOR_PROGRAMS });
	for_each_figure(line, place)
		if (list->metrics[line][place])
			report_add_column(
				report,
				(struct column){
					report_format(report, "e.%s",
						      list->metrics[line][place]
							      ->name),
					.audience = FOR_PROGRAMS });
}

static void add_row(struct stack_list *list, uint32_t node,
		    const struct amount *amounts)
{
	const struct call_tree *tree = list->labeller.tree;
	const struct site *site =
		&tree->sites.items[tree->nodes.items[node].site];
	struct cell *cell = report_add_row(
		&list->report, (struct row){ .audience = FOR_PROGRAMS });
	*cell++ = cell_text(name_at(&list->labeller, node));
	*cell++ = cell_text(site->file);
	*cell++ = site->line ? cell_count(site->line) : cell_null();
	*cell++ = cell_text(node ? fold(list, node) : NULL);
	for_each_figure(line, place)
		if (list->metrics[line][place])
			*cell++ = metric_cell(list->metrics[line][place],
					      amounts, NULL);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	return a->value != b->value ? COMPARE(b->value, a->value)
				    : COMPARE(a->index, b->index);
}

static struct ranking rank_stacks(const struct stack_list *list)
{
	const struct call_tree *tree = list->labeller.tree;
	struct ranking ranking = { 0 };
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		const struct amount *amounts = node_self(tree, node);
		struct rank rank = { .index = node };
		bool has_any = false;
		for_each_figure(line, place) {
			const struct metric *metric =
				list->metrics[line][place];
			double value =
				metric ? metric_value(metric, amounts) : 0;
			has_any |= value > 0;
			if (list->kind->lines[line][place].sorts)
				rank.value += value;
		}
		if (has_any)
			vector_push(&ranking, rank);
	}
	vector_sort(&ranking, compare_ranks);
	return ranking;
}

static void stack_list_deinit(struct stack_list *list)
{
	labeller_deinit(&list->labeller);
	report_deinit(&list->report);
}

static struct error *print_stacks(struct analysis *analysis,
				  const struct stacks_view *kind)
{
	const struct metric *first;
	struct error *err = analysis_need_metric(
		analysis, kind->lines[0][0].metric, &first);
	if (err)
		return err;
	const struct call_tree *tree = query_tree(analysis->query, PER_LINE);
	AUTO(stack_list_deinit)
	struct stack_list list = { kind, .report.name = kind->name };
	labeller_init(&list.labeller, analysis, tree, PER_LINE, &list.report);
	for_each_figure(line, place)
		if (kind->lines[line][place].metric)
			list.metrics[line][place] = profile_find_metric(
				analysis->profile,
				kind->lines[line][place].metric);
	add_columns(&list);

	AUTO(ranking_deinit) struct ranking ranking = rank_stacks(&list);
	if (kind->noun)
		report_add_line(
			&list.report, "Summary Results: Distinct %ss = %zu, %s",
			kind->noun, ranking.count,
			describe(&list, 0, node_total(tree, 0), "Total "));
	else
		add_heading(&list, 0, node_total(tree, 0));
	add_row(&list, 0, node_total(tree, 0));
	for (size_t i = 0;
	     i < analysis_limit(analysis, !kind->noun, ranking.count); i++) {
		uint32_t node = ranking.items[i].index;
		if (printer_includes(&analysis->output.printer, FOR_PROGRAMS)) {
			add_row(&list, node, node_self(tree, node));
			continue;
		}
		report_add_empty_line(&list.report);
		add_heading(&list, i + 1, node_self(tree, node));
		add_frames(&list, node);
	}
	return analysis_print(analysis, &list.report);
}

#define STACKS_COMMAND(name, noun, equals, separator, ...)              \
	struct error *command_##name(struct analysis *analysis,         \
				     UNUSED char **args)                \
	{                                                               \
		static const struct stacks_view kind = {                \
			#name, noun, equals, separator, { __VA_ARGS__ } \
		};                                                      \
		return print_stacks(analysis, &kind);                   \
	}

// clang-format off
#define SHOWN(label, metric) { label, metric, false }
#define SORTED(label, metric) { label, metric, true }
#define ALLOCATED { SHOWN("Instances", "heapalloccnt"), SORTED("Bytes Allocated", "heapallocbytes") }
#define TRANSFERS(Kind, kind) { \
	SORTED(Kind " Time", "io" kind "time"), \
	SHOWN(Kind " Bytes", "io" kind "bytes"), \
	SHOWN(Kind " Count", "io" kind "cnt") }
#define CALLS(Kind, kind) { SORTED(Kind " Time", "io" kind "time"), SHOWN(Kind " Count", "io" kind "cnt") }

STACKS_COMMAND(allocs, "Allocation", " = ", ", ", ALLOCATED)
STACKS_COMMAND(leaks, "Leak", " = ", ", ",
	{ SHOWN("Instances", "heapleakcnt"), SORTED("Bytes Leaked", "heapleakbytes") })
STACKS_COMMAND(heappeak, "Stack", " = ", ", ", { SORTED("Bytes at Peak", "heappeakbytes") })
STACKS_COMMAND(heap, NULL, " = ", "  ", ALLOCATED,
	{ SHOWN("Instances", "heapleakcnt"), SHOWN("Bytes Leaked", "heapleakbytes") },
	{ SHOWN("Bytes at Peak", "heappeakbytes") },
	{ SHOWN("Short-lived Allocations", "heaptempcnt") })
STACKS_COMMAND(lockwaits, "Wait", " = ", ", ",
	{ SHOWN("Instances", "syncn"), SORTED("Wait Time", "sync") })
STACKS_COMMAND(lockholders, "Holder", " = ", ", ", { SORTED("Wait Time Caused", "synccaused") })
STACKS_COMMAND(iocallstack, NULL, "=", "  ",
	TRANSFERS("Write", "write"), TRANSFERS("Read", "read"),
	CALLS("Other I/O", "other"), CALLS("I/O Error", "error"))
// clang-format on

#include "analyzer/views/cost_table.h"

#include <assert.h>
#include <inttypes.h>

#include "analyzer/object/object.h"
#include "analyzer/views/metric_list.h"

// Maps the aspect that the user chose to one that this kind of table has. For
// example, a table of threads has only exclusive values.
static enum aspect aspect_in(enum table_kind kind, enum aspect aspect)
{
	if (aspect >= ASPECT_NAME)
		return aspect;
	if (kind == TABLE_ATTRIBUTED || kind == TABLE_PANELS)
		return ASPECT_ATTRIBUTED;
	if (kind == TABLE_EXCLUSIVE || aspect == ASPECT_ATTRIBUTED)
		return ASPECT_EXCLUSIVE;
	return aspect;
}

// Adds a column, unless it is hidden. Two choices that aspect_in() has made the
// same share one column.
static void add_choice(struct cost_table *table, struct metric_choice choice)
{
	if (!choice.shows_value && !choice.shows_percent)
		return;
	vector_for_each(other, &table->choices) {
		if (other->aspect == choice.aspect &&
		    other->metric == choice.metric) {
			other->shows_value |= choice.shows_value;
			other->shows_percent |= choice.shows_percent;
			return;
		}
	}
	vector_push(&table->choices, choice);
}

// Adds the time spent waiting for a CPU and the time spent blocked. A table of
// threads or processes shows them by default, to explain the elapsed time that
// was not CPU time.
static void add_waits(struct cost_table *table)
{
	static const char *const names[] = { "runnable", "blocked" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct metric *metric =
			profile_find_metric(table->analysis->profile, names[i]);
		if (metric)
			add_choice(table, (struct metric_choice){
						  ASPECT_EXCLUSIVE, metric,
						  true, false });
	}
}

static void choose_columns(struct cost_table *table, enum table_kind kind)
{
	const struct analysis *analysis = table->analysis;
	bool for_programs =
		printer_includes(&analysis->output.printer, FOR_PROGRAMS);
	struct metric_choices list =
		analysis_metrics(analysis, kind == TABLE_RECORDS);
	vector_for_each(chosen, &list) {
		struct metric_choice choice = *chosen;
		bool is_of_code = choice.aspect > ASPECT_NAME;
		if (is_of_code && kind == TABLE_EXCLUSIVE)
			continue;
		if (choice.aspect == ASPECT_NAME && kind == TABLE_EXCLUSIVE &&
		    !analysis->settings.chosen_metrics.count)
			add_waits(table);
		if (kind == TABLE_PANELS && for_programs)
			add_choice(table, choice);
		choice.aspect = aspect_in(kind, choice.aspect);
		add_choice(table, choice);
	}
	vector_deinit(&list);
	if (kind == TABLE_RECORDS)
		for (enum aspect aspect = ASPECT_SIZE; aspect <= ASPECT_ADDRESS;
		     aspect++)
			add_choice(table, (struct metric_choice){
						  aspect, NULL, true, false });
}

// Shortens a metric's title for a narrow column: "Total CPU Time" becomes
// "Total CPU".
static const char *brief_title(struct report *report,
			       const struct metric *metric)
{
	const char *title = metric->title;
	const char *ending = strstr(title, " CPU Time");
	if (ending)
		return report_format(report, "%.*s CPU", (int)(ending - title),
				     title);
	// A counter's title is its name and a word such as "Events". If the
	// name is long, drop that word. Otherwise the heading would be wrapped
	// with the name beside "Excl.", which makes the column wider.
	size_t length = strlen(metric->name);
	bool is_long = length > strlen("cycles");
	return is_long && strncmp(title, metric->name, length) == 0
		       ? metric->name
		       : title;
}

struct column metric_column(struct cost_table *table,
			    struct metric_choice choice)
{
	struct report *report = &table->report;
	const struct metric *metric = choice.metric;
	assert(metric && choice.aspect < ASPECT_NAME);
	char letter = "eia"[choice.aspect];
	struct column column = {
		.key = report_format(report, "%c.%s", letter, metric->name),
		.heading = metric->title,
		.brief_heading = brief_title(report, metric),
		.flavor = aspect_flavor(choice.aspect),
		.unit = metric_column_unit(metric),
		.hides_value = !choice.shows_value,
		.shows_percent = choice.shows_percent,
		.figure = metric->formula ? FIGURE_FORMULA : FIGURE_COST,
	};
	if (choice.shows_percent &&
	    table->analysis->settings.chosen_metrics.count)
		column.percent_key =
			report_format(report, "%c%%%s", letter, metric->name);
	return column;
}

static struct column column_of(struct cost_table *table,
			       struct metric_choice choice)
{
	switch (choice.aspect) {
	case ASPECT_NAME:
		return (struct column){ .heading = "Name",
					.audience = FOR_PEOPLE,
					.is_name = true };
	case ASPECT_SIZE:
		return (struct column){ .key = "size", .heading = "Size" };
	case ASPECT_ADDRESS:
		return (struct column){ .key = "address",
					.heading = "PC Address",
					.brief_heading = "PC Addr." };
	default:
		return metric_column(table, choice);
	}
}

void cost_table_init(struct cost_table *table, const struct analysis *analysis,
		     const char *report_name, enum table_kind kind)
{
	*table = (struct cost_table){ .report.name = report_name,
				      .report.needs_samples = true,
				      .analysis = analysis,
				      .sort = analysis_sort(analysis) };
	table->sort.aspect = aspect_in(kind, table->sort.aspect);
	if (kind == TABLE_RECORDS)
		table->report.layout = LAYOUT_RECORDS;
	choose_columns(table, kind);
	report_add_column(
		&table->report,
		(struct column){ .key = "name", .audience = FOR_PROGRAMS });
	vector_for_each(choice, &table->choices) {
		struct column column = column_of(table, *choice);
		column.is_sort_key = choice->aspect == table->sort.aspect &&
				     choice->metric == table->sort.metric;
		report_add_column(&table->report, column);
	}
}

void cost_table_deinit(struct cost_table *table)
{
	report_deinit(&table->report);
	vector_deinit(&table->choices);
}

void cost_table_add_title(struct cost_table *table, const char *subject)
{
	AUTO_FREE char *title = metric_choice_title(table->sort);
	report_add_line(&table->report, "%s sorted by metric: %s", subject,
			title);
}

struct cell metric_cell(const struct metric *metric,
			const struct amount *amounts,
			const struct amount *whole)
{
	if (metric->formula) {
		double value = metric_value(metric, amounts);
		struct cell cell = cell_real(
			metric->unit == UNIT_NS ? value / NS_PER_S : value);
		cell.flagged = cell.kind == CELL_REAL && metric->flags &&
			       metric->flags(metric, value);
		return cell;
	}
	uint64_t value = amounts[metric->slot].value;
	struct cell cell = metric->unit == UNIT_NS ? cell_seconds(value)
						   : cell_count(value);
	cell.has_percent = whole != NULL;
	if (whole && whole[metric->slot].value)
		cell.percent =
			100 * (double)value / (double)whole[metric->slot].value;
	return cell;
}

static const struct amount *amounts_of(const struct costs *costs,
				       enum aspect aspect)
{
	return aspect == ASPECT_EXCLUSIVE   ? costs->exclusive
	       : aspect == ASPECT_INCLUSIVE ? costs->inclusive
					    : costs->attributed;
}

static struct cell cell_of(struct cost_table *table,
			   struct metric_choice choice,
			   const struct costs *costs)
{
	const struct function *function = costs->function;
	bool is_code = function && function->object;
	if (choice.metric) {
		const struct amount *amounts = amounts_of(costs, choice.aspect);
		if (amounts &&
		    !analysis_has_measured(table->analysis, choice.metric))
			return cell_null();
		if (amounts)
			return metric_cell(choice.metric, amounts,
					   costs->whole);
	} else if (choice.aspect == ASPECT_NAME) {
		return cell_text(costs->label ? costs->label : costs->name);
	} else if (choice.aspect == ASPECT_SIZE) {
		return is_code && !costs->is_part && function->size
			       ? cell_count(function->size)
			       : cell_null();
	} else {
		if (!is_code || !costs->elf_addr)
			return cell_null();
		return cell_text(report_format(
			&table->report, "%zu:0x%08" PRIx64,
			object_index(function->object) + 1, costs->elf_addr));
	}
	return (struct cell){ .kind = CELL_BLANK };
}

struct cell *cost_table_add_row(struct cost_table *table, struct row row,
				const struct costs *costs)
{
	struct cell *cells = report_add_row(&table->report, row);
	cells[0] = cell_text(costs->name);
	for (size_t i = 0; i < table->choices.count; i++)
		cells[1 + i] = cell_of(table, table->choices.items[i], costs);
	return cells;
}

// Rows with equal exclusive values are ordered by their inclusive ones, and the
// other way round. Addresses are negated, so that the lowest comes first.
struct rank cost_table_rank(const struct cost_table *table,
			    const struct costs *costs, uint32_t index)
{
	struct rank rank = { .name = costs->name, .index = index };
	const struct metric *metric = table->sort.metric;
	if (metric) {
		const struct amount *amounts =
			amounts_of(costs, table->sort.aspect);
		const struct amount *others = amounts == costs->exclusive
						      ? costs->inclusive
						      : costs->exclusive;
		rank.value = amounts ? metric_value(metric, amounts) : NAN;
		if (others && !metric->formula)
			rank.tie_value = metric_value(metric, others);
	} else if (table->sort.aspect == ASPECT_SIZE && costs->function &&
		   !costs->is_part) {
		rank.value = (double)costs->function->size;
	} else if (table->sort.aspect == ASPECT_ADDRESS) {
		rank.value = -(double)costs->elf_addr;
	}
	return rank;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct rank *a = left, *b = right;
	const bool *is_reversed = context;
	// A row without a value comes last, even when the order is reversed.
	int order = COMPARE(!!isnan(a->value), !!isnan(b->value));
	if (order)
		return order;
	order = COMPARE(b->value, a->value);
	if (!order)
		order = COMPARE(b->tie_value, a->tie_value);
	if (!order)
		order = strverscmp(a->name, b->name);
	if (!order)
		order = COMPARE(a->index, b->index);
	return *is_reversed ? -order : order;
}

void cost_table_sort(const struct cost_table *table, struct ranking *ranking)
{
	bool is_reversed = table->analysis->settings.sort_is_reversed;
	if (ranking->count > 1)
		qsort_r(ranking->items, ranking->count, sizeof(struct rank),
			compare_ranks, &is_reversed);
}

void ranking_deinit(struct ranking *ranking)
{
	vector_deinit(ranking);
}

#include "analyzer/views/compare/compare_table.h"

#include "analyzer/views/metric_list.h"

enum {
	SHOWN_PATH_FRAMES = 6
};

static const char *const fixed_keys[COMPARE_FIXED_COLUMNS] = {
	"name", "object", "function", "file", "line", "base", "base_error",
};

static const char *const side_keys[] = {
	"value", "value_error", "delta", "ratio", "noise", "significant",
};

static const char *side_name(const struct compare_table *table, size_t side)
{
	return table->comparison->query->profile->inputs.items[side];
}

// Whether this is the column whose changes are tested for significance. Only
// the sort metric's are.
static bool is_judged(const struct compare_table *table,
		      struct metric_choice choice)
{
	return choice.metric == table->comparison->options.metric &&
	       choice.aspect == table->costs.sort.aspect;
}

static void add_metric_columns(struct compare_table *table,
			       struct metric_choice choice)
{
	for (size_t side = 0; side < table->comparison->side_count; side++) {
		struct column column = metric_column(&table->costs, choice);
		column.is_sort_key = is_judged(table, choice);
		report_add_column(&table->costs.report,
				  compared_column(column, table->mode, side,
						  side_name(table, side)));
	}
}

static void add_columns(struct compare_table *table)
{
	struct report *report = &table->costs.report;
	size_t sides = table->comparison->side_count;
	// Discard the columns that cost_table_init() made for a single input.
	report->columns.count = 0;
	for (size_t i = 0; i < COMPARE_FIXED_COLUMNS; i++)
		report_add_column(report,
				  (struct column){ .key = fixed_keys[i],
						   .audience = FOR_PROGRAMS });
	for (size_t side = 1; side < sides; side++)
		for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++)
			report_add_column(
				report,
				(struct column){
					.key = compared_key(report,
							    side_keys[i], side),
					.audience = FOR_PROGRAMS });

	vector_for_each(choice, &table->costs.choices)
		if (choice->metric)
			add_metric_columns(table, *choice);
	struct column column = {
		.audience = FOR_PEOPLE,
		.unit = metric_column_unit(table->comparison->options.metric),
	};
	// The error and noise columns are shown only for two inputs. With more,
	// they would leave no room on the line for names.
	for (size_t i = 0; sides == 2 && i < 2; i++) {
		column.heading = i ? "Noise" : "Error";
		report_add_column(report, column);
	}
	report_add_column(report, (struct column){ .heading = "Name",
						   .audience = FOR_PEOPLE,
						   .is_name = true });
}

struct error *compare_table_init(struct compare_table *table,
				 const struct analysis *analysis,
				 const char *report_name, enum table_kind kind,
				 enum granularity granularity)
{
	cost_table_init(&table->costs, analysis, report_name, kind);
	const struct metric *metric = table->costs.sort.metric;
	struct comparison_options options = {
		.granularity = granularity,
		.metric = metric ? metric : analysis_weight_metric(analysis),
		.with_calls = kind == TABLE_ATTRIBUTED,
		.noise = settings_noise(&analysis->settings),
	};
	struct error *err =
		comparison_create(analysis->query, options, &table->comparison);
	if (err)
		return err;
	table->mode = analysis->settings.compare ? analysis->settings.compare
						 : COMPARE_DELTA;
	labeller_init(&table->labeller, analysis, table->comparison->tree,
		      granularity, &table->costs.report);
	add_columns(table);
	return NULL;
}

void compare_table_deinit(struct compare_table *table)
{
	labeller_deinit(&table->labeller);
	comparison_destroy(table->comparison);
	cost_table_deinit(&table->costs);
}

static enum quantity quantity_of(struct compared subject, enum aspect aspect)
{
	if (subject.call != INDEX_NONE)
		return QUANTITY_CALL;
	return aspect == ASPECT_INCLUSIVE ? QUANTITY_INCLUSIVE
					  : QUANTITY_EXCLUSIVE;
}

static size_t index_of(struct compared subject)
{
	return subject.call != INDEX_NONE ? subject.call : subject.site;
}

struct verdict compare_table_judge(const struct compare_table *table,
				   struct compared subject, size_t side)
{
	return comparison_judge(table->comparison,
				quantity_of(subject, table->costs.sort.aspect),
				index_of(subject), side);
}

static struct cell value_cell(const struct metric *metric, double value)
{
	if (metric->unit == UNIT_NS)
		return cell_real(value / NS_PER_S);
	if (metric->formula || !(fabs(value) < 0x1p63))
		return cell_real(value);
	return cell_integer(llround(value));
}

// Fills in the cells for `side_keys`, and returns the cell after them.
static struct cell *add_verdict(const struct metric *metric,
				struct verdict verdict, struct cell *cell)
{
	*cell++ = value_cell(metric, verdict.value);
	*cell++ = value_cell(metric, verdict.value_error);
	*cell++ = value_cell(metric, verdict.delta);
	*cell++ = cell_real(verdict.value / verdict.base);
	*cell++ = value_cell(metric, verdict.threshold);
	*cell++ = isnan(verdict.threshold) ? cell_null()
					   : cell_boolean(verdict.significant);
	return cell;
}

// Fills in one metric's cell for each input, and returns the cell after them.
static struct cell *add_values(const struct compare_table *table,
			       struct metric_choice choice,
			       struct compared subject, struct cell *cell)
{
	double base = NAN;
	for (size_t side = 0; side < table->comparison->side_count; side++) {
		double value =
			comparison_value(table->comparison, choice.metric,
					 quantity_of(subject, choice.aspect),
					 index_of(subject), side);
		if (!side)
			base = value;
		if (side)
			value = compared_value(table->mode, base, value);
		*cell = side && table->mode == COMPARE_RATIO
				? cell_real(value)
				: value_cell(choice.metric, value);
		cell++->flagged =
			side && is_judged(table, choice) &&
			compare_table_judge(table, subject, side).significant;
	}
	return cell;
}

static void add_place(struct compare_table *table, uint32_t index,
		      struct cell *cells)
{
	const struct site *site = &table->comparison->tree->sites.items[index];
	const struct function *function = site->function;
	const char *name =
		analysis_function_name(table->costs.analysis, function);
	bool has_line = table->labeller.granularity == PER_LINE;
	cells[COMPARE_COLUMN_NAME] = cell_text(
		has_line ? site_label(&table->labeller, index) : name);
	if (function->object)
		cells[COMPARE_COLUMN_OBJECT] =
			cell_text(object_name(function->object));
	if (has_line || function->file)
		cells[COMPARE_COLUMN_FILE] =
			cell_text(has_line ? site->file : function->file);
	if (has_line) {
		cells[COMPARE_COLUMN_FUNCTION] = cell_text(name);
		cells[COMPARE_COLUMN_LINE] =
			site->line ? cell_integer(site->line) : cell_null();
	}
}

struct cell *compare_table_add_row(struct compare_table *table, struct row row,
				   struct compared subject, const char *label)
{
	if (!label) {
		label = site_label(&table->labeller, subject.site);
		row.brief_name =
			site_brief_label(&table->labeller, subject.site);
	}
	struct cell *cells = report_add_row(&table->costs.report, row);
	add_place(table, subject.site, cells);

	const struct metric *metric = table->comparison->options.metric;
	size_t sides = table->comparison->side_count;
	struct verdict first = compare_table_judge(table, subject, 1);
	cells[COMPARE_COLUMN_BASE] = value_cell(metric, first.base);
	cells[COMPARE_COLUMN_BASE_ERROR] = value_cell(metric, first.base_error);
	struct cell *cell = cells + COMPARE_FIXED_COLUMNS;
	for (size_t side = 1; side < sides; side++)
		cell = add_verdict(metric,
				   compare_table_judge(table, subject, side),
				   cell);

	vector_for_each(choice, &table->costs.choices)
		if (choice->metric)
			cell = add_values(table, *choice, subject, cell);
	if (sides == 2) {
		*cell++ = value_cell(
			metric, hypot(first.base_error, first.value_error));
		*cell++ = value_cell(metric, first.threshold);
	}
	*cell = cell_text(label);
	return cells;
}

void compare_table_add_text(struct compare_table *table, const char *label)
{
	struct report *report = &table->costs.report;
	struct cell *cells =
		report_add_row(report, (struct row){ .audience = FOR_PEOPLE });
	cells[report->columns.count - 1] = cell_text(label);
}

struct rank compare_table_rank(const struct compare_table *table,
			       struct compared subject, uint32_t index)
{
	const struct function *function =
		table->comparison->tree->sites.items[subject.site].function;
	struct rank rank = {
		.name = analysis_function_name(table->costs.analysis, function),
		.index = index,
	};
	if (!table->costs.sort.metric)
		return rank;
	rank.value = NAN;
	for (size_t side = 1; side < table->comparison->side_count; side++) {
		struct verdict verdict =
			compare_table_judge(table, subject, side);
		rank.value = fmax(rank.value, fabs(verdict.delta));
		rank.tie_value = fmax(rank.tie_value, verdict.base);
	}
	return rank;
}

struct ranking compare_table_rank_sites(const struct compare_table *table)
{
	struct ranking ranking = { 0 };
	for (uint32_t site = 1; site < table->comparison->tree->sites.count;
	     site++)
		vector_push(&ranking,
			    compare_table_rank(
				    table,
				    (struct compared){ site, INDEX_NONE },
				    site));
	cost_table_sort(&table->costs, &ranking);
	return ranking;
}

// Joins the names of a path's frames. Each run of hidden frames becomes one
// "...".
static const char *path_text(struct compare_table *table,
			     const struct hot_path *path, const char *separator,
			     enum name_style style)
{
	const struct site *sites = table->comparison->tree->sites.items;
	AUTO_FREE char *text = xstrdup("");
	vector_for_each(frame, path) {
		bool is_first = frame == path->items;
		if (frame->is_hidden && !is_first && frame[-1].is_hidden)
			continue;
		const char *name = sites[frame->site].function->names[style];
		text = reconcat(text, text, is_first ? "" : separator,
				frame->is_hidden ? "..." : name, NULL);
	}
	return report_format(&table->costs.report, "%s", text);
}

// If an input's total changed significantly, names the call path that accounts
// for most of the change.
static void add_explanation(struct compare_table *table, size_t side,
			    bool is_significant)
{
	struct report *report = &table->costs.report;
	const struct analysis *analysis = table->costs.analysis;
	struct hot_path path = { 0 };
	if (is_significant)
		path = comparison_explain(table->comparison, side);
	const char *whole =
		path_text(table, &path, ";", analysis->settings.name_style);
	report_add_field(report, compared_key(report, "path", side),
			 cell_text(path.count ? whole : NULL));
	hot_path_abridge(&path, SHOWN_PATH_FRAMES);
	if (path.count)
		report_add_line(report, "Most of that is under: %s",
				path_text(table, &path, " > ",
					  analysis_prose_style(analysis)));
	vector_deinit(&path);
}

static void add_summary(struct compare_table *table, size_t side)
{
	struct report *report = &table->costs.report;
	const struct comparison *comparison = table->comparison;
	struct verdict total =
		comparison_judge(comparison, QUANTITY_EXCLUSIVE, 0, side);
	const char *unlike_ending = comparison->unlike_endings[side];
	if (unlike_ending) {
		report_add_line(
			report,
			"%s against %s: no change is judged, because %s.",
			side_name(table, side), side_name(table, 0),
			unlike_ending);
		report_add_field(report,
				 compared_key(report, "unlike_ending", side),
				 cell_text(unlike_ending));
	}
	if (!isnan(total.threshold) && total.base > 0)
		report_add_line(report, "%s against %s: %+.1f%% in all, %s.",
				side_name(table, side), side_name(table, 0),
				100 * total.delta / total.base,
				total.significant ? "a significant change"
						  : "within the noise");
	if (comparison->options.granularity == PER_FUNCTION)
		add_explanation(table, side, total.significant);
}

void compare_table_add_heading(struct compare_table *table, const char *subject)
{
	struct report *report = &table->costs.report;
	const struct comparison *comparison = table->comparison;
	cost_table_add_title(&table->costs, subject);
	report_add_field(report, "metric",
			 cell_text(comparison->options.metric->name));
	for (size_t side = 0; side < comparison->side_count; side++)
		if (comparison->trial_counts[side] > 1)
			report_add_line(report, "%s is the mean of %zu runs.",
					side_name(table, side),
					comparison->trial_counts[side]);
	for (size_t side = 1; side < comparison->side_count; side++)
		add_summary(table, side);
	if (!comparison->options.metric->formula)
		report_add_line(report, "'!' marks a change beyond sampling "
					"error and run-to-run noise.");
}

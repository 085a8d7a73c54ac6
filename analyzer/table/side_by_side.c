#include "analyzer/table/side_by_side.h"

#include <assert.h>
#include <inttypes.h>

#include "common/base/activity.h"
#include "common/base/string_table.h"

struct column compared_column(struct column column, enum compare_mode mode,
			      size_t input, const char *name)
{
	column.audience = FOR_PEOPLE;
	column.group = name;
	column.hides_value = column.shows_percent = false;
	column.is_sort_key &= input == 1;
	if (input && mode == COMPARE_DELTA) {
		column.unit = "delta";
		column.is_signed = true;
	} else if (input && mode == COMPARE_RATIO) {
		column.unit = "ratio";
		column.prefix = "x ";
	}
	return column;
}

const char *compared_key(struct report *report, const char *key, size_t input)
{
	return input < 2 ? key
			 : report_format(report, "%s_%zu", key, input + 1);
}

// One cell of a metric column, over the runs of one input.
struct tally {
	double sum;
	uint32_t count; // Of the runs that had a number there.
	bool has_null;
};

// The merged rows form a forest. Its roots are the rows that stay in their
// order, such as <Total> and the captions of lists. Every other row is sorted
// among the children of its parent.
struct branch {
	uint32_t parent, first_child, next_sibling; // Or INDEX_NONE.
	double change, base; // In the columns that decide the order.
};

struct side_by_side {
	char *const *names;
	size_t input_count;
	size_t *run_counts; // By input.

	// The columns of the reports, and each distinct row as it first came.
	struct report rows;
	struct string_table keys; // A row's index is that of its key.
	VECTOR(struct branch) branches; // By row.
	VECTOR(struct tally) tallies; // By row, column and input.

	struct side_by_side_options options;
	size_t sort_column; // SIZE_MAX if no metric column is sorted by.
	struct report result;
};

struct side_by_side *side_by_side_create(char *const *names, size_t count)
{
	struct side_by_side *merge = XCNEW(struct side_by_side);
	merge->names = names;
	merge->input_count = count;
	merge->run_counts = XCNEWVEC(size_t, count);
	merge->sort_column = SIZE_MAX;
	return merge;
}

void side_by_side_destroy(struct side_by_side *merge)
{
	if (!merge)
		return;
	free(merge->run_counts);
	report_deinit(&merge->rows);
	string_table_deinit(&merge->keys);
	vector_deinit(&merge->branches);
	vector_deinit(&merge->tallies);
	report_deinit(&merge->result);
	free(merge);
}

static const char *keep(struct side_by_side *merge, const char *text)
{
	return text ? report_format(&merge->rows, "%s", text) : NULL;
}

static void copy_frame(struct side_by_side *merge, const struct report *report)
{
	merge->result = (struct report){
		.name = keep(merge, report->name),
		.layout = report->layout,
		.keeps_long_names = report->keeps_long_names,
		.lists = report->lists,
	};
	vector_for_each(line, &report->lines)
		report_add_line(&merge->result, "%s", *line);
	vector_for_each(original, &report->columns) {
		struct column column = *original;
		column.key = keep(merge, column.key);
		column.percent_key = keep(merge, column.percent_key);
		column.heading = keep(merge, column.heading);
		column.brief_heading = keep(merge, column.brief_heading);
		column.flavor = keep(merge, column.flavor);
		column.unit = keep(merge, column.unit);
		size_t index = report_add_column(&merge->rows, column);
		if (column.figure && column.is_sort_key)
			merge->sort_column = index;
	}
}

static struct tally *tally_at(const struct side_by_side *merge, size_t row,
			      size_t column, size_t input)
{
	size_t cell = row * merge->rows.columns.count + column;
	return &merge->tallies.items[cell * merge->input_count + input];
}

static void copy_row(struct side_by_side *merge, struct row row,
		     const struct cell *cells, uint32_t parent)
{
	row.caption = keep(merge, row.caption);
	row.brief_name = keep(merge, row.brief_name);
	struct cell *copies = report_add_row(&merge->rows, row);
	for (size_t i = 0; i < merge->rows.columns.count; i++) {
		copies[i] = cells[i];
		if (cells[i].kind == CELL_TEXT)
			copies[i].text = keep(merge, cells[i].text);
		for (size_t input = 0; input < merge->input_count; input++)
			vector_push(&merge->tallies, (struct tally){ 0 });
	}
	vector_push(
		&merge->branches,
		(struct branch){ .parent = parent, .first_child = INDEX_NONE });
}

// Returns the index of the merged row, which is added if it is new. A root is
// known by its `root_number` alone.
static uint32_t match_row(struct side_by_side *merge,
			  const struct report *report, size_t index,
			  uint32_t parent, size_t root_number)
{
	const struct row *row = &report->rows.items[index];
	const struct cell *cells = report_cells(report, index);
	bool is_named = !row->identity && cells[0].kind == CELL_TEXT;
	char *key = parent == INDEX_NONE
			    ? xasprintf("root %zu", root_number)
			    : xasprintf("%" PRIu32 " %s %" PRIu32 " %s", parent,
					row->list ?: "", row->identity,
					is_named ? cells[0].text : "");
	uint32_t merged = string_table_intern(&merge->keys, key);
	if (merged < merge->rows.rows.count) {
		free(key);
		return merged;
	}
	vector_push(&merge->rows.strings, key);
	copy_row(merge, *row, cells, parent);
	return merged;
}

static void add_figures(struct side_by_side *merge, uint32_t row, size_t input,
			const struct cell *cells)
{
	for (size_t i = 0; i < merge->rows.columns.count; i++) {
		struct tally *tally = tally_at(merge, row, i, input);
		tally->has_null |= cells[i].kind == CELL_NULL;
		if (cells[i].kind != CELL_INTEGER && cells[i].kind != CELL_REAL)
			continue;
		tally->count++;
		tally->sum += cells[i].kind == CELL_REAL
				      ? cells[i].real
				      : (double)cells[i].integer;
		// A column shows whole numbers if its cells do. A null cell
		// does not tell, so it gives way to the first number.
		struct cell *first =
			&merge->rows.cells
				 .items[row * merge->rows.columns.count + i];
		if (first->kind == CELL_NULL &&
		    merge->rows.columns.items[i].figure)
			*first = cells[i];
	}
}

static bool is_root(const struct report *report, size_t index)
{
	const struct row *row = &report->rows.items[index];
	return !index || row->kind != ROW_CELLS ||
	       (report->lists && !row->list);
}

void side_by_side_add(struct side_by_side *merge, size_t input,
		      const struct report *report)
{
	if (!merge->rows.columns.count)
		copy_frame(merge, report);
	assert(report->columns.count == merge->rows.columns.count);
	merge->run_counts[input]++;

	// The merged rows on the way from the latest root to the latest row.
	VECTOR(uint32_t) path = { 0 };
	size_t roots = 0;
	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		path.count = is_root(report, i)
				     ? 0
				     : MAX(report->rows.items[i].depth, 1);
		roots += !path.count;
		uint32_t parent =
			path.count ? path.items[path.count - 1] : INDEX_NONE;
		uint32_t row = match_row(merge, report, i, parent, roots);
		vector_push(&path, row);
		add_figures(merge, row, input, report_cells(report, i));
	}
	vector_deinit(&path);
}

// The mean over an input's runs; NAN if it was not measured. A run that lacks
// the row spent nothing there, provided that its first row has a total.
static double mean_at(const struct side_by_side *merge, size_t row,
		      size_t column, size_t input)
{
	const struct tally *tally = tally_at(merge, row, column, input);
	if (merge->rows.columns.items[column].figure == FIGURE_FORMULA)
		return tally->count ? tally->sum / tally->count : NAN;
	if (tally->has_null || tally_at(merge, 0, column, input)->has_null)
		return NAN;
	return tally->sum / (double)merge->run_counts[input];
}

static int compare_branches(const void *left, const void *right, void *context)
{
	const struct side_by_side *merge = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct branch *a = &merge->branches.items[i];
	const struct branch *b = &merge->branches.items[j];
	int order = COMPARE(b->change, a->change) ?: COMPARE(b->base, a->base);
	if (a->parent == INDEX_NONE || b->parent == INDEX_NONE)
		order = COMPARE(b->parent, a->parent);
	else if (merge->options.is_reversed)
		order = -order;
	return order ?: COMPARE(i, j);
}

// Whether a column decides the order of the rows. Where the report has no sort
// column, as in a table of files, its times together do.
static bool decides_order(const struct report *report, size_t index)
{
	bool has_sort_key = false;
	vector_for_each(column, &report->columns)
		has_sort_key |= column->is_sort_key;
	const struct column *column = &report->columns.items[index];
	return column->figure &&
	       (has_sort_key ? column->is_sort_key : column->unit != NULL);
}

static void add_changes(struct side_by_side *merge, size_t column)
{
	for (size_t row = 0; row < merge->branches.count; row++) {
		double base = mean_at(merge, row, column, 0), change = 0;
		// fmax() ignores a value that was not measured.
		for (size_t input = 1; input < merge->input_count; input++)
			change = fmax(change,
				      fabs(mean_at(merge, row, column, input) -
					   base));
		merge->branches.items[row].base += fmax(base, 0);
		merge->branches.items[row].change += change;
	}
}

// Links each row's children in their order, and returns the first root.
static uint32_t link_branches(struct side_by_side *merge)
{
	struct branch *branches = merge->branches.items;
	size_t count = merge->branches.count;
	AUTO_FREE uint32_t *order = XNEWVEC(uint32_t, count);
	for (uint32_t row = 0; row < count; row++)
		order[row] = row;
	for (size_t i = 0; i < merge->rows.columns.count; i++)
		if (decides_order(&merge->rows, i))
			add_changes(merge, i);
	qsort_r(order, count, sizeof(*order), compare_branches, merge);
	uint32_t first_root = INDEX_NONE;
	for (size_t i = count; i-- > 0;) {
		struct branch *branch = &branches[order[i]];
		uint32_t *first =
			branch->parent == INDEX_NONE
				? &first_root
				: &branches[branch->parent].first_child;
		branch->next_sibling = *first;
		*first = order[i];
	}
	return first_root;
}

static void add_key(struct report *report, const char *key)
{
	report_add_column(report, (struct column){ .key = key,
						   .audience = FOR_PROGRAMS });
}

// For each input, a metric gets one column for people and one for programs. The
// sort metric also gets the keys that every comparison has.
static void add_metric_columns(struct side_by_side *merge, size_t index)
{
	struct report *result = &merge->result;
	struct column column = merge->rows.columns.items[index];
	for (size_t input = 0; input < merge->input_count; input++) {
		report_add_column(result,
				  compared_column(column, merge->options.mode,
						  input, merge->names[input]));
		add_key(result,
			report_format(result, "%s_%zu", column.key, input + 1));
	}
	if (index != merge->sort_column)
		return;
	report_add_field(result, "metric",
			 cell_text(strchr(column.key, '.') + 1));
	add_key(result, "base");
	for (size_t input = 1; input < merge->input_count; input++) {
		add_key(result, compared_key(result, "value", input));
		add_key(result, compared_key(result, "delta", input));
		add_key(result, compared_key(result, "ratio", input));
	}
}

// A cell with `value`, of the same kind as `model`.
static struct cell cell_like(struct cell model, double value)
{
	if (model.kind == CELL_BLANK)
		return model;
	return model.kind == CELL_INTEGER && fabs(value) < 0x1p63
		       ? cell_integer(llround(value))
		       : cell_real(value);
}

// Fills in the cells of add_metric_columns(), and returns the cell after them.
static struct cell *add_metric_cells(const struct side_by_side *merge,
				     size_t row, size_t column,
				     struct cell *cell)
{
	enum compare_mode mode = merge->options.mode;
	struct cell model = report_cells(&merge->rows, row)[column];
	struct cell real = model.kind == CELL_BLANK ? model : cell_real(0);
	double base = mean_at(merge, row, column, 0);
	for (size_t input = 0; input < merge->input_count; input++) {
		double value = mean_at(merge, row, column, input);
		*cell++ =
			input ? cell_like(mode == COMPARE_RATIO ? real : model,
					  compared_value(mode, base, value))
			      : cell_like(model, value);
		*cell++ = cell_like(model, value);
	}
	if (column != merge->sort_column)
		return cell;
	*cell++ = cell_like(model, base);
	for (size_t input = 1; input < merge->input_count; input++) {
		double value = mean_at(merge, row, column, input);
		*cell++ = cell_like(model, value);
		*cell++ = cell_like(model, value - base);
		*cell++ = cell_like(real, value / base);
	}
	return cell;
}

static void add_result_row(struct side_by_side *merge, size_t index)
{
	struct row row = merge->rows.rows.items[index];
	row.has_next_sibling =
		merge->branches.items[index].next_sibling != INDEX_NONE;
	struct cell *cell = report_add_row(&merge->result, row);
	for (size_t i = 0; i < merge->rows.columns.count; i++) {
		if (merge->rows.columns.items[i].figure)
			cell = add_metric_cells(merge, index, i, cell);
		else
			*cell++ = report_cells(&merge->rows, index)[i];
	}
}

// The row after `row` in depth-first order, or INDEX_NONE.
static uint32_t next_row(const struct branch *branches, uint32_t row)
{
	if (branches[row].first_child != INDEX_NONE)
		return branches[row].first_child;
	while (branches[row].next_sibling == INDEX_NONE &&
	       branches[row].parent != INDEX_NONE)
		row = branches[row].parent;
	return branches[row].next_sibling;
}

struct report *side_by_side_finish(struct side_by_side *merge,
				   struct side_by_side_options options)
{
	struct report *result = &merge->result;
	merge->options = options;
	for (size_t input = 0; input < merge->input_count; input++) {
		report_add_field(result,
				 report_format(result, "input_%zu", input + 1),
				 cell_text(merge->names[input]));
		if (merge->run_counts[input] > 1)
			report_add_line(result, "%s is the mean of %zu runs.",
					merge->names[input],
					merge->run_counts[input]);
	}
	for (size_t i = 0; i < merge->rows.columns.count; i++) {
		if (merge->rows.columns.items[i].figure)
			add_metric_columns(merge, i);
		else
			report_add_column(result, merge->rows.columns.items[i]);
	}
	size_t limit =
		options.limit && !result->lists ? options.limit : SIZE_MAX;
	for (uint32_t row = link_branches(merge);
	     row != INDEX_NONE && result->rows.count < limit &&
	     !activity_must_stop();
	     row = next_row(merge->branches.items, row))
		add_result_row(merge, row);
	return result;
}

// Prints a report as text. The layout is gprofng's, because people's scripts
// read it by character position.
#include "analyzer/table/print.h"

#include "common/base/activity.h"
#include "common/base/text.h"

enum {
	HEADING_LINES = 3,
	PERCENT_WIDTH = 6, // "100.00"
	LEAST_NAME_WIDTH = 24,
	// A row deeper than this shows its depth as a number. If its
	// indentation were drawn, the output for a deep recursion would grow
	// with the square of the depth.
	MAX_DRAWN_DEPTH = 256,
};

// A column of the report, with the widths and heading lines worked out for it.
struct text_column {
	const struct column *column;
	size_t index;
	bool is_text, has_flags;
	size_t value_width, percent_width, width;
	char *group, *heading[HEADING_LINES];
};

struct page {
	const struct printer *printer;
	const struct report *report;
	VECTOR(struct text_column) columns;
	size_t gap; // Between columns.
	// Where on the line the next character goes.
	size_t position;
	// How much of the line has been written. The blanks between here and
	// `position` are written only if text follows, so that no line ends in
	// blanks.
	size_t written;
	// For each level of a tree, whether its current row has a later
	// sibling, which is drawn as a "|" in the rows between the two.
	bool continues[MAX_DRAWN_DEPTH];
};

static void put_bytes(struct page *page, const char *text, size_t size)
{
	for (size_t i = 0, length; i < size; i += length) {
		size_t width = text_character_width(text + i, &length);
		if (text[i] == ' ') {
			page->position++;
			continue;
		}
		for (; page->written < page->position; page->written++)
			putc_unlocked(' ', page->printer->out);
		for (size_t j = i; j < i + length; j++)
			putc_unlocked(text[j], page->printer->out);
		page->position += width;
		page->written = page->position;
	}
}

static void put(struct page *page, const char *text)
{
	put_bytes(page, text, strlen(text));
}

static void put_right(struct page *page, const char *text, size_t width)
{
	page->position += width - MIN(width, text_width(text));
	put(page, text);
}

static void put_repeated(struct page *page, char character, size_t count)
{
	while (count--)
		put_bytes(page, &character, 1);
}

static void end_line(struct page *page)
{
	putc_unlocked('\n', page->printer->out);
	page->position = page->written = 0;
}

static bool has_cells(const struct page *page, const struct row *row)
{
	return row->kind == ROW_CELLS &&
	       printer_includes(page->printer, row->audience);
}

static size_t content_width(const struct text_column *col)
{
	bool both = col->value_width && col->percent_width;
	return col->value_width + col->has_flags + both + col->percent_width;
}

// Finds the width that the column's values and percentages need. A name column
// that ends the line needs no width, so its cells are not measured.
static void measure_cells(const struct page *page, struct text_column *col,
			  bool is_last)
{
	const struct report *report = page->report;
	const struct column *column = col->column;
	col->is_text = column->is_name;
	if (column->shows_percent)
		col->percent_width = PERCENT_WIDTH;
	if (column->unit && !column->hides_value)
		col->value_width = strlen(column->unit);
	if (column->is_name && is_last && report->layout != LAYOUT_LIST)
		return;

	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		const struct cell *cell = &report_cells(report, i)[col->index];
		if (!has_cells(page, &report->rows.items[i]))
			continue;
		col->is_text |= cell->kind == CELL_TEXT;
		col->has_flags |= cell->flagged;
		if (!column->hides_value) {
			AUTO_FREE char *text = format_value(column, cell, true);
			size_t width = text_width(text);
			col->value_width = MAX(col->value_width, width);
		}
		if (cell->has_percent && fabs(cell->percent) >= 10 &&
		    column->shows_percent) {
			AUTO_FREE char *text = format_percent(cell, true);
			size_t width = strlen(text);
			col->percent_width = MAX(col->percent_width, width);
		}
	}
}

// Breaks the heading into at most `lines` lines of the column's width. Returns
// false if it does not fit.
static bool wrap_heading(struct text_column *col, const char *words,
			 size_t lines)
{
	for (size_t i = 0; i < lines; i++) {
		size_t length = strlen(words);
		if (length > col->width) {
			const char *end = memrchr(words, ' ', col->width + 1);
			if (!end)
				return false;
			length = end - words;
		}
		free(col->heading[i]);
		col->heading[i] = xstrndup(words, length);
		words += length + (words[length] == ' ');
	}
	return !*words;
}

// Widens the column until its heading fits. If the column shows percentages,
// the last line of the heading is kept for the unit and the "%".
static void lay_out_heading(struct text_column *col)
{
	const struct column *column = col->column;
	const char *unit = column->unit ? column->unit : "";
	bool unit_is_a_word = *unit && !column->shows_percent;
	AUTO_FREE char *raw = xasprintf(
		"%.4s%s%s%s%s", column->flavor ? column->flavor : "",
		column->flavor ? ". " : "",
		column->brief_heading ? column->brief_heading : column->heading,
		unit_is_a_word ? " " : "", unit_is_a_word ? unit : "");
	AUTO_FREE char *words = text_printable(raw);
	size_t last = HEADING_LINES - 1;
	while (!wrap_heading(col, words, last + !column->shows_percent))
		col->width++;
	if (column->shows_percent)
		col->heading[last] = xasprintf(
			"%*s%*s", (int)col->value_width,
			column->hides_value ? "" : unit,
			(int)(content_width(col) - col->value_width), "%");
}

static void add_column(struct page *page, size_t index, bool is_last)
{
	const struct column *column = &page->report->columns.items[index];
	struct text_column col = { .column = column, .index = index };
	if (page->report->layout != LAYOUT_RECORDS)
		measure_cells(page, &col, is_last);
	col.group = text_printable(column->group ? column->group : "");
	col.width = MAX(content_width(&col), text_width(col.group));
	if (page->report->layout == LAYOUT_TABLE ||
	    page->report->layout == LAYOUT_TREE) {
		lay_out_heading(&col);
	} else {
		AUTO_FREE char *raw = xasprintf(
			"%s%s%s", column->flavor ? column->flavor : "",
			column->flavor ? " " : "", column->heading);
		col.heading[0] = text_printable(raw);
		col.width = MAX(col.width, text_width(col.heading[0]));
		if (!col.is_text && !column->shows_percent)
			col.value_width = col.width - col.has_flags;
	}
	vector_push(&page->columns, col);
}

static void add_columns(struct page *page)
{
	const struct column *columns = page->report->columns.items;
	size_t end = page->report->columns.count;
	while (end &&
	       !printer_includes(page->printer, columns[end - 1].audience))
		end--;
	for (size_t i = 0; i < end; i++)
		if (printer_includes(page->printer, columns[i].audience))
			add_column(page, i, i + 1 == end);
}

// A name is preceded by one character for the "*" that marks a function among
// its callers and callees.
static bool has_star_room(const struct page *page,
			  const struct text_column *col)
{
	return col->column->is_name && page->report->layout != LAYOUT_LIST;
}

// Moves to `start`, where this column begins, and returns where the next column
// begins.
static size_t enter_column(struct page *page, const struct text_column *col,
			   size_t start)
{
	page->position = MAX(page->position, start);
	return start + has_star_room(page, col) + col->width + page->gap;
}

static size_t margin(const struct page *page)
{
	return page->report->has_margin ? strlen("## ") : 0;
}

// Prints one line of the headings, unless it is empty. Line -1 is the one above
// them, which names each column's input in a comparison.
static void print_heading_line(struct page *page, int line)
{
	size_t start = margin(page);
	vector_for_each(col, &page->columns) {
		start = enter_column(page, col, start);
		page->position += has_star_room(page, col);
		const char *text = line < 0 ? col->group : col->heading[line];
		put(page, text ? text : "");
	}
	if (page->written)
		end_line(page);
	page->position = 0;
}

static void print_headings(struct page *page)
{
	for (int line = -1; line < HEADING_LINES; line++)
		print_heading_line(page, line);
	if (page->report->layout != LAYOUT_LIST)
		return;
	size_t width = page->printer->width ? page->printer->width : SIZE_MAX;
	vector_for_each(col, &page->columns) {
		size_t room = width - MIN(width, page->position);
		put_repeated(page, '=', MIN(col->width, room));
		page->position += page->gap;
	}
	end_line(page);
}

// How many characters a name may take from here to the end of the line. On a
// narrow terminal the line is allowed to overflow, so that some of the name
// shows.
static size_t room_left(const struct page *page)
{
	size_t width = page->printer->width;
	if (!width || page->report->keeps_long_names)
		return SIZE_MAX;
	return MAX(width - MIN(width, page->position), LEAST_NAME_WIDTH);
}

// Draws the indentation and the "+-" in front of a name in a tree.
static void put_branches(struct page *page, const struct row *row)
{
	size_t most = MIN((room_left(page) - LEAST_NAME_WIDTH) / 3,
			  MAX_DRAWN_DEPTH - 1);
	size_t drawn = MIN(row->depth, most);
	for (size_t level = 0; level < drawn; level++)
		put(page, page->continues[level] ? "|  " : "  ");
	put(page, "+-");
	if (drawn < row->depth) {
		char depth[sizeof("[4294967295] ")];
		snprintf(depth, sizeof(depth), "[%u] ", row->depth);
		put(page, depth);
	} else {
		page->continues[drawn] = row->has_next_sibling;
	}
}

// Skips as many characters as fit in `columns` cells of a terminal.
static const char *skip_columns(const char *text, size_t columns)
{
	for (size_t length; *text; text += length) {
		size_t width = text_character_width(text, &length);
		if (width > columns)
			break;
		columns -= width;
	}
	return text;
}

// Writes a name in the room that is left. If it is too long, `brief` (optional)
// is used instead. If that is too long as well, its middle becomes "...",
// because the two ends of a name tell the most.
static void put_fitted(struct page *page, const char *text, const char *brief)
{
	size_t room = room_left(page);
	AUTO_FREE char *shown = text_printable(text);
	if (brief && text_width(shown) > room) {
		free(shown);
		shown = text_printable(brief);
	}
	size_t width = text_width(shown);
	if (width <= room) {
		put(page, shown);
		return;
	}
	size_t kept = room - strlen("..."), head = kept / 3;
	put_bytes(page, shown, skip_columns(shown, head) - shown);
	put(page, "...");
	const char *tail = skip_columns(shown, width - (kept - head));
	// A wide character that straddles the cut is left out too.
	if (text_width(tail) > kept - head)
		tail = skip_columns(tail, 2);
	put(page, tail);
}

static void put_cell(struct page *page, const struct text_column *col,
		     const struct cell *cell)
{
	if (!col->column->hides_value) {
		AUTO_FREE char *value = format_value(col->column, cell, true);
		size_t end = page->position + col->value_width;
		put_right(page, value, col->is_text ? 0 : col->value_width);
		page->position = end;
		if (col->has_flags)
			put(page, cell->flagged ? "!" : " ");
		page->position += col->value_width && col->percent_width;
	}
	if (col->percent_width) {
		AUTO_FREE char *percent = format_percent(cell, true);
		put_right(page, percent, col->percent_width);
	}
}

static void print_cells(struct page *page, const struct row *row,
			const struct cell *cells)
{
	if (row->hot && margin(page))
		put(page, "##");
	size_t start = margin(page);
	vector_for_each(col, &page->columns) {
		const struct cell *cell = &cells[col->index];
		bool is_last =
			col == &page->columns.items[page->columns.count - 1];
		start = enter_column(page, col, start);
		if (has_star_room(page, col))
			put(page, row->starred ? "*" : " ");
		if (col->column->is_name && page->report->layout == LAYOUT_TREE)
			put_branches(page, row);
		if (is_last && cell->kind == CELL_TEXT)
			put_fitted(page, cell->text, row->brief_name);
		else
			put_cell(page, col, cell);
	}
	end_line(page);
}

static void print_rule(struct page *page, const struct row *row)
{
	size_t length = margin(page);
	for (size_t i = 0; i + 1 < page->columns.count; i++)
		length += page->columns.items[i].width + page->gap;
	put_repeated(page, '=', MAX(length, 3));
	page->position++;
	put_fitted(page, row->caption, NULL);
	end_line(page);
}

// Prints a row as its name, followed by a "heading: value" line for each cell.
static void print_record(struct page *page, const struct row *row,
			 const struct cell *cells)
{
	size_t label_width = 0, number_width = 0;
	vector_for_each(col, &page->columns) {
		const struct cell *cell = &cells[col->index];
		AUTO_FREE char *value = format_value(col->column, cell, true);
		if (col->column->is_name) {
			put_fitted(page, cell->text, row->brief_name);
			end_line(page);
		} else {
			label_width = MAX(label_width, col->width);
		}
		if (cell->kind != CELL_TEXT)
			number_width = MAX(number_width, strlen(value));
	}
	vector_for_each(col, &page->columns) {
		const struct cell *cell = &cells[col->index];
		if (col->column->is_name || cell->kind == CELL_BLANK)
			continue;
		AUTO_FREE char *value = format_value(col->column, cell, true);
		putc_unlocked('\t', page->printer->out);
		put_right(page, col->heading[0], label_width);
		put(page, ": ");
		put_right(page, value,
			  cell->kind == CELL_TEXT ? 0 : number_width);
		put(page, cell->flagged ? "!" : "");
		if (cell->has_percent) {
			AUTO_FREE char *percent = format_percent(cell, true);
			put(page, " (");
			put_right(page, percent, PERCENT_WIDTH);
			put(page, "%)");
		}
		end_line(page);
	}
	end_line(page);
}

static void print_rows(struct page *page)
{
	const struct report *report = page->report;
	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		const struct row *row = &report->rows.items[i];
		if (!printer_includes(page->printer, row->audience))
			continue;
		if (row->kind == ROW_GAP)
			end_line(page);
		else if (row->kind == ROW_RULE)
			print_rule(page, row);
		else if (report->layout == LAYOUT_RECORDS)
			print_record(page, row, report_cells(report, i));
		else
			print_cells(page, row, report_cells(report, i));
	}
}

void print_text(const struct printer *printer, const struct report *report)
{
	struct page page = { .printer = printer,
			     .report = report,
			     .gap = report->layout == LAYOUT_LIST ? 1 : 2 };
	if (printer->label) {
		AUTO_FREE char *label = format_label(printer->label);
		print_paragraph(printer->out, "==== ", label, 0);
	}
	vector_for_each(line, &report->lines)
		print_paragraph(printer->out, "", *line, printer->width);
	add_columns(&page);
	if (page.columns.count && report->lines.count)
		end_line(&page);
	if (page.columns.count && report->layout != LAYOUT_RECORDS)
		print_headings(&page);
	if (page.columns.count)
		print_rows(&page);
	if (!page.columns.count || report->layout != LAYOUT_RECORDS)
		end_line(&page);

	vector_for_each(col, &page.columns) {
		free(col->group);
		for (size_t i = 0; i < HEADING_LINES; i++)
			free(col->heading[i]);
	}
	vector_deinit(&page.columns);
}

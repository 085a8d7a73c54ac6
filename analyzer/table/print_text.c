// Text in gprofng's layout, which people's scripts read by column.
#include "analyzer/table/print.h"

#include "common/base/activity.h"
#include "common/base/text.h"

enum {
	HEADING_LINES = 3,
	PERCENT_WIDTH = 6, // "100.00"
	LEAST_NAME_WIDTH = 24,
	// Deeper rows give their depth as a number, or else a deep recursion
	// would take space by the square of its depth.
	MAX_DRAWN_DEPTH = 256,
};

// A column as it is printed.
struct lane {
	const struct column *column;
	size_t index;
	bool is_text, has_flags;
	size_t value_width, percent_width, width;
	char *group, *heading[HEADING_LINES];
};

struct page {
	const struct printer *printer;
	const struct report *report;
	VECTOR(struct lane) lanes;
	size_t gap; // Between lanes.
	size_t column; // Where the next character of the line goes.
	size_t written; // Blanks up to `column` wait until something follows.
	bool continues[MAX_DRAWN_DEPTH]; // Whether a level has more to come.
};

static void put_bytes(struct page *page, const char *text, size_t size)
{
	for (size_t i = 0, length; i < size; i += length) {
		size_t width = text_character_width(text + i, &length);
		if (text[i] == ' ') {
			page->column++;
			continue;
		}
		for (; page->written < page->column; page->written++)
			putc_unlocked(' ', page->printer->out);
		for (size_t j = i; j < i + length; j++)
			putc_unlocked(text[j], page->printer->out);
		page->column += width;
		page->written = page->column;
	}
}

static void put(struct page *page, const char *text)
{
	put_bytes(page, text, strlen(text));
}

static void put_right(struct page *page, const char *text, size_t width)
{
	page->column += width - MIN(width, text_width(text));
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
	page->column = page->written = 0;
}

static bool has_cells(const struct page *page, const struct row *row)
{
	return row->kind == ROW_CELLS &&
	       printer_includes(page->printer, row->audience);
}

static size_t content_width(const struct lane *lane)
{
	bool both = lane->value_width && lane->percent_width;
	return lane->value_width + lane->has_flags + both + lane->percent_width;
}

static void measure_cells(const struct page *page, struct lane *lane,
			  bool is_last)
{
	const struct report *report = page->report;
	const struct column *column = lane->column;
	lane->is_text = column->is_name;
	if (column->shows_percent)
		lane->percent_width = PERCENT_WIDTH;
	if (column->unit && !column->hides_value)
		lane->value_width = strlen(column->unit);
	if (column->is_name && is_last && report->layout != LAYOUT_LIST)
		return;

	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		const struct cell *cell = &report_cells(report, i)[lane->index];
		if (!has_cells(page, &report->rows.items[i]))
			continue;
		lane->is_text |= cell->kind == CELL_TEXT;
		lane->has_flags |= cell->flagged;
		if (!column->hides_value) {
			AUTO_FREE char *text = format_value(column, cell, true);
			size_t width = text_width(text);
			lane->value_width = MAX(lane->value_width, width);
		}
		if (cell->has_percent && fabs(cell->percent) >= 10 &&
		    column->shows_percent) {
			AUTO_FREE char *text = format_percent(cell, true);
			size_t width = strlen(text);
			lane->percent_width = MAX(lane->percent_width, width);
		}
	}
}

// Fills lines with words, each line as far as it goes. False if they don't fit.
static bool wrap_heading(struct lane *lane, const char *words, size_t lines)
{
	for (size_t i = 0; i < lines; i++) {
		size_t length = strlen(words);
		if (length > lane->width) {
			const char *end = memrchr(words, ' ', lane->width + 1);
			if (!end)
				return false;
			length = end - words;
		}
		free(lane->heading[i]);
		lane->heading[i] = xstrndup(words, length);
		words += length + (words[length] == ' ');
	}
	return !*words;
}

static void lay_out_heading(struct lane *lane)
{
	const struct column *column = lane->column;
	const char *unit = column->unit ? column->unit : "";
	bool unit_is_a_word = *unit && !column->shows_percent;
	AUTO_FREE char *raw = xasprintf(
		"%.4s%s%s%s%s", column->flavor ? column->flavor : "",
		column->flavor ? ". " : "",
		column->brief_heading ? column->brief_heading : column->heading,
		unit_is_a_word ? " " : "", unit_is_a_word ? unit : "");
	AUTO_FREE char *words = text_printable(raw);
	size_t last = HEADING_LINES - 1;
	while (!wrap_heading(lane, words, last + !column->shows_percent))
		lane->width++;
	if (column->shows_percent)
		lane->heading[last] = xasprintf(
			"%*s%*s", (int)lane->value_width,
			column->hides_value ? "" : unit,
			(int)(content_width(lane) - lane->value_width), "%");
}

static void add_lane(struct page *page, size_t index, bool is_last)
{
	const struct column *column = &page->report->columns.items[index];
	struct lane lane = { .column = column, .index = index };
	if (page->report->layout != LAYOUT_RECORDS)
		measure_cells(page, &lane, is_last);
	lane.group = text_printable(column->group ? column->group : "");
	lane.width = MAX(content_width(&lane), text_width(lane.group));
	if (page->report->layout == LAYOUT_TABLE ||
	    page->report->layout == LAYOUT_TREE) {
		lay_out_heading(&lane);
	} else {
		AUTO_FREE char *raw = xasprintf(
			"%s%s%s", column->flavor ? column->flavor : "",
			column->flavor ? " " : "", column->heading);
		lane.heading[0] = text_printable(raw);
		lane.width = MAX(lane.width, text_width(lane.heading[0]));
		if (!lane.is_text && !column->shows_percent)
			lane.value_width = lane.width - lane.has_flags;
	}
	vector_push(&page->lanes, lane);
}

static void add_lanes(struct page *page)
{
	const struct column *columns = page->report->columns.items;
	size_t end = page->report->columns.count;
	while (end &&
	       !printer_includes(page->printer, columns[end - 1].audience))
		end--;
	for (size_t i = 0; i < end; i++)
		if (printer_includes(page->printer, columns[i].audience))
			add_lane(page, i, i + 1 == end);
}

static bool has_star_room(const struct page *page, const struct lane *lane)
{
	return lane->column->is_name && page->report->layout != LAYOUT_LIST;
}

// Moves to where a lane starts, and returns where the next one does.
static size_t enter_lane(struct page *page, const struct lane *lane,
			 size_t start)
{
	page->column = MAX(page->column, start);
	return start + has_star_room(page, lane) + lane->width + page->gap;
}

static size_t margin(const struct page *page)
{
	return page->report->has_margin ? strlen("## ") : 0;
}

// Line -1 is that of the groups.
static void print_heading_line(struct page *page, int line)
{
	size_t start = margin(page);
	vector_for_each(lane, &page->lanes) {
		start = enter_lane(page, lane, start);
		page->column += has_star_room(page, lane);
		const char *text = line < 0 ? lane->group : lane->heading[line];
		put(page, text ? text : "");
	}
	if (page->written)
		end_line(page);
	page->column = 0;
}

static void print_headings(struct page *page)
{
	for (int line = -1; line < HEADING_LINES; line++)
		print_heading_line(page, line);
	if (page->report->layout != LAYOUT_LIST)
		return;
	size_t width = page->printer->width ? page->printer->width : SIZE_MAX;
	vector_for_each(lane, &page->lanes) {
		size_t room = width - MIN(width, page->column);
		put_repeated(page, '=', MIN(lane->width, room));
		page->column += page->gap;
	}
	end_line(page);
}

// The columns that are left on the line, but never too few for a name.
static size_t room_left(const struct page *page)
{
	size_t width = page->printer->width;
	if (!width || page->report->keeps_long_names)
		return SIZE_MAX;
	return MAX(width - MIN(width, page->column), LEAST_NAME_WIDTH);
}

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

// The end of the longest start of `text` that fits in `columns`.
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

// Cuts out the middle if it must, since both ends of a name tell most.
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

static void put_cell(struct page *page, const struct lane *lane,
		     const struct cell *cell)
{
	if (!lane->column->hides_value) {
		AUTO_FREE char *value = format_value(lane->column, cell, true);
		size_t end = page->column + lane->value_width;
		put_right(page, value, lane->is_text ? 0 : lane->value_width);
		page->column = end;
		if (lane->has_flags)
			put(page, cell->flagged ? "!" : " ");
		page->column += lane->value_width && lane->percent_width;
	}
	if (lane->percent_width) {
		AUTO_FREE char *percent = format_percent(cell, true);
		put_right(page, percent, lane->percent_width);
	}
}

static void print_cells(struct page *page, const struct row *row,
			const struct cell *cells)
{
	if (row->hot && margin(page))
		put(page, "##");
	size_t start = margin(page);
	vector_for_each(lane, &page->lanes) {
		const struct cell *cell = &cells[lane->index];
		bool is_last =
			lane == &page->lanes.items[page->lanes.count - 1];
		start = enter_lane(page, lane, start);
		if (has_star_room(page, lane))
			put(page, row->starred ? "*" : " ");
		if (lane->column->is_name &&
		    page->report->layout == LAYOUT_TREE)
			put_branches(page, row);
		if (is_last && cell->kind == CELL_TEXT)
			put_fitted(page, cell->text, row->brief_name);
		else
			put_cell(page, lane, cell);
	}
	end_line(page);
}

static void print_rule(struct page *page, const struct row *row)
{
	size_t length = margin(page);
	for (size_t i = 0; i + 1 < page->lanes.count; i++)
		length += page->lanes.items[i].width + page->gap;
	put_repeated(page, '=', MAX(length, 3));
	page->column++;
	put_fitted(page, row->caption, NULL);
	end_line(page);
}

static void print_record(struct page *page, const struct row *row,
			 const struct cell *cells)
{
	size_t label_width = 0, number_width = 0;
	vector_for_each(lane, &page->lanes) {
		const struct cell *cell = &cells[lane->index];
		AUTO_FREE char *value = format_value(lane->column, cell, true);
		if (lane->column->is_name) {
			put_fitted(page, cell->text, row->brief_name);
			end_line(page);
		} else {
			label_width = MAX(label_width, lane->width);
		}
		if (cell->kind != CELL_TEXT)
			number_width = MAX(number_width, strlen(value));
	}
	vector_for_each(lane, &page->lanes) {
		const struct cell *cell = &cells[lane->index];
		if (lane->column->is_name || cell->kind == CELL_BLANK)
			continue;
		AUTO_FREE char *value = format_value(lane->column, cell, true);
		putc_unlocked('\t', page->printer->out);
		put_right(page, lane->heading[0], label_width);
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
	vector_for_each(line, &report->lines)
		print_paragraph(printer->out, "", *line, printer->width);
	add_lanes(&page);
	if (page.lanes.count && report->lines.count)
		end_line(&page);
	if (page.lanes.count && report->layout != LAYOUT_RECORDS)
		print_headings(&page);
	if (page.lanes.count)
		print_rows(&page);
	if (!page.lanes.count || report->layout != LAYOUT_RECORDS)
		end_line(&page);

	vector_for_each(lane, &page.lanes) {
		free(lane->group);
		for (size_t i = 0; i < HEADING_LINES; i++)
			free(lane->heading[i]);
	}
	vector_deinit(&page.lanes);
}

// pmcstat prints a heading such as "# s/00/EVENT s/01/EVENT", and then a row of
// counts for each interval. "s/00/" is a system-wide count on CPU 0, and "p/"
// is the count of a process.
#include "analyzer/input/pmcstat/pmcstat.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/line_reader.h"
#include "common/safe/number.h"

enum {
	MAX_TEXT_SIZE = 1 << 30,
	MAX_HEAD_SIZE = 4096, // The heading must start within this.
	MAX_COLUMNS = 16384,
	// With fewer rows than this, all the columns could rise by chance.
	MIN_RISING_ROWS = 4,
};

struct table_reader {
	struct experiment *experiment;
	// For each column, a reading with only its counter and CPU set.
	VECTOR(struct counts_reading) columns;
	bool rows_end_in_blank; // The last row did, as pmcstat's own do.
	bool only_rises; // Every count so far exceeds the one above it.
};

// What follows the '#' of a heading, or NULL for any other line.
static const char *heading_of(const char *line)
{
	line += strspn(line, BLANKS);
	if (*line != '#')
		return NULL;
	line += 1 + strspn(line + 1, BLANKS);
	return *line && strchr("spSP", *line) && line[1] == '/' ? line : NULL;
}

static bool recognizes(UNUSED const char *path, struct bytes head)
{
	if (!head.data)
		return false;
	size_t size = MIN(head.size, MAX_HEAD_SIZE);
	AUTO_FREE char *text = xmemdup(head.data, size, size + 1);
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_text(text, strlen(text));
	for (const char *line; (line = line_reader_next(&lines));) {
		if (heading_of(line))
			return true;
	}
	return false;
}

// `word` is "s/CPU/EVENT" or "p/EVENT".
static struct error *parse_column(struct counts *counts, const char *word,
				  struct counts_reading *ret)
{
	const char *name = NULL;
	int32_t cpu = COUNTS_ALL;
	if (strncasecmp(word, "p/", 2) == 0) {
		name = word + 2;
	} else if (strncasecmp(word, "s/", 2) == 0) {
		const char *at = word + 2;
		uint64_t number;
		if (number_take(&at, 10, &number) && *at == '/' &&
		    number <= INT16_MAX) {
			cpu = (int32_t)number;
			name = at + 1;
		}
	}
	if (!name || !*name || strpbrk(name, "/;|"))
		return error_new("'%.80s' is not a heading such as s/00/EVENT "
				 "or p/EVENT; pmcstat puts blanks between them",
				 word);
	uint32_t counter = 0;
	while (counter < counts->counters.count &&
	       strcasecmp(counts->counters.items[counter].name, name) != 0)
		counter++;
	if (counter == counts->counters.count)
		counts_add_counter(counts, name, COUNTER_SUPPORTED, 0);
	*ret = (struct counts_reading){ .counter = counter, .cpu = cpu };
	return NULL;
}

static int compare_columns(const void *left, const void *right)
{
	const struct counts_reading *a = left, *b = right;
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu)
				: COMPARE(a->counter, b->counter);
}

// Checks that every event was counted once on each of the same CPUs. Formulas
// divide one event's sum by another's, which would be wrong if the two sums
// covered different CPUs.
static struct error *check_columns(const struct table_reader *r)
{
	const struct counts *counts = &r->experiment->counts;
	size_t count = r->columns.count, events = counts->counters.count;
	size_t size = count * sizeof(struct counts_reading);
	AUTO_FREE struct counts_reading *sorted =
		xmemdup(r->columns.items, size, size);
	qsort(sorted, count, sizeof(*sorted), compare_columns);
	bool is_grid = events && count % events == 0;
	for (size_t i = 1; i < count; i++) {
		if (compare_columns(&sorted[i - 1], &sorted[i]) == 0)
			return error_new(
				"two columns are %s on one CPU; rename one",
				counts->counters.items[sorted[i].counter].name);
		is_grid = is_grid &&
			  sorted[i].cpu == sorted[i - i % events].cpu &&
			  (sorted[i].cpu == COUNTS_ALL) ==
				  (sorted[0].cpu == COUNTS_ALL);
	}
	return is_grid ? NULL
		       : error_new("the events were not all counted on the "
				   "same CPUs; keep only columns that were");
}

// The first heading defines the columns. pmcstat repeats it every so many rows,
// and each repetition must match it.
static struct error *read_heading(struct table_reader *r, char *words)
{
	bool is_first = !r->columns.count;
	size_t index = 0;
	char *state;
	for (char *word = strtok_r(words, BLANKS, &state); word;
	     word = strtok_r(NULL, BLANKS, &state), index++) {
		struct counts_reading column = { 0 };
		struct error *err =
			parse_column(&r->experiment->counts, word, &column);
		if (err)
			return err;
		if (index == MAX_COLUMNS)
			return error_new("more than %d columns", MAX_COLUMNS);
		if (is_first)
			vector_push(&r->columns, column);
		else if (index >= r->columns.count ||
			 compare_columns(&column, &r->columns.items[index]) !=
				 0)
			return error_new("this heading differs from the first; "
					 "save each run in a file of its own");
	}
	if (index != r->columns.count)
		return error_new("this heading is shorter than the first");
	return is_first ? check_columns(r) : NULL;
}

static size_t count_words(const char *line)
{
	size_t count = 0;
	for (; *(line += strspn(line, BLANKS)); line += strcspn(line, BLANKS))
		count++;
	return count;
}

static struct error *read_row(struct table_reader *r, const char *line)
{
	struct counts *counts = &r->experiment->counts;
	size_t width = r->columns.count;
	if (count_words(line) != width)
		return error_new("%zu values under %zu headings",
				 count_words(line), width);
	vector_for_each(column, &r->columns) {
		line += strspn(line, BLANKS);
		const char *word = line;
		uint64_t count;
		if (!number_take(&line, 10, &count) || !strchr(BLANKS, *line))
			return error_new(
				"'%.*s' is not a count; write digits only",
				(int)MIN(strcspn(word, BLANKS), 40), word);
		if (counts->intervals.count)
			r->only_rises &=
				count >
				counts->readings
					.items[counts->readings.count - width]
					.raw;
		struct counts_reading reading = *column;
		reading.interval = counts->intervals.count;
		reading.raw = count;
		vector_push(&counts->readings, reading);
	}
	vector_push(&counts->intervals, (struct counts_interval){ 0 });
	return NULL;
}

static struct error *read_line(struct table_reader *r, char *line,
			       const struct line_reader *lines)
{
	// A last line that has no newline may have been cut off in the middle.
	bool is_ended = lines->has_line_end;
	const char *heading = heading_of(line);
	char first = line[strspn(line, BLANKS)];
	if (heading && (is_ended || !r->columns.count))
		return read_heading(r, line + (heading - line));
	if (!first || first == '#')
		return NULL;
	// Text above the heading is taken for a title, unless it is all
	// numbers.
	if (!r->columns.count)
		return line[strspn(line, BLANKS "0123456789")]
			       ? NULL
			       : error_new("counts come before the heading");
	// pmcstat ends each row with a blank. If the last row lacks the blank
	// that the one before had, its last number may have lost digits.
	bool ends_in_blank = lines->had_trailing_blank;
	if (!is_ended && (count_words(line) < r->columns.count ||
			  (r->rows_end_in_blank && !ends_in_blank))) {
		notes_add(&r->experiment->notes,
			  "%s is cut short; its last row is left out.",
			  r->experiment->path);
		return NULL;
	}
	r->rows_end_in_blank = ends_in_blank;
	return read_row(r, line);
}

static struct error *read_lines(struct table_reader *r, char *text, size_t size)
{
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_text(text, size);
	for (char *line; (line = line_reader_next(&lines));) {
		struct error *err = read_line(r, line, &lines);
		if (err)
			return error_wrap(err, "line %zu", lines.number);
	}
	return line_reader_failure(&lines, "pmcstat's text");
}

static struct error *open_text(struct experiment *experiment)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct error *err = file_read(AT_FDCWD, experiment->path, MAX_TEXT_SIZE,
				      &text, &size);
	if (err)
		return err;
	experiment->has_pmcstat_names = true;
	struct table_reader r = { .experiment = experiment,
				  .only_rises = true };
	err = read_lines(&r, text, size);
	vector_deinit(&r.columns);
	size_t rows = experiment->counts.intervals.count;
	if (!err && !rows)
		return error_new("pmcstat's heading has no counts under it");
	if (r.only_rises && rows >= MIN_RISING_ROWS)
		notes_add(&experiment->notes,
			  "Every column of %s only rises. If it came from "
			  "pmcstat -C, its rows are running totals and these "
			  "results are wrong.",
			  experiment->path);
	return err;
}

const struct experiment_format pmcstat_format = {
	.recognizes = recognizes,
	.open = open_text,
};

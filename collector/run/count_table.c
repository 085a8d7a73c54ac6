#include "collector/run/count_table.h"

#include <math.h>

#include "common/base/text.h"
#include "hwctables/study/study_events.h"

enum {
	VALUE_WIDTH = 19,
	NUMBER_SIZE = 64,
};

// Formats a number as "1,234,567", whatever the locale.
static const char *grouped(double value, char text[NUMBER_SIZE])
{
	char digits[NUMBER_SIZE / 2];
	snprintf(digits, sizeof(digits), "%.0f", value);
	char *next = text;
	for (const char *digit = digits; *digit; digit++) {
		if (digit > digits && strlen(digit) % 3 == 0)
			*next++ = ',';
		*next++ = *digit;
	}
	*next = '\0';
	return text;
}

static int name_width(const struct counts *counts)
{
	size_t width = strlen("elapsed");
	vector_for_each(counter, &counts->counters)
		width = MAX(width, strlen(counter->name));
	return (int)width;
}

// Prints the column of the spread, which only repeated runs have. It is blank
// for a mean of zero.
static void print_spread(FILE *out, bool is_known, double percent)
{
	if (isfinite(percent))
		fprintf(out, "  +-%5.1f%%", percent);
	else if (is_known)
		fprintf(out, "%10s", "");
}

static void print_row(const struct count_table *table,
		      const struct count_rows *rows,
		      const struct count_row *row)
{
	FILE *out = table->out;
	char text[NUMBER_SIZE];
	if (row->absence)
		snprintf(text, sizeof(text), "<%s>", row->absence);
	else if (row->is_time)
		snprintf(text, sizeof(text), "%.6f s", row->value);
	else
		grouped(row->value, text);
	fprintf(out, "%*s  %-*s", VALUE_WIDTH, text,
		row->absence ? 0 : name_width(table->counts), row->name);
	if (!row->absence) {
		print_spread(out, !isnan(row->deviation), row->spread_percent);
		if (isfinite(row->per_second))
			fprintf(out, "  %14s /s",
				grouped(row->per_second, text));
		if (isfinite(row->ratio))
			fprintf(out, "  %*.3f%s%s", row->is_time ? 14 : 0,
				row->ratio, *row->ratio_name == '%' ? "" : " ",
				row->ratio_name);
		if (!row->is_time && !rows->common_modes)
			fprintf(out, "  (%s mode)", row->modes);
		if (row->counted_percent < 100)
			fprintf(out, "  (scaled from %.1f%% of the time)",
				row->counted_percent);
	}
	fputc('\n', out);
}

static void print_study(const struct count_table *table,
			const struct study *study, struct counts_scope scope)
{
	struct counted_study bound =
		counted_study_bind(study, table->counts, table->catalog, false);
	const char *reason = "";
	double value = counted_study_value(&bound, scope, &reason);
	if (isnan(value))
		fprintf(table->out, "%*s  %s  (%s)\n", VALUE_WIDTH,
			"<not available>", study->name, reason);
	else if (study_flags(study, value))
		fprintf(table->out, "%*.3f  %s  ! %s %g\n", VALUE_WIDTH, value,
			study->name, study->comparison, study->threshold);
	else
		fprintf(table->out, "%*.3f  %s\n", VALUE_WIDTH, value,
			study->name);
}

// Prints a line for each counter and each study. Every line starts with the
// scope's time and CPU, where it has them.
static void print_scope(const struct count_table *table,
			struct counts_scope scope)
{
	char prefix[NUMBER_SIZE] = "";
	if (scope.interval != COUNTS_ALL) {
		const struct counts_interval *interval =
			&table->counts->intervals.items[scope.interval];
		snprintf(prefix, sizeof(prefix), "%9.3f ",
			 (double)interval->end_ns / NS_PER_S);
	}
	size_t length = strlen(prefix);
	if (scope.cpu != COUNTS_ALL)
		snprintf(prefix + length, sizeof(prefix) - length, "CPU%-4d",
			 scope.cpu);

	struct count_rows rows = count_rows_make(table->counts, scope);
	vector_for_each(row, &rows.rows) {
		fputs(prefix, table->out);
		print_row(table, &rows, row);
	}
	count_rows_deinit(&rows);
	vector_for_each(study, table->studies) {
		fputs(prefix, table->out);
		print_study(table, study, scope);
	}
}

static void print_each_cpu(struct count_table *table, int32_t interval)
{
	// Every interval has the same CPUs, so a long run lists them only once.
	if (!table->cpus.count)
		table->cpus = count_rows_split(table->counts, SPLIT_CPU);
	vector_for_each(scope, &table->cpus) {
		scope->interval = interval;
		print_scope(table, *scope);
	}
}

void count_table_print_interval(struct count_table *table)
{
	struct counts_scope scope = COUNTS_EVERYTHING;
	scope.interval = (int32_t)table->counts->intervals.count - 1;
	if (table->per_cpu)
		print_each_cpu(table, scope.interval);
	else
		print_scope(table, scope);
	fflush(table->out);
}

void count_table_print_totals(struct count_table *table)
{
	FILE *out = table->out;
	struct count_rows whole =
		count_rows_make(table->counts, COUNTS_EVERYTHING);
	count_rows_deinit(&whole);
	AUTO_FREE char *subject = text_printable(table->subject);
	fprintf(out, "\nCounts of %s", subject);
	if (whole.common_modes)
		fprintf(out, ", in %s mode", whole.common_modes);
	if (whole.run_count > 1)
		fprintf(out, ": mean and standard deviation of %u runs",
			whole.run_count);
	fputs("\n\n", out);

	if (table->per_cpu) {
		print_each_cpu(table, COUNTS_ALL);
		fputc('\n', out);
	}
	print_scope(table, COUNTS_EVERYTHING);
	fprintf(out, "%*.6f s  %-*s", VALUE_WIDTH - 2, whole.elapsed_s,
		whole.run_count > 1 ? name_width(table->counts) : 0, "elapsed");
	print_spread(out, whole.run_count > 1, whole.elapsed_spread_percent);
	fputc('\n', out);
	fflush(out);
}

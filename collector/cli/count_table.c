#include "collector/cli/count_table.h"

#include <math.h>

#include "collector/cli/studies.h"
#include "common/base/text.h"
#include "common/format/count_rows.h"

enum {
	VALUE_WIDTH = 19,
	NUMBER_SIZE = 64,
};

// "1,234,567", whatever the locale.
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

static void print_spread(FILE *out, double deviation, double mean)
{
	if (deviation >= 0 && mean > 0)
		fprintf(out, "  +-%5.1f%%", 100 * deviation / mean);
	else if (deviation >= 0)
		fprintf(out, "%10s", "");
}

// The modes of every counter that has modes, or NULL if they differ.
static const char *common_modes(const struct counts *counts)
{
	const char *common = NULL;
	vector_for_each(counter, &counts->counters) {
		if (!(counter->flags & COUNTER_SUPPORTED) ||
		    counter->flags & COUNTER_IS_TIME)
			continue;
		if (common && strcmp(common, count_modes(counter)) != 0)
			return NULL;
		common = count_modes(counter);
	}
	return common;
}

static void print_row(const struct count_table *table,
		      const struct count_row *row)
{
	FILE *out = table->out;
	bool is_time = row->counter->flags & COUNTER_IS_TIME;
	char text[NUMBER_SIZE];
	if (row->absence)
		snprintf(text, sizeof(text), "<%s>", row->absence);
	else if (is_time)
		snprintf(text, sizeof(text), "%.6f s",
			 row->sum.value / NS_PER_S);
	else
		grouped(row->sum.value, text);
	fprintf(out, "%*s  %-*s", VALUE_WIDTH, text,
		row->absence ? 0 : name_width(table->counts),
		row->counter->name);
	if (!row->absence) {
		print_spread(out, row->deviation, row->sum.value);
		if (!is_time && isfinite(row->per_second))
			fprintf(out, "  %14s /s",
				grouped(row->per_second, text));
		if (isfinite(row->ratio))
			fprintf(out, "  %*.3f%s%s", is_time ? 14 : 0,
				row->ratio, *row->ratio_name == '%' ? "" : " ",
				row->ratio_name);
		if (!is_time && !common_modes(table->counts))
			fprintf(out, "  (%s mode)", count_modes(row->counter));
		if (row->counted_percent < 100)
			fprintf(out, "  (scaled from %.1f%% of the time)",
				row->counted_percent);
	}
	fputc('\n', out);
}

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
		print_row(table, row);
	}
	vector_deinit(&rows.rows);
	studies_print(table->studies, table->counts, scope, prefix, VALUE_WIDTH,
		      table->out);
}

static void print_each_cpu(const struct count_table *table,
			   struct counts_scope scope)
{
	// Every interval has the same CPUs, in order.
	const struct counts *counts = table->counts;
	scope.cpu = COUNTS_ALL;
	vector_for_each(reading, &counts->readings) {
		if (reading->interval != counts->readings.items[0].interval)
			break;
		if (reading->cpu > scope.cpu) {
			scope.cpu = reading->cpu;
			print_scope(table, scope);
		}
	}
}

void count_table_print_interval(const struct count_table *table)
{
	struct counts_scope scope = COUNTS_EVERYTHING;
	scope.interval = (int32_t)table->counts->intervals.count - 1;
	if (table->per_cpu)
		print_each_cpu(table, scope);
	else
		print_scope(table, scope);
	fflush(table->out);
}

void count_table_print_totals(const struct count_table *table)
{
	FILE *out = table->out;
	struct count_rows whole =
		count_rows_make(table->counts, COUNTS_EVERYTHING);
	vector_deinit(&whole.rows);
	AUTO_FREE char *subject = text_printable(table->subject);
	fprintf(out, "\nCounts of %s", subject);
	if (common_modes(table->counts))
		fprintf(out, ", in %s mode", common_modes(table->counts));
	if (whole.run_count > 1)
		fprintf(out, ": mean and standard deviation of %u runs",
			whole.run_count);
	fputs("\n\n", out);

	if (table->per_cpu) {
		print_each_cpu(table, COUNTS_EVERYTHING);
		fputc('\n', out);
	}
	print_scope(table, COUNTS_EVERYTHING);
	fprintf(out, "%*.6f s  %-*s", VALUE_WIDTH - 2,
		whole.elapsed_ns / NS_PER_S,
		whole.run_count > 1 ? name_width(table->counts) : 0, "elapsed");
	print_spread(out, whole.elapsed_deviation, whole.elapsed_ns);
	fputc('\n', out);
	fflush(out);
}

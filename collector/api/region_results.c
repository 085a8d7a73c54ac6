// Turns the runs' counts into the statistics of erprof.h, and prints them.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "collector/api/region.h"
#include "common/safe/macros.h"

uint64_t erprof_counters_runs(const struct erprof_counters *counters)
{
	return counters ? counters->run_count : 0;
}

size_t erprof_counters_size(const struct erprof_counters *counters)
{
	return counters ? counters->event_count : 0;
}

static bool has_event(const struct erprof_counters *counters, size_t event)
{
	return counters && event < counters->event_count;
}

const char *erprof_counters_name(const struct erprof_counters *counters,
				 size_t event)
{
	return has_event(counters, event) ? counters->events[event].name : NULL;
}

const char *erprof_counters_problem(const struct erprof_counters *counters,
				    size_t event)
{
	return has_event(counters, event) ? counters->events[event].problem
					  : "there is no such event";
}

int erprof_counters_works(const struct erprof_counters *counters, size_t event)
{
	return !erprof_counters_problem(counters, event);
}

static const struct region_run *run_of(const struct erprof_counters *counters,
				       enum erprof_statistic statistic)
{
	if (!counters || (!counters->run_count && statistic != ERPROF_OVERHEAD))
		return NULL;
	switch (statistic) {
	case ERPROF_LAST:
		return &counters->last;
	case ERPROF_TOTAL:
	case ERPROF_MEAN:
		return &counters->total;
	case ERPROF_BEST:
		return &counters->best;
	case ERPROF_WORST:
		return &counters->worst;
	case ERPROF_OVERHEAD:
		return &counters->overhead;
	}
	return NULL;
}

static double divisor_of(const struct erprof_counters *counters,
			 enum erprof_statistic statistic)
{
	return statistic == ERPROF_MEAN ? (double)counters->run_count : 1;
}

double erprof_counters_seconds(const struct erprof_counters *counters,
			       enum erprof_statistic statistic)
{
	const struct region_run *run = run_of(counters, statistic);
	if (!run)
		return NAN;
	return (double)run->elapsed_ns / NS_PER_S /
	       divisor_of(counters, statistic);
}

static double coverage_of(const struct erprof_counters *counters, size_t event,
			  enum erprof_statistic statistic)
{
	const struct region_run *run = run_of(counters, statistic);
	if (!run || !erprof_counters_works(counters, event))
		return NAN;
	const struct event_delta *delta = &run->deltas[event];
	if (!delta->running_ns)
		return 0;
	return MIN((double)delta->running_ns / (double)delta->enabled_ns, 1);
}

double erprof_counters_coverage(const struct erprof_counters *counters,
				size_t event)
{
	return coverage_of(counters, event, ERPROF_TOTAL);
}

double erprof_counters_value(const struct erprof_counters *counters,
			     size_t event, enum erprof_statistic statistic)
{
	double coverage = coverage_of(counters, event, statistic);
	if (!(coverage > 0))
		return NAN;
	return (double)run_of(counters, statistic)->deltas[event].raw /
	       coverage / divisor_of(counters, statistic);
}

static const struct column {
	const char *title;
	enum erprof_statistic statistic;
} columns[] = {
	{ "total", ERPROF_TOTAL }, { "mean", ERPROF_MEAN },
	{ "best", ERPROF_BEST },   { "worst", ERPROF_WORST },
	{ "last", ERPROF_LAST },   { "overhead", ERPROF_OVERHEAD },
};

#define ELAPSED_NAME "elapsed ns"

struct layout {
	int name_width, value_width;
};

static struct layout lay_out(const struct erprof_counters *counters)
{
	struct layout layout = { (int)strlen(ELAPSED_NAME), 0 };
	double largest = (double)MAX(counters->total.elapsed_ns, 10000000);
	for (size_t i = 0; i < counters->event_count; i++) {
		int width = (int)strlen(counters->events[i].name);
		layout.name_width = MAX(layout.name_width, width);
		double total = erprof_counters_value(counters, i, ERPROF_TOTAL);
		largest = MAX(total, largest);
	}
	layout.value_width = snprintf(NULL, 0, "%.1f", largest);
	return layout;
}

static void print_value(FILE *stream, struct layout layout,
			const struct column *column, double value)
{
	if (isnan(value))
		fprintf(stream, " %*s", layout.value_width, "-");
	else
		fprintf(stream, " %*.*f", layout.value_width,
			column->statistic == ERPROF_MEAN, value);
}

static void print_event(const struct erprof_counters *counters, size_t event,
			struct layout layout, FILE *stream)
{
	fprintf(stream, "%-*s", layout.name_width,
		counters->events[event].name);
	double coverage = erprof_counters_coverage(counters, event);
	if (counters->events[event].problem) {
		fputs(" <not supported>\n", stream);
		return;
	}
	if (coverage == 0) {
		fputs(" <not scheduled>\n", stream);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		print_value(stream, layout, &columns[i],
			    erprof_counters_value(counters, event,
						  columns[i].statistic));
	if (counters->events[event].is_time)
		fputs("  ns", stream);
	else if (!counters->events[event].counts_kernel)
		fputs("  user mode", stream);
	if (coverage < 1)
		fprintf(stream, "  scaled from %.1f%% of the time",
			MIN(100 * coverage, 99.9));
	fputc('\n', stream);
}

// Prints why events could not be counted. A reason that several share is
// printed only for the first of them.
static void print_problems(const struct erprof_counters *counters, FILE *stream)
{
	for (size_t i = 0; i < counters->event_count; i++) {
		const char *problem = counters->events[i].problem;
		size_t first = 0;
		while (problem && strcmp(counters->events[first].problem ?: "",
					 problem) != 0)
			first++;
		if (problem && first == i)
			fprintf(stream, "Cannot count %s: %s.\n",
				counters->events[i].name, problem);
	}
}

int erprof_counters_print(const struct erprof_counters *counters, FILE *stream)
{
	if (!counters) {
		fprintf(stream, "erprof: %s\n", erprof_last_error());
		return -1;
	}
	struct layout layout = lay_out(counters);
	char runs[32];
	snprintf(runs, sizeof(runs), "%" PRIu64 " run%s", counters->run_count,
		 counters->run_count == 1 ? "" : "s");
	layout.name_width = MAX(layout.name_width, (int)strlen(runs));
	fprintf(stream, "%-*s", layout.name_width, runs);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(stream, " %*s", layout.value_width, columns[i].title);

	fprintf(stream, "\n%-*s", layout.name_width, ELAPSED_NAME);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		print_value(stream, layout, &columns[i],
			    NS_PER_S * erprof_counters_seconds(
					       counters, columns[i].statistic));
	fputc('\n', stream);
	for (size_t i = 0; i < counters->event_count; i++)
		print_event(counters, i, layout, stream);
	print_problems(counters, stream);
	return ferror(stream) ? -1 : 0;
}

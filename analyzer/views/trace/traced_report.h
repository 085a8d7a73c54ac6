// analyzer/views/trace/traced_report.h: what the views of the tracers share.
#ifndef ERPROF_TRACED_REPORT_H
#define ERPROF_TRACED_REPORT_H

#include "analyzer/query/events.h"
#include "analyzer/views/analysis.h"

// Fails, saying how to collect it, unless the profile has this metric.
struct error *analysis_need_metric(const struct analysis *analysis,
				   const char *name, const struct metric **ret);

// Adds "LABEL     VALUE" for people, and the field `key` for programs.
void report_add_figure(struct report *report, const char *label,
		       const char *key, struct cell value);

// Adds a title, with a rule under it or under the headings that follow it.
void report_add_section(struct report *report, const char *title,
			const char *left_heading, const char *right_heading);

// gprofng's ranges of sizes.
enum {
	SIZE_RANGE_COUNT = 15
};

struct size_histogram {
	uint64_t counts[SIZE_RANGE_COUNT], bytes[SIZE_RANGE_COUNT];
	uint64_t total_count, total_bytes;
	uint64_t smallest, largest;
};

void histogram_add(struct size_histogram *histogram, uint64_t size,
		   uint64_t count, uint64_t bytes);

// Null while it is empty.
struct cell histogram_extreme(const struct size_histogram *histogram,
			      uint64_t extreme);

// The first columns of a report with histograms.
enum {
	HISTOGRAM_KIND,
	HISTOGRAM_FROM,
	HISTOGRAM_TO,
	HISTOGRAM_COUNT,
	HISTOGRAM_BYTES,
	HISTOGRAM_COLUMNS
};

void report_add_histogram_columns(struct report *report);

// Adds a line for people, and a row of this `kind`, for each range in use.
void report_add_histogram(struct report *report, const char *kind,
			  const struct size_histogram *histogram);

#endif

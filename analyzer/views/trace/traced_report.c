#include "analyzer/views/trace/traced_report.h"

#include <inttypes.h>

#define KB 1024ULL
#define MB (KB * KB)
#define GB (KB * MB)
#define TB (KB * GB)

// The ranges of a size histogram. A size that equals a limit belongs to the
// range that ends there.
static const struct {
	uint64_t limit;
	const char *name;
} ranges[SIZE_RANGE_COUNT] = {
	{ KB, "0KB - 1KB" },
	{ 8 * KB, "1KB - 8KB" },
	{ 32 * KB, "8KB - 32KB" },
	{ 128 * KB, "32KB - 128KB" },
	{ 256 * KB, "128KB - 256KB" },
	{ 512 * KB, "256KB - 512KB" },
	{ 1000 * KB, "512KB - 1000KB" },
	{ 10 * MB, "1000KB - 10MB" },
	{ 100 * MB, "10MB - 100MB" },
	{ GB, "100MB - 1GB" },
	{ 10 * GB, "1GB - 10GB" },
	{ 100 * GB, "10GB - 100GB" },
	{ TB, "100GB - 1TB" },
	{ 10 * TB, "1TB - 10TB" },
	{ UINT64_MAX, "over 10TB" },
};

struct error *analysis_need_metric(const struct analysis *analysis,
				   const char *name, const struct metric **ret)
{
	*ret = profile_find_metric(analysis->profile, name);
	if (*ret && !(*ret)->formula && analysis_has_measured(analysis, *ret))
		return NULL;
	// Heap metrics are named "heap...", lock metrics "sync...", and the
	// rest "io...".
	bool is_heap = name[0] == 'h', is_lock = name[0] == 's';
	return error_new("the experiment has no %s data; record it with "
			 "'collect %s on'",
			 is_heap   ? "heap"
			 : is_lock ? "lock"
				   : "I/O",
			 is_heap   ? "-H"
			 : is_lock ? "-s"
				   : "-i");
}

void report_add_figure(struct report *report, const char *label,
		       const char *key, struct cell value)
{
	report_add_field(report, key, value);
	if (value.kind == CELL_INTEGER)
		report_add_line(report, "%-33s %" PRId64, label, value.integer);
	else if (value.kind == CELL_REAL)
		report_add_line(report, "%-33s %.6f (secs.)", label,
				value.real);
}

void report_add_section(struct report *report, const char *title,
			const char *left_heading, const char *right_heading)
{
	if (report->lines.count)
		report_add_empty_line(report);
	report_add_line(report, "%s", title);
	if (left_heading)
		report_add_line(report, "%-33s %s", left_heading,
				right_heading);
	report_add_line(
		report,
		"-------------------------------------------------------");
}

void histogram_add(struct size_histogram *histogram, uint64_t size,
		   uint64_t count, uint64_t bytes)
{
	if (!count && !bytes)
		return;
	size_t range = 0;
	while (size > ranges[range].limit)
		range++;
	if (size < histogram->smallest ||
	    (!histogram->total_count && !histogram->total_bytes))
		histogram->smallest = size;
	histogram->largest = MAX(histogram->largest, size);
	histogram->counts[range] += count;
	histogram->bytes[range] += bytes;
	histogram->total_count += count;
	histogram->total_bytes += bytes;
}

struct cell histogram_extreme(const struct size_histogram *histogram,
			      uint64_t extreme)
{
	return histogram->total_count ? cell_count(extreme) : cell_null();
}

void report_add_histogram_columns(struct report *report)
{
	static const char *const keys[HISTOGRAM_COLUMNS] = {
		"kind", "from_bytes", "to_bytes", "count", "bytes"
	};
	for (size_t i = 0; i < HISTOGRAM_COLUMNS; i++)
		report_add_column(
			report,
			(struct column){ keys[i], .audience = FOR_PROGRAMS });
}

void report_add_histogram(struct report *report, const char *kind,
			  const struct size_histogram *histogram)
{
	for (size_t i = 0; i < SIZE_RANGE_COUNT; i++) {
		if (!histogram->counts[i] && !histogram->bytes[i])
			continue;
		report_add_line(report, "  %-31s %" PRIu64, ranges[i].name,
				histogram->counts[i]);
		struct cell *cells = report_add_row(
			report, (struct row){ .audience = FOR_PROGRAMS });
		cells[HISTOGRAM_KIND] = cell_text(kind);
		cells[HISTOGRAM_FROM] =
			cell_count(i ? ranges[i - 1].limit + 1 : 0);
		cells[HISTOGRAM_TO] = cell_count(ranges[i].limit);
		cells[HISTOGRAM_COUNT] = cell_count(histogram->counts[i]);
		cells[HISTOGRAM_BYTES] = cell_count(histogram->bytes[i]);
	}
	report_add_empty_line(report);
}

// -heapstat: the peak, the sizes of blocks, and the heap over time.
#include <inttypes.h>

#include "analyzer/views/trace/commands.h"
#include "analyzer/views/trace/traced_report.h"

enum {
	TIME_ROWS = 20,
	BAR_WIDTH = 30,
};

enum {
	COLUMN_START = HISTOGRAM_COLUMNS,
	COLUMN_END
};

struct tally {
	const struct profile *profile;
	const struct metric *bytes, *count, *leaked_bytes, *leaks, *temporaries;
	struct size_histogram allocated, leaked;
	uint64_t temporary_count;
	bool *is_selected; // By process.
};

static void add_event(void *context, const struct event *event)
{
	struct tally *tally = context;
	if (!is_about(event, DETAIL_BLOCK_SIZE))
		return;
	const struct amount *amounts = event->amounts;
	uint64_t size = detail_number(event->detail);
	histogram_add(&tally->allocated, size,
		      amounts[tally->count->slot].value,
		      amounts[tally->bytes->slot].value);
	histogram_add(&tally->leaked, size, amounts[tally->leaks->slot].value,
		      amounts[tally->leaked_bytes->slot].value);
	if (tally->temporaries)
		tally->temporary_count +=
			amounts[tally->temporaries->slot].value;
	tally->is_selected[event->process] = true;
}

// The heap with the highest peak among the selected processes. A process has a
// separate heap for each program that it execs.
struct highest {
	const struct heap_history *heap;
	const struct process *process;
	uint64_t start_ns; // Of its run.
};

static int compare_images(const void *image, const void *heap)
{
	return COMPARE(*(const uint32_t *)image,
		       ((const struct heap_history *)heap)->image);
}

static struct highest find_highest(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct highest best = { 0 };
	vector_for_each(process, &profile->processes) {
		const struct experiment *experiment =
			profile->runs.items[process->run].experiment;
		const struct traced *traced = &experiment->traced;
		if (!tally->is_selected[process - profile->processes.items] ||
		    !traced->heaps.count)
			continue;
		vector_for_each(image, &process->images) {
			uint32_t index = *image - experiment->images.items;
			const struct heap_history *heap =
				bsearch(&index, traced->heaps.items,
					traced->heaps.count, sizeof(*heap),
					compare_images);
			if (heap && (!best.heap ||
				     heap->peak.bytes > best.heap->peak.bytes))
				best = (struct highest){ heap, process,
							 experiment->start_ns };
		}
	}
	return best;
}

static struct cell time_cell(struct highest highest, uint64_t time_ns)
{
	return cell_seconds(time_ns - MIN(time_ns, highest.start_ns));
}

static void add_peak(struct report *report, struct highest highest)
{
	const struct heap_history *heap = highest.heap;
	report_add_section(report, "Process With Highest Peak Memory Usage",
			   NULL, NULL);
	report_add_figure(report, "Heap size bytes", "peak_bytes",
			  cell_count(heap ? heap->peak.bytes : 0));
	report_add_figure(report, "Experiment Id", "experiment",
			  heap ? cell_count(highest.process->run + 1)
			       : cell_null());
	report_add_figure(report, "Process Id", "pid",
			  heap ? cell_count(highest.process->pid)
			       : cell_null());
	report_add_figure(report, "Time of peak", "peak_seconds",
			  heap ? time_cell(highest, heap->peak.time_ns)
			       : cell_null());
}

static void add_sizes(struct report *report, const struct tally *tally)
{
	const struct size_histogram *all = &tally->allocated,
				    *lost = &tally->leaked;
	report_add_section(report, "Memory Allocations Statistics",
			   "Allocation Size Range", "Allocations");
	report_add_histogram(report, "allocated", all);
	report_add_figure(report, "Smallest allocation bytes",
			  "smallest_allocation",
			  histogram_extreme(all, all->smallest));
	report_add_figure(report, "Largest allocation bytes",
			  "largest_allocation",
			  histogram_extreme(all, all->largest));
	report_add_figure(report, "Total allocations", "allocations",
			  cell_count(all->total_count));
	report_add_figure(report, "Total bytes", "allocated_bytes",
			  cell_count(all->total_bytes));
	report_add_figure(report, "Short-lived allocations", "short_lived",
			  tally->temporaries
				  ? cell_count(tally->temporary_count)
				  : cell_null());

	report_add_section(report, "Memory Leaks Statistics", "Leak Size Range",
			   "Leaks");
	report_add_histogram(report, "leaked", lost);
	report_add_figure(report, "Smallest leaked bytes", "smallest_leak",
			  histogram_extreme(lost, lost->smallest));
	report_add_figure(report, "Largest leaked bytes", "largest_leak",
			  histogram_extreme(lost, lost->largest));
	report_add_figure(report, "Total leaked", "leaks",
			  cell_count(lost->total_count));
	report_add_figure(report, "Total bytes", "leaked_bytes",
			  cell_count(lost->total_bytes));
}

static void add_period(struct report *report, struct highest highest,
		       struct heap_size period, uint64_t end_ns)
{
	struct cell *cells = report_add_row(
		report, (struct row){ .audience = FOR_PROGRAMS });
	cells[HISTOGRAM_KIND] = cell_text("time");
	cells[HISTOGRAM_BYTES] = cell_count(period.bytes);
	cells[COLUMN_START] = time_cell(highest, period.time_ns);
	cells[COLUMN_END] = time_cell(highest, end_ns);

	char bar[BAR_WIDTH + 2] = "";
	double share =
		(double)period.bytes / (double)MAX(highest.heap->peak.bytes, 1);
	size_t length = (size_t)lround(fmin(share, 1) * BAR_WIDTH);
	memset(bar, '#', length);
	const char *times =
		report_format(report, "%.3f - %.3f", cells[COLUMN_START].real,
			      cells[COLUMN_END].real);
	report_add_line(report, "  %-31s %-*" PRIu64 "%s", times,
			length ? 14 : 0, period.bytes, bar);
}

// Divides the heap's life into at most TIME_ROWS equal periods, and shows the
// most bytes that were live in each. That includes the size with which a period
// begins, which was recorded before it.
static void add_history(struct report *report, struct highest highest)
{
	const struct heap_size *sizes = highest.heap->sizes.items;
	size_t count = highest.heap->sizes.count, first = 0;
	uint64_t start_ns = sizes[0].time_ns;
	uint64_t length_ns =
		MAX((sizes[count - 1].time_ns - start_ns) / TIME_ROWS + 1,
		    SHORTEST_HEAP_SLICE_NS);
	report_add_section(report, "Heap Size Over Time, In That Process",
			   "Time Range (secs.)", "Most Bytes Live");
	for (size_t row = 0;
	     row < TIME_ROWS && start_ns <= sizes[count - 1].time_ns;
	     row++, start_ns += length_ns) {
		struct heap_size period = { start_ns, 0 };
		while (first + 1 < count &&
		       sizes[first + 1].time_ns <= start_ns)
			first++;
		for (size_t i = first;
		     i < count && sizes[i].time_ns < start_ns + length_ns; i++)
			period.bytes = MAX(period.bytes, sizes[i].bytes);
		add_period(report, highest, period, start_ns + length_ns);
	}
}

struct error *command_heapstat(struct analysis *analysis, UNUSED char **args)
{
	struct profile *profile = analysis->profile;
	AUTO_FREE bool *is_selected =
		XCNEWVEC(bool, profile->processes.count + 1);
	struct tally tally = {
		.profile = profile,
		.temporaries = profile_find_metric(profile, "heaptempcnt"),
		.is_selected = is_selected,
	};
	struct error *err =
		analysis_need_metric(analysis, "heapallocbytes", &tally.bytes);
	err = err ? err
		  : analysis_need_metric(analysis, "heapalloccnt",
					 &tally.count);
	err = err ? err
		  : analysis_need_metric(analysis, "heapleakbytes",
					 &tally.leaked_bytes);
	err = err ? err
		  : analysis_need_metric(analysis, "heapleakcnt", &tally.leaks);
	if (err)
		return err;
	query_each_event(analysis->query, add_event, &tally);

	AUTO(report_deinit) struct report report = { .name = "heapstat" };
	report_add_histogram_columns(&report);
	report_add_column(&report, (struct column){ "start_seconds",
						    .audience = FOR_PROGRAMS });
	report_add_column(&report, (struct column){ "end_seconds",
						    .audience = FOR_PROGRAMS });
	struct highest highest = find_highest(&tally);
	add_peak(&report, highest);
	add_sizes(&report, &tally);
	if (highest.heap)
		add_history(&report, highest);
	return analysis_print(analysis, &report);
}

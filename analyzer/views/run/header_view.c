// -header: what was run, where and how, and how good the data is.
#include <inttypes.h>
#include <sys/wait.h>

#include "analyzer/query/call_tree.h"
#include "analyzer/views/run/commands.h"
#include "analyzer/views/run_facts.h"
#include "common/safe/descriptor/descriptor.h"
#include "common/safe/recording/manifest.h"

static void add_counter(struct report *report,
			const struct counter_entry *entry)
{
	if (entry->min_time_ns)
		report_add_line(report,
				"    %s, about every %" PRIu64 " microsecs.",
				entry->name,
				(uint64_t)(entry->min_time_ns / NS_PER_US));
	else
		report_add_line(report, "    %s, every %" PRIu64 " events",
				entry->name, entry->period);
}

static void add_tracers(struct report *report,
			const struct descriptor *descriptor)
{
	if (descriptor->trace_locks)
		report_add_line(
			report,
			"  Synchronization tracing, threshold = %d microsecs.",
			descriptor->lock_threshold_us < 0
				? USUAL_LOCK_THRESHOLD_US
				: descriptor->lock_threshold_us);
	if (descriptor->heap_sample_bytes)
		report_add_line(report, "  Heap sampling, every %u bytes",
				descriptor->heap_sample_bytes);
	else if (descriptor->trace_heap)
		report_add_line(report, "  Heap tracing");
	if (descriptor->trace_io)
		report_add_line(report, "  IO tracing");
}

static void add_parameters(struct report *report, const struct run *run)
{
	const char *text =
		experiment_fact(run->experiment, MANIFEST_DESCRIPTOR);
	AUTO_FREE struct descriptor *descriptor = XNEW(struct descriptor);
	struct descriptor_fault fault;
	if (!text || !descriptor_parse(text, descriptor, &fault))
		return;
	report_add_line(report, "Data collection parameters:");
	if (descriptor->clock_period_us)
		report_add_line(report,
				"  Clock-profiling, interval = %u microsecs.",
				descriptor->clock_period_us);
	if (descriptor->counter_count)
		report_add_line(report, "  HW counter-profiling:");
	for (size_t i = 0; i < descriptor->counter_count; i++)
		add_counter(report, &descriptor->counters[i]);
	add_tracers(report, descriptor);
	if (descriptor->usage_period_s)
		report_add_line(report, "  Periodic sampling, %u secs.",
				descriptor->usage_period_s);
	if (descriptor->follow != FOLLOW_OFF)
		report_add_line(report, "  Follow descendant processes from: "
					"fork|exec|combo");
	const char *engine = experiment_fact(run->experiment, MANIFEST_ENGINE);
	report_add_line(report, "  Engine: %s", engine ? engine : "preload");
}

static void add_target(struct report *report, const struct profile *profile,
		       size_t index)
{
	const struct run *run = &profile->runs.items[index];
	report_add_line(report, "Target command (64-bit): '%s'",
			run_command(report, run));
	size_t process_count = 0, thread_count = 0;
	vector_for_each(process, &profile->processes) {
		if (process->run != index)
			continue;
		if (!process_count++)
			report_add_line(report, "Process pid %u, ppid %u",
					process->pid, process->parent_pid);
		thread_count += process->thread_count;
	}
	if (process_count)
		report_add_line(report, "Processes: %zu; threads: %zu",
				process_count, thread_count);
	int status;
	if (!experiment_wait_status(run->experiment, &status))
		return;
	if (WIFSIGNALED(status))
		report_add_line(report, "Ended by signal %d (%s)",
				WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		report_add_line(report, "Exit status: %d", WEXITSTATUS(status));
}

static void add_host(struct report *report, const struct run *run)
{
	report_add_line(report, "Current working directory: %s",
			run_fact(run, MANIFEST_DIRECTORY));
	report_add_line(report,
			"Collector version: `%s'; experiment version %s",
			run_fact(run, MANIFEST_WRITER),
			run_fact(run, MANIFEST_VERSION));
	report_add_line(report, "Host `%s', OS `%s', architecture `%s'",
			run_fact(run, MANIFEST_HOST),
			run_fact(run, MANIFEST_KERNEL),
			run_fact(run, MANIFEST_ARCH));
	if (experiment_fact(run->experiment, MANIFEST_CPU_COUNT))
		report_add_line(report, "  %s CPUs, %s (%s)",
				run_fact(run, MANIFEST_CPU_COUNT),
				run_fact(run, MANIFEST_CPU_NAME),
				run_fact(run, MANIFEST_CPU_ID));
}

static void add_run(struct report *report, const struct profile *profile,
		    size_t index)
{
	const struct run *run = &profile->runs.items[index];
	report_add_line(report, "Experiment: %s", run->experiment->path);
	report_add_line(report, "%s",
			profile->notes.count ? "See the notes below"
					     : "No errors");
	vector_for_each(fact, &run->experiment->facts)
		if (strcmp(fact->key, MANIFEST_COMMENT) == 0)
			report_add_line(report, "Comment: %s", fact->value);
	report_add_empty_line(report);
	add_target(report, profile, index);
	add_host(report, run);
	add_parameters(report, run);
	report_add_empty_line(report);
	report_add_line(report, "Experiment started %s",
			run_start_date(report, run));
	report_add_line(report, "Data Collection Duration: %.9f",
			(double)run->duration_ns / NS_PER_S);
	add_quality_lines(report, profile,
			  (struct run_range){ index, index + 1 });
}

struct error *command_header(struct analysis *analysis, char **args)
{
	struct run_range range;
	struct error *err = parse_run_range(analysis, args[0], &range);
	if (err)
		return err;
	// A missing binary is noticed only when its addresses are looked up. Do
	// that now, so that the header's notes include it.
	query_sites(analysis->query, PER_FUNCTION);

	AUTO(report_deinit) struct report report = { .name = "header" };
	for (size_t i = range.first; i < range.end; i++) {
		if (i > range.first)
			report_add_empty_line(&report);
		add_run(&report, analysis->profile, i);
	}
	add_run_fields(&report, analysis->profile, range);
	add_note_lines(&report, analysis->profile);
	return analysis_print(analysis, &report);
}

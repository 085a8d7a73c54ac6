#include "analyzer/views/run_facts.h"

#include <inttypes.h>
#include <strings.h>
#include <time.h>

#include "analyzer/query/selection.h"
#include "common/safe/number.h"
#include "common/safe/recording/manifest.h"

struct error *parse_run_range(const struct analysis *analysis, const char *id,
			      struct run_range *ret)
{
	*ret = query_runs(analysis->query);
	if (!id || strcasecmp(id, "all") == 0)
		return NULL;
	size_t number;
	if (!number_parse(id, &number) || !number ||
	    number > analysis->profile->runs.count)
		return error_new("there is no experiment %s; "
				 "experiment_list gives their numbers",
				 id);
	*ret = (struct run_range){ number - 1, number };
	return NULL;
}

const char *run_fact(const struct run *run, const char *key)
{
	const char *value = experiment_fact(run->experiment, key);
	return value ? value : "?";
}

const char *run_command(struct report *report, const struct run *run)
{
	AUTO_FREE char *command = experiment_command(run->experiment);
	return report_format(report, "%s", command);
}

const char *run_start_date(struct report *report, const struct run *run)
{
	uint64_t date_ns;
	if (!experiment_number(run->experiment, MANIFEST_START_DATE_NS,
			       &date_ns))
		return "?";
	time_t seconds = (time_t)(date_ns / NS_PER_S);
	struct tm local;
	char text[64];
	if (!localtime_r(&seconds, &local) ||
	    !strftime(text, sizeof(text), "%a %b %e %T %Y", &local))
		return "?";
	return report_format(report, "%s", text);
}

struct run_sum {
	uint64_t samples, complete_stacks, lost_samples;
	uint64_t user_ns, system_ns, duration_ns;
	bool has_cpu_time;
};

static struct run_sum add_up(const struct profile *profile,
			     struct run_range range)
{
	struct run_sum sum = { .has_cpu_time = true };
	for (size_t i = range.first; i < range.end; i++) {
		const struct run *run = &profile->runs.items[i];
		sum.samples += run->samples;
		sum.complete_stacks += run->complete_stacks;
		sum.lost_samples += run->experiment->lost_samples;
		sum.user_ns += run->user_ns;
		sum.system_ns += run->system_ns;
		sum.duration_ns += run->duration_ns;
		sum.has_cpu_time &= run->has_cpu_time;
	}
	return sum;
}

// As in "a.er exited with status 3"; NULL if the run ended well.
static const char *describe_ending(struct report *report, const struct run *run)
{
	AUTO_FREE char *ending = experiment_ending(run->experiment);
	return ending ? report_format(report, "%s %s", run->experiment->path,
				      ending)
		      : NULL;
}

void add_ending_lines(struct report *report, const struct profile *profile,
		      struct run_range range)
{
	for (size_t i = range.first; i < range.end; i++) {
		const char *text =
			describe_ending(report, &profile->runs.items[i]);
		if (text)
			report_add_line(report, "%s.", text);
	}
}

void add_ending_field(struct report *report, const struct profile *profile,
		      struct run_range range)
{
	const char *text = NULL;
	for (size_t i = range.first; i < range.end && !text; i++)
		text = describe_ending(report, &profile->runs.items[i]);
	if (text)
		report_add_field(report, "ending", cell_text(text));
}

void add_run_fields(struct report *report, const struct profile *profile,
		    struct run_range range)
{
	struct run_sum sum = add_up(profile, range);
	if (range.first < range.end) {
		const struct run *first = &profile->runs.items[range.first];
		report_add_field(report, "experiment",
				 cell_text(first->experiment->path));
		report_add_field(report, "command",
				 cell_text(run_command(report, first)));
	}
	report_add_field(report, "experiments",
			 cell_count(range.end - range.first));
	report_add_field(report, "samples", cell_count(sum.samples));
	report_add_field(report, "complete_stacks",
			 cell_count(sum.complete_stacks));
	report_add_field(report, "lost_samples", cell_count(sum.lost_samples));
	report_add_field(report, "cpu_seconds",
			 sum.has_cpu_time
				 ? cell_seconds(sum.user_ns + sum.system_ns)
				 : cell_null());
	report_add_field(report, "duration_seconds",
			 cell_seconds(sum.duration_ns));
	add_ending_field(report, profile, range);
}

void add_quality_lines(struct report *report, const struct profile *profile,
		       struct run_range range)
{
	struct run_sum sum = add_up(profile, range);
	if (sum.samples) {
		// Round down, so that 100% is printed only if every stack is
		// complete.
		double share = floor(10000 * (double)sum.complete_stacks /
				     (double)sum.samples);
		report_add_line(report,
				"Samples: %" PRIu64 "; with a complete stack: "
				"%" PRIu64 " (%.2f%%); lost: %" PRIu64,
				sum.samples, sum.complete_stacks, share / 100,
				sum.lost_samples);
	} else {
		report_add_line(report, "Samples: 0; lost: %" PRIu64,
				sum.lost_samples);
	}
	if (sum.has_cpu_time)
		report_add_line(report,
				"CPU time by the kernel's account: %.3f s "
				"(user %.3f, system %.3f)",
				(double)(sum.user_ns + sum.system_ns) /
					NS_PER_S,
				(double)sum.user_ns / NS_PER_S,
				(double)sum.system_ns / NS_PER_S);
}

void add_note_lines(struct report *report, const struct profile *profile)
{
	report->has_notes_in_lines = true;
	vector_for_each(note, &profile->notes)
		report_add_line(report, "Note: %s", *note);
}

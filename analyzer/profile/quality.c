// Finds how long a run took, and writes the notes that tell the user what it
// lost, cut short or approximated.
#include <inttypes.h>

#include "analyzer/profile/internal.h"
#include "common/safe/recording/manifest.h"

// If a smaller share of the stacks could not be unwound, the <truncated> row
// says enough, and there is no note.
enum {
	NOTED_INCOMPLETE_PERCENT = 1
};

static void note_threads(struct profile *profile, uint32_t run)
{
	const struct run_data *data = &profile->data->runs.items[run];
	if (data->thread_flags & THREAD_TIMER_ONLY)
		run_note(profile, run,
			 "Threads without a perf event were sampled by a CPU "
			 "timer, which fires only on the kernel's tick and can "
			 "misjudge periodic work.");
	if (data->thread_flags & THREAD_PERIOD_WIDENED)
		run_note(profile, run,
			 "The sampling period of some threads was widened, to "
			 "bound the cost of sampling them; they have fewer, "
			 "heavier samples.");
}

static void note_stacks(struct profile *profile, uint32_t index)
{
	const struct run *run = &profile->runs.items[index];
	uint64_t cut = profile->data->runs.items[index].cut_stacks;
	uint64_t not_unwound = run->samples - run->complete_stacks - cut;
	if (cut)
		run_note(profile, index,
			 "%" PRIu64 " of %" PRIu64 " stacks were recorded only "
			 "in part; they start at <truncated>.",
			 cut, run->samples);
	if (not_unwound &&
	    not_unwound * 100 >= run->samples * NOTED_INCOMPLETE_PERCENT)
		run_note(profile, index,
			 "%" PRIu64 " of %" PRIu64 " stacks could not be "
			 "unwound to the end; they start at <truncated>.",
			 not_unwound, run->samples);
}

// A run that was killed has no end in its manifest, so the last usage record
// and the last sample count too.
static uint64_t find_end(const struct experiment *experiment,
			 uint64_t last_sample_ns)
{
	uint64_t end_ns = 0;
	experiment_number(experiment, MANIFEST_END_NS, &end_ns);
	vector_for_each(image, &experiment->images)
		vector_for_each(usage, &image->usage)
			end_ns = MAX(end_ns, usage->time_ns);
	return MAX(end_ns, last_sample_ns);
}

void quality_add_notes(struct profile *profile, uint32_t index)
{
	struct run *run = &profile->runs.items[index];
	const struct run_data *data = &profile->data->runs.items[index];
	const struct experiment *experiment = run->experiment;
	run->duration_ns =
		time_in_run(run, find_end(experiment, data->last_sample_ns));

	vector_for_each(note, &experiment->notes)
		run_note(profile, index, "%s", *note);
	uint64_t damaged = experiment->damaged_bytes + data->damaged_bytes;
	// The newest chunks of a live recording may be half written, which is
	// no damage.
	if (damaged && !experiment->live)
		run_note(profile, index,
			 "The experiment is damaged: %" PRIu64 " bytes could "
			 "not be read, and were skipped.",
			 damaged);
	if (experiment->lost_samples)
		run_note(profile, index,
			 "%" PRIu64 " samples were lost while recording.",
			 experiment->lost_samples);
	note_threads(profile, index);
	note_stacks(profile, index);
}

void profile_update_notes(struct profile *profile)
{
	for (size_t i = 0; i < object_set_count(profile->objects); i++) {
		const char *problem =
			object_note(object_set_at(profile->objects, i));
		if (problem)
			notes_add(&profile->notes, "%s", problem);
	}
	const char *copy;
	for (size_t i = 0;
	     (copy = object_set_damaged_copy(profile->objects, i)); i++)
		notes_add(&profile->notes,
			  "%s is damaged, and was skipped; to replace it, "
			  "delete it and use -archive.",
			  copy);
	vector_for_each(run, &profile->runs) {
		if (run->experiment->counts.counters.count &&
		    !run->experiment->channels.count)
			notes_add(&profile->notes,
				  "%s holds counts, not samples; try -counts.",
				  run->experiment->path);
	}
}

#include "analyzer/input/erprof/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "analyzer/input/erprof/integrity.h"
#include "analyzer/input/erprof/load_counts.h"
#include "analyzer/input/erprof/recordings.h"
#include "analyzer/input/trace/trace_channels.h"
#include "common/base/activity.h"
#include "common/base/file.h"
#include "common/format/checksums.h"
#include "common/safe/affix.h"
#include "common/safe/descriptor/descriptor.h"
#include "common/safe/number.h"
#include "common/safe/recording/manifest.h"

enum {
	MAX_MANIFEST_SIZE = 64 << 20
};

// Takes any directory, so that an experiment which has lost its manifest still
// opens, and any other directory gets an error that says what it lacks.
static bool is_directory(UNUSED const char *path, struct bytes head)
{
	return !head.data;
}

// Whether reports compute figures from this key. If the manifest fails its
// checksum such keys are dropped, and those that only describe the run are
// kept.
static bool affects_results(const char *key)
{
	static const char *const keys[] = {
		MANIFEST_START_NS, MANIFEST_START_DATE_NS,
		MANIFEST_END_NS,   MANIFEST_WAIT_STATUS,
		MANIFEST_USER_NS,  MANIFEST_SYSTEM_NS,
		MANIFEST_STUDY,
	};
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static struct error *read_manifest(struct experiment *experiment, int dir_fd,
				   bool has_changed)
{
	AUTO(file_unmap) struct bytes file = { 0 };
	struct error *err = file_map_at_most(dir_fd, MANIFEST_NAME,
					     MAX_MANIFEST_SIZE, &file);
	if (err)
		return err;

	char *text = experiment_own(experiment, xcalloc(file.size + 1, 1));
	// A stray NUL would hide the rest of the text, so it only ends its
	// line.
	for (size_t i = 0; i < file.size; i++)
		text[i] = file.data[i] ? (char)file.data[i] : '\n';
	for (struct fact fact; manifest_next(&text, &fact.key, &fact.value);) {
		if (has_changed && affects_results(fact.key))
			continue;
		vector_push(&experiment->facts, fact);
		if (strcmp(fact.key, MANIFEST_NOTE) == 0)
			notes_add(&experiment->notes, "%s", fact.value);
	}

	if (has_changed)
		notes_add(&experiment->notes,
			  "The manifest is damaged or was edited: its times, "
			  "totals and studies were skipped, and its settings "
			  "and names may be wrong.");
	else if (!experiment_fact(experiment, MANIFEST_VERSION))
		return error_new("its manifest is not an experiment's");
	return NULL;
}

static struct error *check_version(const struct experiment *experiment,
				   bool manifest_changed)
{
	const char *version = experiment_fact(experiment, MANIFEST_VERSION);
	const char *at = version;
	uint64_t major;
	// Digits that do not fit a number stand for a newer version too.
	if (!at || digit_value(*at) > 9 ||
	    (number_take(&at, 10, &major) && major <= FORMAT_MAJOR))
		return NULL;
	return error_new(
		"it has format %.20s, and this erprof reads up to "
		"%d.x; install a newer erprof%s",
		version, FORMAT_MAJOR,
		manifest_changed
			? ", or delete its manifest, which fails its checksum"
			: "");
}

bool directory_has_parts(const char *path)
{
	DIR *listing = opendir(path);
	if (!listing)
		return false;
	const struct dirent *entry;
	while ((entry = readdir(listing)) &&
	       !starts_with(entry->d_name, PART_PREFIX))
		;
	bool found = entry;
	closedir(listing);
	return found;
}

// Whether a directory with neither a manifest nor a recording still holds
// something to report: the counts of a counting run, or the parts of an MPI
// job.
static bool has_data(const char *path, int dir_fd)
{
	return faccessat(dir_fd, CHECKSUMS_NAME, F_OK, 0) == 0 &&
	       (faccessat(dir_fd, COUNTS_NAME, F_OK, 0) == 0 ||
		directory_has_parts(path));
}

// Returns the error for a directory that has nothing to read. Consumes `cause`,
// the error from opening its manifest.
static struct error *explain_missing_manifest(int dir_fd, struct error *cause)
{
	int number = error_errno(cause);
	if (number != ENOENT)
		return cause;
	error_destroy(cause);
	if (faccessat(dir_fd, "log.xml", F_OK, 0) == 0)
		return error_new("this experiment was written by gprofng, "
				 "whose format erprof does not read; use "
				 "'gprofng display text', or record it again "
				 "with erprof's collect");
	return error_new("not an experiment: the directory is empty or has no "
			 "manifest; 'collect PROGRAM' records one");
}

static void add_waiting_channels(struct experiment *experiment)
{
	vector_push(&experiment->channels,
		    (struct channel){ .source = WEIGHT_RUNNABLE_NS,
				      .name = "runnable",
				      .title = "Runnable Time",
				      .unit = UNIT_NS });
	vector_push(&experiment->channels,
		    (struct channel){ .source = WEIGHT_BLOCKED_NS,
				      .name = "blocked",
				      .title = "Blocked Time",
				      .unit = UNIT_NS });
}

// Several entries of the descriptor can share a tag. They then feed one
// channel, which the first of them names.
static void add_counter_channel(struct experiment *experiment,
				const struct counter_entry *entry)
{
	uint32_t source = WEIGHT_FIRST_COUNTER + entry->tag;
	vector_for_each(channel, &experiment->channels)
		if (channel->source == source)
			return;

	bool is_time = entry->use_perf_event_type &&
		       entry->type == PERF_TYPE_SOFTWARE &&
		       entry->config <= PERF_COUNT_SW_TASK_CLOCK;
	struct channel channel = {
		.source = source,
		.name = experiment_own(experiment, xstrdup(entry->name)),
		.unit = is_time ? UNIT_NS : UNIT_EVENTS,
	};
	if (is_time)
		channel.title = experiment_own(
			experiment, xasprintf("%s Time", entry->name));
	vector_push(&experiment->channels, channel);
}

// The descriptor holds collect's settings, and so says which kinds of weight
// the samples carry. Each kind becomes a channel.
static void read_descriptor(struct experiment *experiment,
			    bool manifest_changed)
{
	const char *text = experiment_fact(experiment, MANIFEST_DESCRIPTOR);
	AUTO_FREE struct descriptor *descriptor = xmalloc(sizeof(*descriptor));
	struct descriptor_fault fault;
	if (!text || !descriptor_parse(text, descriptor, &fault)) {
		notes_add(&experiment->notes,
			  "The manifest is damaged or missing, so only CPU "
			  "time is shown.");
		experiment_add_clock(experiment, true);
		return;
	}

	// Damage may have removed the clock from the descriptor, so a changed
	// manifest does not rule out clock samples.
	if (descriptor->clock_period_us ||
	    (manifest_changed && experiment->images.count))
		experiment_add_clock(experiment, true);
	if (descriptor->wall)
		add_waiting_channels(experiment);
	experiment->has_window =
		descriptor->window_start_ms || descriptor->window_end_ms;
	for (size_t i = 0; i < descriptor->counter_count; i++)
		add_counter_channel(experiment, &descriptor->counters[i]);
	trace_channels_add(experiment, descriptor);
	experiment->follows_all =
		descriptor->follow == FOLLOW_ON && !descriptor->pause_signal &&
		!descriptor->window_start_ms && !descriptor->window_end_ms;
}

static int is_recording(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');
	return suffix && strcmp(suffix, RECORDING_SUFFIX) == 0;
}

static struct error *add_recordings(struct experiment *experiment, int dir_fd,
				    const struct changed_files *changed)
{
	struct dirent **entries;
	int count = scandirat(dir_fd, ".", &entries, is_recording, versionsort);
	if (count < 0)
		return error_from_errno(errno, "cannot list it");

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (!activity_must_stop())
			recordings_add(experiment, dir_fd, name,
				       changed_files_have(changed, name));
		free(entries[i]);
	}
	free(entries);
	return NULL;
}

// If the manifest does not say when the run started, the earliest image does.
static void find_start(struct experiment *experiment)
{
	if (experiment_number(experiment, MANIFEST_START_NS,
			      &experiment->start_ns))
		return;
	vector_for_each(image, &experiment->images)
		if (!experiment->start_ns ||
		    image->record.time_ns < experiment->start_ns)
			experiment->start_ns = image->record.time_ns;
}

static void find_rank(struct experiment *experiment)
{
	uint64_t rank;
	if (!experiment_number(experiment, MANIFEST_RANK, &rank) ||
	    rank > INT32_MAX)
		return;
	experiment->rank = (int64_t)rank;
}

// The parts of an MPI job share the archive of the job's directory, which is
// their parent. The -archive command writes into that archive, so we check that
// the parent really is an experiment instead of believing the part's manifest.
// The part's real path is used, so that a symbolic link cannot choose the
// parent.
static void find_shared_archive(struct experiment *experiment)
{
	AUTO_FREE char *part = lrealpath(experiment->path);
	const char *name = lbasename(part);
	if (!starts_with(name, PART_PREFIX))
		return;
	AUTO_FREE char *job = xstrndup(part, name - part);
	AUTO_FREE char *manifest = concat(job, MANIFEST_NAME, NULL);
	AUTO_FREE char *checksums = concat(job, CHECKSUMS_NAME, NULL);
	if (access(manifest, F_OK) == 0 || access(checksums, F_OK) == 0)
		experiment->binaries_path = concat(job, ARCHIVE_NAME, NULL);
}

static void note_ending(struct experiment *experiment)
{
	// A missing end time is a sign of trouble only if `collect` was there
	// to write one. It was not if the library was preloaded by hand, in
	// which case the manifest names no engine. An MPI job has no end time
	// either; only its parts do.
	bool had_collect = experiment_fact(experiment, MANIFEST_ENGINE) &&
			   !experiment_fact(experiment, MANIFEST_RANK_COUNT);
	if (experiment->live) {
		experiment->shortcoming = "is still being written";
		notes_add(&experiment->notes,
			  "The experiment is still being written; this is what "
			  "it holds so far.");
	} else if (had_collect &&
		   !experiment_fact(experiment, MANIFEST_END_NS)) {
		experiment->shortcoming =
			"has no end, as if collect was killed";
		notes_add(&experiment->notes,
			  "collect did not see the program end, and may have "
			  "been killed; this is what had been recorded.");
	} else if (experiment_fact(experiment, MANIFEST_UNLIKE_RUN)) {
		experiment->shortcoming =
			"has a repeated run that ended unlike its first";
	}
}

static struct error *open_directory(struct experiment *experiment)
{
	AUTO(close_fd)
	int dir_fd = open(experiment->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir_fd < 0)
		return error_from_errno(errno, "cannot open it");

	experiment->format_state = recordings_create();
	experiment->archive_path =
		xasprintf("%s/%s", experiment->path, ARCHIVE_NAME);

	AUTO(changed_files_deinit)
	struct changed_files changed = integrity_check(experiment, dir_fd);
	bool manifest_changed = changed_files_have(&changed, MANIFEST_NAME);
	// Recordings are worth reading even without a manifest.
	struct error *no_manifest =
		read_manifest(experiment, dir_fd, manifest_changed);
	struct error *err = check_version(experiment, manifest_changed);
	if (!err)
		err = add_recordings(experiment, dir_fd, &changed);
	if (!err && no_manifest && !experiment->images.count &&
	    !has_data(experiment->path, dir_fd))
		return explain_missing_manifest(dir_fd, no_manifest);
	if (no_manifest && error_errno(no_manifest) != ENOENT)
		notes_add(&experiment->notes, "The manifest was skipped: %s.",
			  error_message(no_manifest));
	error_destroy(no_manifest);
	if (err)
		return err;

	recordings_finish(experiment);
	read_descriptor(experiment, manifest_changed);
	find_start(experiment);
	find_rank(experiment);
	find_shared_archive(experiment);
	load_counts(experiment, dir_fd,
		    changed_files_have(&changed, COUNTS_NAME));
	if (!manifest_changed)
		note_ending(experiment);
	return NULL;
}

const struct experiment_format directory_format = {
	.recognizes = is_directory,
	.open = open_directory,
	.close = recordings_destroy,
	.read_batch = recordings_read_batch,
	.destroy_scratch = recordings_destroy_scratch,
};

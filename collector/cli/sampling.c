#include "collector/cli/sampling.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/cli/plan.h"
#include "collector/engine/offcpu/waits.h"
#include "collector/launch/environment.h"
#include "collector/launch/launch.h"
#include "collector/store/destination.h"
#include "collector/store/notes.h"
#include "collector/store/pack.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"
#include "common/format/checksums.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

struct run {
	const struct options *options;
	char program_path[PATH_MAX]; // Empty if there is no program to start.
	struct plan *plan;
	struct archive *archive;
	struct destination destination;
	struct launch launch; // In use while its pid is set.
	struct ring *ring;
	struct waits *waits;
	int failure_status; // For an error that is the program's.
};

static void run_deinit(struct run *run)
{
	ring_destroy(run->ring);
	waits_finish(run->waits);
	destination_deinit(&run->destination);
	archive_destroy(run->archive);
	plan_destroy(run->plan);
}

static struct error *make_plan(struct run *run)
{
	const char *name = run->options->command[0];
	struct error *err = name ? launch_find(name, run->program_path) : NULL;
	if (err) {
		run->failure_status = launch_failure_status(err);
		return err;
	}
	return plan_create(run->options, name ? run->program_path : NULL,
			   &run->plan);
}

static int report_failure(const struct run *run, struct error *err)
{
	int status = launch_report_failure(err);
	return W_EXITCODE(run->failure_status ? run->failure_status : status,
			  0);
}

static struct error *create_experiment(struct run *run)
{
	struct error *err = destination_create(
		run->options, run->plan->descriptor_text, &run->destination);
	if (err)
		return err;
	manifest_append(run->destination.path, MANIFEST_ENGINE,
			run->plan->engine == ENGINE_RING ? "ring" : "preload");
	if (run->options->verbose)
		inform("recording %s with the descriptor %s",
		       run->destination.path, run->plan->descriptor_text);
	return NULL;
}

static struct error *prepare_preload(struct run *run)
{
	char *const *command = run->options->command;
	AUTO_FREE char *library = NULL;
	struct error *err =
		environment_find_libraries(&run->plan->descriptor, &library);
	if (!err)
		err = create_experiment(run);
	if (err)
		return err;
	AUTO(settings_deinit)
	struct settings settings = environment_settings(
		library, run->plan->descriptor_text, run->destination.path,
		run->plan->follow_pattern);
	environment_allow_sanitizers(&settings);
	AUTO_FREE char **environment = environment_with(&settings);
	return launch_prepare(run->program_path, command, environment,
			      &run->launch);
}

// With the ring engine the control signals are ours. A program that is started
// ignores them, in case they are sent to its whole process group.
static struct error *reach_target(struct run *run)
{
	const struct descriptor *descriptor = &run->plan->descriptor;
	const int signals[] = { descriptor->pause_signal,
				descriptor->sample_signal };
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i])
			signal(signals[i], SIG_IGN);
	pid_t pid = run->options->attach_pid;
	struct error *err =
		pid ? launch_attach(pid, &run->launch)
		    : launch_prepare(run->program_path, run->options->command,
				     environ, &run->launch);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i])
			sigaddset(&run->launch.own_signals, signals[i]);
	if (!err && (signals[0] || signals[1]))
		inform("send the signals of -y and -l to collect, process %d",
		       getpid());
	return err;
}

static struct ring_settings outside_settings(const struct run *run)
{
	struct ring_settings settings = {
		.target = run->plan->target,
		.descriptor = &run->plan->descriptor,
		.follow_pattern = run->plan->follow_pattern,
		.keeper = archive_keeper(run->archive),
	};
	settings.target.pid = run->launch.pid;
	return settings;
}

static struct error *prepare_ring(struct run *run)
{
	struct error *err = reach_target(run);
	if (err)
		return err;
	struct ring_settings settings = outside_settings(run);
	err = ring_create(&settings, &run->ring);
	if (!err)
		err = create_experiment(run);
	return err ? err : ring_start(run->ring, run->destination.path);
}

static struct error *start(struct run *run)
{
	run->archive = archive_create(run->options->archive);
	struct error *err = run->plan->engine == ENGINE_RING
				    ? prepare_ring(run)
				    : prepare_preload(run);
	if (!err)
		err = destination_join_group(&run->destination, run->options);
	if (!err && run->plan->descriptor.wall) {
		struct ring_settings settings = outside_settings(run);
		err = waits_start(&settings, run->ring, run->destination.path,
				  &run->waits);
	}
	if (err)
		return err;
	pid_t pid = run->launch.pid;
	manifest_append_number(run->destination.path, MANIFEST_PID, pid);
	if (run->launch.attached) {
		archive_attach(run->archive, pid);
		inform("sampling process %d into %s, until %s", pid,
		       run->destination.name,
		       run->plan->descriptor.window_end_ms
			       ? "the time is up"
			       : "it ends, or Ctrl-C");
		return NULL;
	}
	archive_keep_file(run->archive, run->program_path);
	err = launch_release(&run->launch);
	if (err)
		run->failure_status = launch_failure_status(err);
	else
		launch_drop_inherited_descriptors();
	return err;
}

static void wait_for_end(struct run *run)
{
	for (;;) {
		int timeout_ms = run->ring ? ring_work(run->ring) : -1;
		if (timeout_ms < 0 && run->launch.attached)
			return;
		int waits_ms = run->waits ? waits_work(run->waits) : -1;
		if (waits_ms >= 0 && (timeout_ms < 0 || waits_ms < timeout_ms))
			timeout_ms = waits_ms;
		enum launch_event event = launch_wait(
			&run->launch, run->ring ? ring_poll_fd(run->ring) : -1,
			timeout_ms);
		if (event == LAUNCH_ENDED)
			return;
		if (event == LAUNCH_SIGNALLED)
			ring_take_signal(run->ring, run->launch.signal);
	}
}

static void finish_ring(struct run *run)
{
	struct ring_summary summary = ring_finish(run->ring);
	ring_destroy(TAKE(run->ring));
	if (summary.throttle_count)
		note("the kernel throttled sampling %" PRIu64
		     " times, and what "
		     "it skipped is <unsampled>; sample less often, or raise "
		     "kernel.perf_event_max_sample_rate",
		     summary.throttle_count);
	if (summary.running_count && !run->launch.attached)
		note("processes that outlived the program (%zu) were sampled "
		     "only until it ended; use --pid for more",
		     summary.running_count);
	note_error(summary.kernel_symbol_failure,
		   "kernel frames have no names");
}

static void add_to_archive(void *archive, const struct meta_record *record)
{
	archive_add(archive, record);
}

static void begin_stage(const char *stage)
{
	activity_begin(stage, 0);
	progress_line_show("the experiment");
}

static struct pack_summary pack_and_archive(struct run *run)
{
	const char *path = run->destination.path;
	begin_stage("Compressing the experiment");
	struct pack_summary summary =
		pack_recordings(path, add_to_archive, run->archive);
	if (summary.failure)
		inform("the experiment is whole, but not compressed: %s",
		       error_message(summary.failure));
	error_destroy(TAKE(summary.failure));
	begin_stage("Archiving binaries");
	archive_write(run->archive, run->destination.whole_path, path);
	checksums_seal(path);
	progress_line_hide();
	activity_end();
	return summary;
}

static void finish(struct run *run)
{
	if (run->ring)
		finish_ring(run);
	if (waits_finish(TAKE(run->waits)))
		note("wall lacks the time that some threads were blocked: "
		     "/proc hides a process that "
		     "is another user's, or where kernel.yama.ptrace_scope "
		     "forbids; run as root");
	launch_finish(&run->launch);
	destination_record_end(&run->destination, &run->launch);

	struct pack_summary summary = pack_and_archive(run);
	if (summary.stop_reason)
		inform("recording stopped early; `analyze %s -header` says why",
		       run->destination.name);
	if (summary.live_count)
		inform("processes that outlive the program go on recording "
		       "into %s",
		       run->destination.name);
	// A script chose its own name, or can do without the hint.
	if (!run->options->experiment_name && isatty(STDERR_FILENO))
		inform("wrote %s; try `analyze %s -functions`",
		       run->destination.name, run->destination.name);
}

int sampling_run(const struct options *options)
{
	AUTO(run_deinit)
	struct run run = { .options = options, .destination.fd = -1 };
	struct error *err = make_plan(&run);
	if (!err)
		err = start(&run);
	if (err) {
		if (run.launch.pid)
			launch_finish(&run.launch);
		destination_remove(&run.destination);
		return report_failure(&run, err);
	}
	wait_for_end(&run);
	finish(&run);
	return run.launch.wait_status;
}

int sampling_print_environment(const struct options *options)
{
	AUTO(run_deinit)
	struct run run = { .options = options, .destination.fd = -1 };
	AUTO_FREE char *library = NULL;
	// Nothing is run, so the program need not exist yet.
	bool found = options->command[0];
	if (found) {
		struct error *missing =
			launch_find(options->command[0], run.program_path);
		found = !missing;
		error_destroy(missing);
	}
	struct error *err = plan_create(
		options, found ? run.program_path : NULL, &run.plan);
	if (!err)
		err = environment_find_libraries(&run.plan->descriptor,
						 &library);
	if (!err)
		err = destination_choose(options, &run.destination);
	if (err)
		return report_failure(&run, err);
	if (access(run.destination.path, F_OK) == 0)
		inform("-n removes nothing: delete %s before you use these",
		       run.destination.name);

	AUTO(settings_deinit)
	struct settings settings = environment_settings(
		library, run.plan->descriptor_text, run.destination.path,
		run.plan->follow_pattern);
	vector_for_each(setting, &settings)
		puts(*setting);
	return 0;
}

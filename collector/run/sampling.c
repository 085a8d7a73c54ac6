#include "collector/run/sampling.h"

#include <assert.h>
#include <unistd.h>

#include "collector/store/notes.h"
#include "collector/store/pack.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"
#include "common/format/checksums.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

struct run {
	const struct sampling_plan *plan;
	struct archive *archive;
	struct destination destination;
	struct launch launch; // In use while its pid is set.
	struct engine_context context;
	struct engine_list engines;
};

static void run_deinit(struct run *run)
{
	engine_list_destroy(&run->engines);
	variable_list_deinit(&run->context.variables);
	destination_deinit(&run->destination);
	archive_destroy(run->archive);
}

static bool needs_control_signals(const struct sampling_plan *plan)
{
	for (size_t i = 0; i < plan->engine_count; i++)
		if (plan->engines[i]->needs_control_signals)
			return true;
	return false;
}

// Makes the program's process, or attaches. If the signals of -y and -l are for
// `collect`, the program inherits SIG_IGN for them, so that it survives one
// that is sent to the whole process group.
static struct error *open_target(struct run *run)
{
	const struct sampling_plan *plan = run->plan;
	if (!needs_control_signals(plan))
		return launch_open(&plan->target, &run->launch);

	const int signals[] = { plan->settings.descriptor.pause_signal,
				plan->settings.descriptor.sample_signal };
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i])
			signal(signals[i], SIG_IGN);
	struct error *err = launch_open(&plan->target, &run->launch);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i])
			sigaddset(&run->launch.own_signals, signals[i]);
	if (signals[0] || signals[1])
		inform("send the signals of -y and -l to collect, process %d",
		       getpid());
	return NULL;
}

static struct error *open_engines(struct run *run)
{
	run->context = (struct engine_context){
		.settings = &run->plan->settings,
		.pid = run->launch.pid,
		.is_attached = run->launch.attached,
		.keeper = archive_keeper(run->archive),
		.note = note,
	};
	struct error *err = NULL;
	for (size_t i = 0; !err && i < run->plan->engine_count; i++)
		err = engine_list_open(&run->engines, run->plan->engines[i],
				       &run->context);
	return err;
}

static struct error *create_experiment(struct run *run)
{
	const struct sampling_plan *plan = run->plan;
	const char *descriptor = plan->settings.descriptor_text;
	struct error *err = destination_create(&plan->destination, descriptor,
					       &run->destination);
	if (err)
		return err;
	manifest_append(run->destination.path, MANIFEST_ENGINE,
			plan->engines[0]->name);
	manifest_append_number(run->destination.path, MANIFEST_PID,
			       run->launch.pid);
	if (plan->verbose)
		inform("recording %s with the descriptor %s",
		       run->destination.path, descriptor);
	return NULL;
}

static struct error *start_engines(struct run *run)
{
	run->context.experiment_path = run->destination.path;
	archive_start(run->archive, run->destination.whole_path);
	policy_init(&run->context.policy, &run->plan->settings.descriptor,
		    raw_clock_ns(CLOCK_MONOTONIC));
	return engine_list_start(&run->engines);
}

// Does all that comes before the program's exec, in the order of engine.h.
static struct error *prepare(struct run *run)
{
	run->archive = archive_create(run->plan->archive);
	struct error *err = open_target(run);
	if (!err)
		err = open_engines(run);
	if (!err)
		err = create_experiment(run);
	return err ?: start_engines(run);
}

static void announce_attach(struct run *run)
{
	archive_attach(run->archive, run->launch.pid);
	inform("sampling process %d into %s, until %s", run->launch.pid,
	       run->destination.name,
	       run->plan->settings.descriptor.window_end_ms
		       ? "the time is up"
		       : "it ends, or Ctrl-C");
}

static struct error *release_program(struct run *run)
{
	const struct variable_list *variables = &run->context.variables;
	archive_keep_file(run->archive, run->plan->target.program_path);
	struct error *err = launch_release(&run->launch, variables->items,
					   variables->count);
	if (!err)
		launch_drop_inherited_descriptors();
	return err;
}

// Undoes a start that failed, so that no process and no experiment is left.
static void abandon(struct run *run)
{
	if (run->launch.pid)
		launch_finish(&run->launch);
	engine_list_destroy(&run->engines);
	archive_wait_for_copies(run->archive);
	destination_remove(&run->destination);
}

static void handle_control_signal(struct run *run, int number)
{
	if (number == run->plan->settings.descriptor.pause_signal)
		policy_toggle_pause(&run->context.policy);
	else
		engine_list_record_usage(&run->engines);
}

// Drives the engines until the program ends. An attach also ends as soon as
// nothing more can be recorded.
static void record(struct run *run)
{
	const struct policy *policy = &run->context.policy;
	for (;;) {
		// The time is read first, so that the engines have seen every
		// change of the policy up to it.
		uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
		uint64_t due_ns = engine_list_work(&run->engines);
		if (run->launch.attached && policy_is_over(policy, now_ns))
			return;
		uint64_t change_ns = policy_next_change_ns(policy, now_ns);
		enum launch_event event =
			launch_wait(&run->launch, run->engines.poll_fds,
				    run->engines.count, MIN(due_ns, change_ns));
		if (event == LAUNCH_ENDED)
			return;
		if (event == LAUNCH_SIGNALLED)
			handle_control_signal(run, run->launch.signal);
	}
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
		inform("the experiment is not compressed: %s",
		       error_message(summary.failure));
	error_destroy(TAKE(summary.failure));
	begin_stage("Archiving binaries");
	if (summary.live_count)
		archive_add_survivors(run->archive, path);
	archive_write(run->archive, run->destination.whole_path, path,
		      summary.has_stacks || summary.live_count);
	checksums_seal(path);
	progress_line_hide();
	activity_end();
	return summary;
}

static void finish(struct run *run)
{
	engine_list_finish(&run->engines);
	engine_list_destroy(&run->engines);
	launch_finish(&run->launch);
	archive_wait_for_copies(run->archive);
	if (destination_is_gone(&run->destination) ||
	    !destination_confirm(&run->destination, run->launch.wait_status))
		return;
	destination_record_end(&run->destination, run->launch.wait_status,
			       run->launch.attached ? NULL
						    : &run->launch.usage);

	struct pack_summary summary = pack_and_archive(run);
	if (summary.stop_reason)
		inform("recording stopped early; `analyze %s -header` says why",
		       run->destination.name);
	if (summary.live_count)
		inform("processes that outlive the program go on recording "
		       "into %s",
		       run->destination.name);
	// The hint is for a person at a terminal who did not choose the name.
	if (!run->plan->destination.experiment_name && isatty(STDERR_FILENO))
		inform("wrote %s; try `analyze %s -functions`",
		       run->destination.name, run->destination.name);
}

int sampling_run(const struct sampling_plan *plan)
{
	assert(plan->engine_count > 0);
	AUTO(run_deinit)
	struct run run = { .plan = plan, .destination.fd = -1 };
	struct error *err = prepare(&run);
	if (err) {
		abandon(&run);
		return launch_report_failure(err);
	}
	if (run.launch.attached) {
		announce_attach(&run);
	} else if ((err = release_program(&run))) {
		abandon(&run);
		return launch_report_cannot_run(err);
	}
	destination_commit(&run.destination);
	record(&run);
	finish(&run);
	return run.launch.wait_status;
}

#include "collector/run/count.h"

#include <sys/wait.h>
#include <unistd.h>

#include "collector/engine/count/counting.h"
#include "collector/run/count_table.h"
#include "collector/store/notes.h"
#include "common/base/file.h"
#include "common/format/checksums.h"
#include "common/safe/policy.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

// All the runs of one command. There are several only with --repeat.
struct session {
	const struct count_plan *plan;
	struct counts counts;
	struct count_table table;
	char *subject;
	struct destination destination; // In use while it has a path.
	FILE *file; // The experiment's file of counts, or NULL.
	struct launch launch; // Of the latest run.
	int first_wait_status;
	bool cannot_run; // The error is that the program's exec failed.
};

// One run. Times are from its start.
struct run {
	uint32_t number;
	struct counting *counting; // NULL once the counting is over.
	uint64_t origin_ns; // On the monotonic clock.
	struct policy policy;
	uint64_t interval_start_ns;
	bool is_enabled;
};

static void session_deinit(struct session *session)
{
	if (session->file)
		fclose(session->file);
	if (session->table.out && session->table.out != stdout)
		fclose(session->table.out);
	destination_deinit(&session->destination);
	vector_deinit(&session->table.cpus);
	counts_deinit(&session->counts);
	free(session->subject);
}

static char *subject_of(const struct count_plan *plan)
{
	const char *program = plan->target.command[0];
	if (plan->options.system_wide)
		return concat("the whole machine", program ? " during " : NULL,
			      program, NULL);
	return program ? xstrdup(program)
		       : xasprintf("process %d", plan->target.attach_pid);
}

// If a program is run, standard output is its own, so the tables go to standard
// error. They use a buffered stream, so that a table is written in one piece
// and not mixed with the program's lines.
static FILE *open_table_stream(const struct count_plan *plan)
{
	if (!plan->target.command[0])
		return stdout;
	return fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "w");
}

static struct error *create_experiment(struct session *session)
{
	const struct count_plan *plan = session->plan;
	struct destination *destination = &session->destination;
	struct error *err =
		destination_create(&plan->destination, "", destination);
	if (err)
		return err;
	manifest_append(destination->path, MANIFEST_ENGINE, "count");
	AUTO_FREE char *path = concat(destination->path, "/" COUNTS_NAME, NULL);
	session->file = fopen(path, "wxe");
	if (!session->file)
		return error_from_errno(errno, "cannot write in %s",
					destination->name);
	counts_write_counters(&session->counts, session->file);
	return stream_flush(session->file, path);
}

static struct error *prepare(struct session *session)
{
	const struct count_plan *plan = session->plan;
	counting_describe(&plan->groups, &session->counts);
	session->subject = subject_of(plan);
	session->table = (struct count_table){
		.out = open_table_stream(plan),
		.counts = &session->counts,
		.subject = session->subject,
		.studies = plan->studies,
		.catalog = plan->catalog,
		.per_cpu = plan->options.per_cpu,
	};
	if (!session->table.out)
		return error_from_errno(errno, "cannot use standard error");
	bool is_stored = plan->destination.experiment_name ||
			 plan->destination.parent_directory ||
			 plan->destination.group_name;
	return is_stored ? create_experiment(session) : NULL;
}

static void store_interval(struct session *session)
{
	if (!session->file)
		return;
	counts_write_interval(&session->counts,
			      session->counts.intervals.count - 1,
			      session->file);
	struct error *err = stream_flush(session->file, "them");
	if (err)
		fclose(TAKE(session->file));
	note_error(err, "later counts are not stored");
}

static uint64_t time_of(const struct run *run)
{
	return raw_clock_ns(CLOCK_MONOTONIC) - run->origin_ns;
}

// Reads the counters, and stores and prints what they gained. Returns false if
// they could not be read.
static bool end_interval(struct session *session, struct run *run,
			 uint64_t end_ns)
{
	struct counts_interval interval = { run->number, run->interval_start_ns,
					    end_ns };
	struct error *err = counting_read(run->counting, interval);
	if (err) {
		note_error(err, "counting stopped early");
		return false;
	}
	run->interval_start_ns = end_ns;
	store_interval(session);
	if (session->plan->options.interval_ms)
		count_table_print_interval(&session->table);
	return true;
}

// Intervals end at whole periods after the window opens, so that one late
// reading does not shift the later ones.
static uint64_t interval_end_ns(const struct session *session,
				const struct run *run)
{
	uint64_t period_ns = session->plan->options.interval_ms * NS_PER_MS;
	if (!period_ns)
		return TIME_NEVER;
	uint64_t late_ns =
		(run->interval_start_ns - run->policy.window_start_ns) %
		period_ns;
	return run->interval_start_ns - late_ns + period_ns;
}

static void enable(struct run *run, uint64_t now_ns)
{
	counting_enable(run->counting);
	run->is_enabled = true;
	run->interval_start_ns = now_ns;
}

// Enables, reads or closes the counters, if that is due. Returns the time at
// which to call it again.
static uint64_t work(struct session *session, struct run *run)
{
	if (!run->counting)
		return TIME_NEVER;
	uint64_t now_ns = time_of(run);
	uint64_t change_ns = policy_next_change_ns(&run->policy, now_ns);
	bool is_over = policy_is_over(&run->policy, now_ns);
	if (!run->is_enabled) {
		// If we overslept the whole window, it still gets a reading.
		if (!is_over && !policy_is_on(&run->policy, now_ns))
			return change_ns;
		enable(run, now_ns);
		return now_ns;
	}
	uint64_t end_ns = interval_end_ns(session, run);
	if (!is_over && now_ns < end_ns)
		return MIN(change_ns, end_ns);
	if (!end_interval(session, run, now_ns) || is_over)
		counting_close(TAKE(run->counting));
	return now_ns;
}

// Returns when the program ends. An attach also ends with the counting.
static void watch(struct session *session, struct run *run)
{
	while (run->counting || !session->launch.attached) {
		uint64_t due_ns = work(session, run);
		if (due_ns != TIME_NEVER)
			due_ns += run->origin_ns;
		if (launch_wait(&session->launch, NULL, 0, due_ns) ==
		    LAUNCH_ENDED)
			return;
	}
}

// Makes the program's process or attaches, and opens the counters on it.
static struct error *open_target(struct session *session, struct run *run)
{
	const struct count_plan *plan = session->plan;
	struct launch *launch = &session->launch;
	struct error *err = launch_open(&plan->target, launch);
	if (err)
		return err;
	struct counting_request request = {
		.pid = plan->options.system_wide ? -1 : launch->pid,
		.is_attached =
			plan->target.attach_pid && !plan->options.system_wide,
		.starts_on_exec = !launch->attached &&
				  !plan->options.system_wide &&
				  policy_starts_on(plan->descriptor),
		.per_cpu = plan->options.per_cpu,
		.new_processes = plan->descriptor->follow != FOLLOW_OFF,
	};
	run->is_enabled = request.starts_on_exec;
	err = counting_open(&session->plan->groups, &session->counts, &request,
			    &run->counting);
	if (err)
		launch_finish(launch);
	else if (counting_may_miss_threads(run->counting))
		note("threads kept starting while the counters were opened, so "
		     "some may not be counted");
	return err;
}

static struct error *start(struct session *session, struct run *run)
{
	const struct count_plan *plan = session->plan;
	struct error *err = open_target(session, run);
	if (err)
		return err;
	run->origin_ns = raw_clock_ns(CLOCK_MONOTONIC);
	policy_init(&run->policy, plan->descriptor, 0);
	if (!run->is_enabled && policy_is_on(&run->policy, 0))
		enable(run, 0);
	if (session->launch.attached) {
		inform("counting %s, until %s", session->subject,
		       plan->descriptor->window_end_ms ? "the time is up"
		       : plan->target.attach_pid       ? "it ends, or Ctrl-C"
						       : "Ctrl-C");
	} else if ((err = launch_release(&session->launch, NULL, 0))) {
		session->cannot_run = true;
		counting_close(run->counting);
		launch_finish(&session->launch);
	} else if (plan->options.repeat <= 1) {
		// With --repeat the descriptors stay open, for the later runs
		// to inherit.
		launch_drop_inherited_descriptors();
	}
	return err;
}

// A run that ends with another status than the first has not done the same
// work, and would spoil the mean.
static bool ended_like_first(struct session *session, const struct run *run)
{
	if (run->number == 0)
		session->first_wait_status = session->launch.wait_status;
	return session->launch.wait_status == session->first_wait_status;
}

// Sets `*may_repeat_ret` to whether a further run makes sense.
static struct error *run_once(struct session *session, uint32_t number,
			      bool *may_repeat_ret)
{
	struct run run = { .number = number };
	struct error *err = start(session, &run);
	if (err)
		return err;
	if (number == 0 && session->destination.path)
		destination_commit(&session->destination);
	watch(session, &run);
	uint64_t end_ns = time_of(&run);
	launch_finish(&session->launch);

	bool is_alike = ended_like_first(session, &run);
	if (!is_alike && session->destination.path)
		manifest_append_number(session->destination.path,
				       MANIFEST_UNLIKE_RUN, number + 1);
	if (!is_alike)
		note("run %u ended unlike the first, and is left out",
		     number + 1);
	else if (!run.is_enabled)
		note("the program ended before the start of -t");
	else if (run.counting)
		end_interval(session, &run, end_ns);
	counting_close(run.counting);

	bool is_counted = counts_run_count(&session->counts) > number;
	*may_repeat_ret = is_alike && is_counted &&
			  !WIFSIGNALED(session->launch.wait_status);
	return NULL;
}

int count_run(const struct count_plan *plan)
{
	AUTO(session_deinit)
	struct session session = { .plan = plan, .destination.fd = -1 };
	struct error *err = prepare(&session);
	bool may_repeat = true;
	for (uint32_t number = 0;
	     !err && may_repeat && number < MAX(plan->options.repeat, 1);
	     number++)
		err = run_once(&session, number, &may_repeat);

	bool has_counts = session.counts.intervals.count;
	if (has_counts)
		count_table_print_totals(&session.table);
	if (err && !has_counts) {
		destination_remove(&session.destination);
	} else if (session.destination.path &&
		   !destination_is_gone(&session.destination) &&
		   destination_confirm(&session.destination,
				       session.first_wait_status)) {
		destination_record_end(
			&session.destination, session.launch.wait_status,
			session.launch.attached ? NULL : &session.launch.usage);
		checksums_seal(session.destination.path);
	}
	if (!err)
		return session.launch.wait_status;
	return session.cannot_run ? launch_report_cannot_run(err)
				  : launch_report_failure(err);
}

#include "collector/cli/count.h"

#include <sys/wait.h>
#include <unistd.h>

#include "collector/cli/count_plan.h"
#include "collector/cli/count_table.h"
#include "collector/engine/count/counting.h"
#include "collector/launch/launch.h"
#include "collector/store/destination.h"
#include "collector/store/notes.h"
#include "common/format/checksums.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

struct session {
	const struct options *options;
	char program_path[PATH_MAX]; // Empty if there is no program to start.
	struct count_plan *plan;
	struct counts counts;
	struct count_table table;
	char *subject;
	struct destination destination; // In use while it has a path.
	FILE *file; // Of counts.
	struct launch launch; // Of the latest run.
	int first_wait_status;
	int failure_status; // For an error that is the program's.
};

// One run. Times are from its start.
struct run {
	uint32_t number;
	struct counting *counting; // NULL once the counting is over.
	uint64_t origin_ns; // On the monotonic clock.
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
	free(session->plan);
}

static char *subject_of(const struct options *options)
{
	const char *program = options->command[0];
	if (options->count.system_wide)
		return concat("the whole machine", program ? " during " : NULL,
			      program, NULL);
	return program ? xstrdup(program)
		       : xasprintf("process %d", options->attach_pid);
}

// Standard output is the program's, if there is one. A stream of our own on
// standard error is buffered, so that a table is not mixed with its lines.
static FILE *open_table_stream(const struct options *options)
{
	if (!options->command[0])
		return stdout;
	return fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "w");
}

static struct error *create_experiment(struct session *session)
{
	const struct options *options = session->options;
	struct destination *destination = &session->destination;
	struct error *err = destination_create(options, "", destination);
	if (err)
		return err;
	manifest_append(destination->path, MANIFEST_ENGINE, "count");
	AUTO_FREE char *path = concat(destination->path, "/" COUNTS_NAME, NULL);
	session->file = fopen(path, "wxe");
	if (session->file)
		counts_write_counters(&session->counts, session->file);
	if (!session->file || fflush(session->file) != 0)
		return error_from_errno(errno, "cannot write in %s",
					destination->name);
	return destination_join_group(destination, options);
}

static struct error *prepare(struct session *session)
{
	const struct options *options = session->options;
	const char *name = options->command[0];
	struct error *err =
		name ? launch_find(name, session->program_path) : NULL;
	if (err) {
		session->failure_status = launch_failure_status(err);
		return err;
	}
	if ((err = count_plan_create(options,
				     name ? session->program_path : NULL,
				     &session->plan)))
		return err;
	counting_describe(&session->plan->groups, &session->counts);
	session->subject = subject_of(options);
	session->table = (struct count_table){
		.out = open_table_stream(options),
		.counts = &session->counts,
		.subject = session->subject,
		.studies = &options->studies,
		.per_cpu = options->count.per_cpu,
	};
	if (!session->table.out)
		return error_from_errno(errno, "cannot use standard error");
	bool is_stored = options->experiment_name ||
			 options->parent_directory || options->group_name;
	return is_stored ? create_experiment(session) : NULL;
}

static void store_interval(struct session *session)
{
	if (!session->file)
		return;
	counts_write_interval(&session->counts,
			      session->counts.intervals.count - 1,
			      session->file);
	if (fflush(session->file) != 0) {
		note("later counts are not stored: %s", strerror(errno));
		fclose(TAKE(session->file));
	}
}

static uint64_t time_of(const struct run *run)
{
	return raw_clock_ns(CLOCK_MONOTONIC) - run->origin_ns;
}

static void end_interval(struct session *session, struct run *run,
			 uint64_t end_ns)
{
	struct counts_interval interval = { run->number, run->interval_start_ns,
					    end_ns };
	struct error *err = counting_read(run->counting, interval);
	if (err) {
		note_error(err, "counting stopped early");
		return;
	}
	run->interval_start_ns = end_ns;
	store_interval(session);
	if (session->options->count.interval_ms)
		count_table_print_interval(&session->table);
}

// When there is next something to do; UINT64_MAX for never.
static uint64_t next_duty_ns(const struct options *options,
			     const struct run *run)
{
	uint64_t start_ns = options->descriptor.window_start_ms * NS_PER_MS;
	if (!run->counting)
		return UINT64_MAX;
	if (!run->is_enabled)
		return start_ns;
	uint64_t end_ms = options->descriptor.window_end_ms;
	uint64_t due_ns = end_ms ? end_ms * NS_PER_MS : UINT64_MAX;
	uint64_t period_ns = options->count.interval_ms * NS_PER_MS;
	if (!period_ns)
		return due_ns;
	uint64_t ticks = (run->interval_start_ns - start_ns) / period_ns;
	return MIN(due_ns, start_ns + (ticks + 1) * period_ns);
}

static void do_duty(struct session *session, struct run *run, uint64_t now_ns)
{
	if (!run->is_enabled) {
		counting_enable(run->counting);
		run->is_enabled = true;
		run->interval_start_ns = now_ns;
		return;
	}
	end_interval(session, run, now_ns);
	uint64_t end_ms = session->options->descriptor.window_end_ms;
	bool has_failed = run->interval_start_ns != now_ns;
	if (has_failed || (end_ms && now_ns >= end_ms * NS_PER_MS))
		counting_close(TAKE(run->counting));
}

static void watch(struct session *session, struct run *run)
{
	while (run->counting || !session->launch.attached) {
		uint64_t due_ns = next_duty_ns(session->options, run);
		uint64_t now_ns = time_of(run);
		if (now_ns >= due_ns) {
			do_duty(session, run, now_ns);
			due_ns = now_ns; // Still looks for the end, however
					 // late.
		}
		uint64_t wait_ms =
			(due_ns - now_ns) / NS_PER_MS + (due_ns > now_ns);
		if (launch_wait(&session->launch, -1,
				wait_ms > INT_MAX ? INT_MAX : (int)wait_ms) ==
		    LAUNCH_ENDED)
			return;
	}
}

static struct error *reach_target(struct session *session, struct run *run)
{
	const struct options *options = session->options;
	struct launch *launch = &session->launch;
	// With neither a program nor a process, only a signal or -t ends it.
	struct error *err =
		options->command[0]
			? launch_prepare(session->program_path,
					 options->command, environ, launch)
			: launch_attach(options->attach_pid ?: getpid(),
					launch);
	if (err)
		return err;
	struct counting_request request = {
		.pid = options->count.system_wide ? -1 : launch->pid,
		.is_attached =
			options->attach_pid && !options->count.system_wide,
		.starts_on_exec = !launch->attached &&
				  !options->count.system_wide &&
				  !options->descriptor.window_start_ms,
		.per_cpu = options->count.per_cpu,
		.new_processes = options->descriptor.follow != FOLLOW_OFF,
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
	const struct options *options = session->options;
	struct error *err = reach_target(session, run);
	if (err)
		return err;
	run->origin_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (!run->is_enabled && !options->descriptor.window_start_ms)
		do_duty(session, run, 0);
	if (session->launch.attached) {
		inform("counting %s, until %s", session->subject,
		       options->descriptor.window_end_ms ? "the time is up"
		       : options->attach_pid		 ? "it ends, or Ctrl-C"
							 : "Ctrl-C");
	} else if ((err = launch_release(&session->launch))) {
		session->failure_status = launch_failure_status(err);
		counting_close(run->counting);
		launch_finish(&session->launch);
	} else if (options->count.repeat <= 1) {
		launch_drop_inherited_descriptors();
	}
	return err;
}

// A run that ends unlike the first has not done the same work.
static bool is_like_first(struct session *session, const struct run *run)
{
	if (run->number == 0)
		session->first_wait_status = session->launch.wait_status;
	return session->launch.wait_status == session->first_wait_status;
}

static struct error *run_once(struct session *session, uint32_t number,
			      bool *may_repeat_ret)
{
	struct run run = { .number = number };
	struct error *err = start(session, &run);
	if (err)
		return err;
	watch(session, &run);
	uint64_t end_ns = time_of(&run);
	launch_finish(&session->launch);

	bool is_alike = is_like_first(session, &run);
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

int count_run(const struct options *options)
{
	AUTO(session_deinit)
	struct session session = { .options = options, .destination.fd = -1 };
	struct error *err = prepare(&session);
	bool may_repeat = true;
	for (uint32_t number = 0;
	     !err && may_repeat && number < MAX(options->count.repeat, 1);
	     number++)
		err = run_once(&session, number, &may_repeat);

	bool has_counts = session.counts.intervals.count;
	if (has_counts)
		count_table_print_totals(&session.table);
	if (err && !has_counts) {
		destination_remove(&session.destination);
	} else if (session.destination.path) {
		destination_record_end(&session.destination, &session.launch);
		checksums_seal(session.destination.path);
	}
	if (!err)
		return session.launch.wait_status;
	int status = launch_report_failure(err);
	return W_EXITCODE(session.failure_status ?: status, 0);
}

#include "collector/engine/offcpu/offcpu.h"

#include <fcntl.h>
#include <libiberty/hashtab.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collector/engine/offcpu/watched.h"
#include "collector/engine/ring/events.h"
#include "collector/engine/target/descendants.h"
#include "common/safe/perf/perf_event.h"
#include "common/safe/safe_io.h"

enum {
	// Threads are polled this many times in each period of the CPU clock,
	// since a poll does not disturb the program. But the polls are spaced
	// so as to use at most 1/COST_RATIO of a CPU.
	POLLS_PER_PERIOD = 4,
	COST_RATIO = 5,
};

struct watcher {
	struct engine engine;
	struct target_output output;
	// These report switches, forks and exits. They have no rings where perf
	// events are denied, and once the watch has ended.
	struct events events;
	bool has_noted_refusal, has_noted_loss;
	struct descendants descendants;
	VECTOR(struct watched_process *) processes;
	struct htab *threads; // By id, without those that were replaced.
	uint64_t last_poll_ns, next_poll_ns;
	// The CPU time of one poll of all threads, as a moving average.
	uint64_t cost_ns;
	uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8];
};

static hashval_t hash_tid(const void *tid)
{
	return *(const pid_t *)tid;
}

static int same_tid(const void *a, const void *b)
{
	return *(const pid_t *)a == *(const pid_t *)b;
}

// The latest process that has had this id, or NULL.
static struct watched_process *find_process(const struct watcher *watcher,
					    pid_t pid)
{
	for (size_t i = watcher->processes.count; i--;)
		if (watcher->processes.items[i]->process.pid == pid)
			return watcher->processes.items[i];
	return NULL;
}

static struct watched_process *add_process(struct watcher *watcher, pid_t pid)
{
	struct watched_process *watched = XCNEW(struct watched_process);
	watched->context = watcher->engine.context;
	watched->process = (struct target_process){
		.pid = pid,
		.output = &watcher->output,
		.is_first = !watcher->last_poll_ns,
	};
	vector_push(&watcher->processes, watched);
	return watched;
}

static struct watched_thread *add_thread(struct watcher *watcher,
					 struct watched_process *process,
					 pid_t tid, uint64_t start_ns)
{
	struct watched_thread *thread = watched_add(process, tid, start_ns);
	*htab_find_slot(watcher->threads, thread, INSERT) = thread;
	return thread;
}

static void add_new_threads(struct watcher *watcher,
			    struct watched_process *process)
{
	struct id_list tids = process_list_threads(process->process.pid);
	vector_for_each(tid, &tids)
		if (!htab_find(watcher->threads, tid))
			add_thread(watcher, process, *tid,
				   watcher->last_poll_ns);
	vector_deinit(&tids);
}

// Finds the processes and threads of which no record has told.
static void search_for_tasks(struct watcher *watcher)
{
	const struct engine_context *context = watcher->engine.context;
	if (watcher->output.follow.mode != FOLLOW_OFF) {
		struct id_list pids = descendants_find_new(
			&watcher->descendants, context->pid);
		vector_for_each(pid, &pids)
			if (!find_process(watcher, *pid))
				add_process(watcher, *pid);
		vector_deinit(&pids);
	}
	vector_for_each(process, &watcher->processes)
		add_new_threads(watcher, *process);
}

static void apply_fork(struct watcher *watcher, const struct kernel_task *task,
		       uint64_t time_ns)
{
	struct watched_thread *thread = htab_find(watcher->threads, &task->tid);
	bool is_reused = thread && (thread->has_switches || thread->exit_ns);
	if (is_reused) {
		thread->is_replaced = true;
		thread->exit_ns = thread->exit_ns ?: time_ns;
		htab_remove_elt(watcher->threads, thread);
	}
	if (!thread || is_reused) {
		bool is_process = task->pid == task->tid;
		if (is_process && watcher->output.follow.mode == FOLLOW_OFF)
			return;
		struct watched_process *process =
			is_process ? add_process(watcher, task->pid)
				   : find_process(watcher, task->pid);
		if (!process)
			return;
		thread = add_thread(watcher, process, task->tid, time_ns);
	}
	// A new thread waits for its first CPU.
	thread->last.state = STATE_RUNNABLE;
	watched_add_switch(thread,
			   (struct context_switch){ time_ns, SWITCH_PREEMPT });
}

static enum switch_kind switch_kind_of(const struct kernel_record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return SWITCH_IN;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
		       ? SWITCH_PREEMPT
		       : SWITCH_SLEEP;
}

static void handle_record(struct watcher *watcher, struct bytes bytes)
{
	struct kernel_record record;
	struct kernel_task task;
	struct reader r = reader_of(bytes);
	if (!kernel_record_next(&r, &record) ||
	    !kernel_record_read_id(&record, COMMON_SAMPLE_TYPE))
		return;
	struct watched_thread *thread =
		htab_find(watcher->threads, &record.tid);
	if (record.type == PERF_RECORD_SWITCH && thread) {
		watched_add_switch(thread, (struct context_switch){
						   record.time_ns,
						   switch_kind_of(&record) });
	} else if (record.type == PERF_RECORD_EXIT && thread) {
		thread->exit_ns = record.time_ns;
	} else if (record.type == PERF_RECORD_FORK &&
		   kernel_record_task(&record, &task)) {
		apply_fork(watcher, &task, record.time_ns);
	} else if (record.type == PERF_RECORD_LOST &&
		   !watcher->has_noted_loss) {
		watcher->has_noted_loss = true;
		watcher->engine.context->note(
			"wall lacks some waits: the program's threads switched "
			"faster than collect could read the kernel's records");
	}
}

static void drain(struct watcher *watcher)
{
	uint64_t limit_ns = raw_clock_ns(CLOCK_MONOTONIC);
	for (struct ring_buffer *ring;
	     (ring = events_oldest_ring(&watcher->events, limit_ns));
	     ring_buffer_pop(ring))
		handle_record(watcher,
			      ring_buffer_peek(ring, watcher->scratch));
}

static void end_thread(struct watcher *watcher, struct watched_thread *thread,
		       uint64_t now_ns)
{
	if (!thread->is_replaced)
		htab_remove_elt(watcher->threads, thread);
	watched_end(thread, now_ns);
}

static void end_process(struct watcher *watcher,
			struct watched_process *watched, uint64_t now_ns)
{
	vector_for_each(thread, &watched->threads)
		end_thread(watcher, *thread, now_ns);
	vector_deinit(&watched->threads);
	image_end(&watched->process, now_ns, false);
	free(watched);
}

static void note_refusal(struct watcher *watcher)
{
	watcher->has_noted_refusal = true;
	watcher->engine.context->note(
		"the time that some threads slept is <unsampled>: /proc hides "
		"the stacks of a process that is another user's, or where "
		"kernel.yama.ptrace_scope forbids; run as root");
}

// Does the second step of a poll for each thread. Returns false if the process
// has ended.
static bool record_process(struct watcher *watcher,
			   struct watched_process *process)
{
	for (size_t i = process->threads.count; i--;) {
		struct watched_thread **thread = &process->threads.items[i];
		bool is_alive = watched_record(*thread);
		if ((*thread)->last.is_denied && !watcher->has_noted_refusal &&
		    process->process.followed)
			note_refusal(watcher);
		if (is_alive)
			continue;
		end_thread(watcher, *thread, (*thread)->last.time_ns);
		*thread = process->threads.items[--process->threads.count];
	}
	// The process may live on although every thread that we knew is gone,
	// because a thread that calls exec takes over the id of the main
	// thread.
	if (!process->threads.count &&
	    snapshot_take(process->process.pid).state != STATE_GONE)
		add_new_threads(watcher, process);
	return process->threads.count;
}

static void poll_all(struct watcher *watcher, uint64_t now_ns)
{
	vector_for_each(process, &watcher->processes) {
		(*process)->poll_ns = now_ns;
		vector_for_each(thread, &(*process)->threads)
			watched_inspect(*thread);
		free(TAKE((*process)->maps));
	}
	drain(watcher);
	size_t living = 0;
	vector_for_each(process, &watcher->processes) {
		if (record_process(watcher, *process))
			watcher->processes.items[living++] = *process;
		else
			end_process(watcher, *process, now_ns);
	}
	watcher->processes.count = living;
	watcher->last_poll_ns = now_ns;
}

static void close_events(struct watcher *watcher)
{
	if (watcher->events.source_count)
		events_close(&watcher->events);
	watcher->events = (struct events){ 0 };
	watcher->engine.poll_fd = -1;
}

// Writes the waits that are under way, and stops watching.
static void end_watch(struct watcher *watcher)
{
	drain(watcher);
	poll_all(watcher, raw_clock_ns(CLOCK_MONOTONIC));
	vector_for_each(process, &watcher->processes)
		end_process(watcher, *process, watcher->last_poll_ns);
	watcher->processes.count = 0;
}

// Returns the time until the next poll. It is random, so that the polls do not
// resonate with periodic work.
static uint64_t next_interval_ns(const struct watcher *watcher)
{
	uint64_t mean_ns =
		watcher->engine.context->settings->descriptor.clock_period_us *
		NS_PER_US / POLLS_PER_PERIOD;
	mean_ns = MAX(MAX(mean_ns, NS_PER_MS), watcher->cost_ns * COST_RATIO);
	return mean_ns / 2 + (uint64_t)random() % mean_ns;
}

static bool is_over(const struct watcher *watcher, uint64_t now_ns)
{
	return policy_is_over(&watcher->engine.context->policy, now_ns) ||
	       recording_stopped(&watcher->output.recording);
}

// The watcher goes on during a pause. Under the preload engine each process
// pauses by itself, unseen from here, so it is `analyze` that drops the waits
// of paused time.
static uint64_t offcpu_work(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (is_over(watcher, now_ns)) {
		end_watch(watcher);
		events_stop(&watcher->events);
		return TIME_NEVER;
	}

	drain(watcher);
	if (now_ns >= watcher->next_poll_ns) {
		uint64_t cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (descendants_should_search(&watcher->descendants, now_ns))
			search_for_tasks(watcher);
		poll_all(watcher, raw_clock_ns(CLOCK_MONOTONIC));
		cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		watcher->cost_ns = (watcher->cost_ns * 7 + cpu_ns) / 8;
		watcher->next_poll_ns = now_ns + next_interval_ns(watcher);
	}
	return watcher->next_poll_ns;
}

// A refusal of perf events is no error, since the watcher can do without.
static struct error *offcpu_open(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	watcher->threads = htab_create(7, hash_tid, same_tid, NULL);
	if (seccomp_is_filtering() && perf_event_open_is_fatal())
		return NULL;
	struct error *err =
		events_open_switches(&watcher->events, engine->context);
	if (err)
		close_events(watcher);
	else
		engine->poll_fd = watcher->events.poll_fd;
	error_destroy(err);
	return NULL;
}

static struct error *offcpu_start(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	const struct engine_context *context = engine->context;
	watcher->output.is_off_cpu = true;
	struct error *err = target_output_start(&watcher->output, context);
	if (err)
		return err;
	bool has_switches = watcher->events.source_count;
	if (context->settings->is_preloaded && !has_switches)
		watcher->descendants.experiment_path = context->experiment_path;
	struct watched_process *first = add_process(watcher, context->pid);
	watcher->last_poll_ns = raw_clock_ns(CLOCK_MONOTONIC);
	add_new_threads(watcher, first);
	vector_for_each(thread, &first->threads)
		(*thread)->has_switches = has_switches;
	return NULL;
}

static bool watches_a_followed_process(const struct watcher *watcher)
{
	vector_for_each(process, &watcher->processes)
		if ((*process)->process.followed || !(*process)->process.path)
			return true;
	return false;
}

static bool experiment_exists(const struct watcher *watcher)
{
	struct stat st;
	return fstat(watcher->output.recording.fd, &st) == 0 && st.st_nlink;
}

static bool uses_fd(const struct watcher *watcher, int fd)
{
	vector_for_each(event, &watcher->events.open)
		if (event->fd == fd)
			return true;
	vector_for_each(buffer, &watcher->events.buffers)
		if (buffer->fd == fd)
			return true;
	return fd == watcher->output.recording.fd ||
	       fd == watcher->events.poll_fd;
}

// Lets go of what belongs to the rest of `collect`. The files that it holds
// would keep their disk space and their mounts in use. And the keeper of
// binaries relies on a thread, which a fork does not pass on.
static void leave_collect(struct watcher *watcher, int ready_fd)
{
	watcher->output.keeper = (struct binary_keeper){ 0 };
	int null_fd = open("/dev/null", O_RDWR);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
	struct id_list fds = process_list_ids("/proc/self/fd");
	vector_for_each(fd, &fds)
		if (*fd > STDERR_FILENO && *fd != ready_fd &&
		    !uses_fd(watcher, *fd))
			close(*fd);
	vector_deinit(&fds);
}

// The life of the process that watches after `collect` has ended. It closes
// `ready_fd` once it has the rings, which a fork does not pass on.
static _Noreturn void watch_survivors(struct watcher *watcher, int ready_fd)
{
	bool has_rings = events_remap(&watcher->events);
	setsid();
	prctl(PR_SET_NAME, "erprof-wall");
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	leave_collect(watcher, ready_fd);
	close(ready_fd);
	if (!has_rings || chdir("/") < 0)
		_exit(EXIT_FAILURE);

	while (watches_a_followed_process(watcher) &&
	       experiment_exists(watcher)) {
		uint64_t due_ns = offcpu_work(&watcher->engine);
		if (due_ns == TIME_NEVER)
			break;
		struct timespec due = { (time_t)(due_ns / NS_PER_S),
					(long)(due_ns % NS_PER_S) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	_exit(EXIT_SUCCESS);
}

// Under the preload engine, processes that outlive the program go on recording
// their CPU time. Their waits must go on being recorded too, so a child of
// `collect` takes the watch over. Returns whether it has.
static bool hand_over(struct watcher *watcher)
{
	if (!watcher->engine.context->settings->is_preloaded ||
	    is_over(watcher, raw_clock_ns(CLOCK_MONOTONIC)))
		return false;
	drain(watcher);
	search_for_tasks(watcher);
	poll_all(watcher, raw_clock_ns(CLOCK_MONOTONIC));
	int ready[2];
	if (!watches_a_followed_process(watcher) || pipe(ready) < 0)
		return false;
	// A fork does not pass on the mappings of the chunks being filled, so
	// the child must start new ones.
	vector_for_each(process, &watcher->processes) {
		stream_close(&(*process)->process.meta);
		vector_for_each(thread, &(*process)->threads)
			stream_close(&(*thread)->thread.samples);
	}
	pid_t pid = fork();
	if (pid == 0)
		watch_survivors(watcher, ready[1]);
	close(ready[1]);
	char byte;
	bool is_ready = read(ready[0], &byte, 1) == 0;
	close(ready[0]);
	if (pid < 0)
		watcher->engine.context->note(
			"wall lacks the waits of processes that outlived the "
			"program: no process could be made to watch them");
	return pid > 0 && is_ready;
}

static void offcpu_finish(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	if (!hand_over(watcher))
		end_watch(watcher);
	recording_close(&watcher->output.recording);
}

static void offcpu_destroy(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	// Processes are left if the program could not be started, or if the
	// watch was handed over. Nothing more must be written for them.
	vector_for_each(process, &watcher->processes) {
		vector_for_each(thread, &(*process)->threads)
			free(*thread);
		vector_deinit(&(*process)->threads);
		free(*process);
	}
	vector_deinit(&watcher->processes);
	htab_delete(watcher->threads);
	close_events(watcher);
	descendants_deinit(&watcher->descendants);
	target_output_deinit(&watcher->output);
}

const struct engine_type offcpu_engine = {
	.name = "offcpu",
	.size = sizeof(struct watcher),
	.open = offcpu_open,
	.start = offcpu_start,
	.work = offcpu_work,
	.finish = offcpu_finish,
	.destroy = offcpu_destroy,
};

#include "collector/engine/offcpu/offcpu.h"

#include "collector/engine/offcpu/snapshot.h"
#include "collector/engine/target/descendants.h"
#include "collector/engine/target/image.h"
#include "common/safe/safe_io.h"

enum {
	// Threads are polled this many times in each period of the CPU clock,
	// since a poll does not disturb the program. But the polls are spaced
	// so as to use at most 1/COST_RATIO of a CPU.
	POLLS_PER_PERIOD = 4,
	COST_RATIO = 5,
	// A long wait is written as one sample for every so many polls.
	POLLS_PER_SAMPLE = 16,
	MAPS_LIFETIME_NS = 50 * NS_PER_MS,
};

struct watched_thread {
	struct target_thread thread;
	struct snapshot last;
	struct blocked_account account;
	struct stack_copy stack;
	// The time that no sample has carried yet.
	uint64_t blocked_ns, runnable_ns;
	unsigned polls;
};

struct watched_process {
	struct target_process process;
	VECTOR(struct watched_thread *) threads;
	// When the mappings are next to be read again.
	uint64_t maps_due_ns;
	char *maps; // The text of /proc/PID/maps, kept during one poll.
};

struct watcher {
	struct engine engine;
	struct target_output output;
	const struct engine_settings *settings;
	pid_t root_pid;
	bool was_refused; // /proc would not show some thread.
	bool is_in_window; // As of the last call of offcpu_work().
	struct descendants descendants;
	VECTOR(struct watched_process *) processes;
	uint64_t last_poll_ns, next_poll_ns;
	// The CPU time of one poll of all threads, as a moving average.
	uint64_t cost_ns;
};

// Writes the time in `*ns` as one sample, dated at the middle of that time, and
// clears it. `taken` is the stack, or NULL for none.
static void write_weight(struct watched_thread *watched, uint32_t source,
			 uint64_t *ns, const struct kernel_sample *taken,
			 uint64_t now_ns)
{
	struct sample sample = { .time_ns = now_ns - *ns / 2,
				 .tid = watched->thread.tid,
				 .cpu = SAMPLE_NO_CPU,
				 .weight_count = 1,
				 .weights = { { source, *ns } } };
	// The mappings were recorded when the stack was copied. An earlier
	// sample would be unwound without them.
	sample.time_ns = MAX(sample.time_ns, watched->stack.time_ns);
	if (*ns && watched->thread.process->followed)
		image_write_sample(&watched->thread, &sample, taken);
	*ns = 0;
}

static void flush(struct watched_thread *watched, uint64_t now_ns)
{
	write_weight(watched, WEIGHT_BLOCKED_NS, &watched->blocked_ns,
		     &watched->stack.sample, now_ns);
	write_weight(watched, WEIGHT_RUNNABLE_NS, &watched->runnable_ns, NULL,
		     now_ns);
	watched->polls = 0;
}

static void end_thread(struct watched_thread *watched, uint64_t now_ns)
{
	flush(watched, now_ns);
	image_write_thread(&watched->thread, now_ns, true);
	vector_deinit(&watched->stack.bytes);
	free(watched);
}

static void end_process(struct watched_process *watched, uint64_t now_ns)
{
	vector_for_each(thread, &watched->threads)
		end_thread(*thread, now_ns);
	vector_deinit(&watched->threads);
	image_end(&watched->process, now_ns, false);
	free(watched);
}

static void add_process(struct watcher *watcher, pid_t pid)
{
	struct watched_process *watched = XCNEW(struct watched_process);
	watched->process = (struct target_process){
		.pid = pid,
		.output = &watcher->output,
		.is_first = pid == watcher->root_pid,
	};
	vector_push(&watcher->processes, watched);
}

static void add_new_threads(struct watched_process *watched)
{
	AUTO(index_map_deinit) struct index_map known = { 0 };
	vector_for_each(thread, &watched->threads)
		index_map_intern(&known, (*thread)->thread.tid, 0);
	struct id_list tids = process_list_threads(watched->process.pid);
	vector_for_each(tid, &tids) {
		if (index_map_find(&known, *tid) != INDEX_NONE)
			continue;
		struct watched_thread *thread = XCNEW(struct watched_thread);
		thread->thread.tid = *tid;
		thread->thread.process = &watched->process;
		vector_push(&watched->threads, thread);
	}
	vector_deinit(&tids);
}

static void add_new_tasks(struct watcher *watcher, uint64_t now_ns)
{
	if (!descendants_should_search(&watcher->descendants, now_ns))
		return;
	if (watcher->output.follow.mode != FOLLOW_OFF) {
		struct id_list pids = descendants_find_new(
			&watcher->descendants, watcher->root_pid);
		vector_for_each(pid, &pids)
			add_process(watcher, *pid);
		vector_deinit(&pids);
	}
	vector_for_each(process, &watcher->processes)
		add_new_threads(*process);
}

// No record tells the watcher of an exec or a dlopen(). So it checks the
// executable and rereads the mappings every MAPS_LIFETIME_NS, and whenever a
// thread is blocked at an unknown address.
static void update_image(struct watched_process *watched,
			 struct watched_thread *seen, uint64_t now_ns)
{
	struct target_process *process = &watched->process;
	if (now_ns < watched->maps_due_ns &&
	    address_space_find(&process->space, seen->last.pc))
		return;
	watched->maps_due_ns = now_ns + MAPS_LIFETIME_NS;
	// Have the mappings read through this thread, which is known to be
	// alive.
	process->threads = &seen->thread;
	if (process->path && image_runs_another_program(process)) {
		vector_for_each(thread, &watched->threads) {
			flush(*thread, now_ns);
			image_write_thread(&(*thread)->thread, now_ns, true);
			// After an exec, this id may belong to a different
			// thread.
			(*thread)->account = (struct blocked_account){ 0 };
		}
		image_end(process, now_ns, true);
	}
	if (process->path)
		image_reread_mappings(process, now_ns);
	else
		image_start_attached(process, now_ns);
	process->threads = NULL;
}

// Keeps the name up to date until the thread's first sample records it.
static void read_name(struct target_thread *thread)
{
	struct process_stat stat;
	if (!thread->sampled &&
	    process_read_stat(thread->tid, thread->tid, &stat))
		memcpy(thread->name, stat.name, sizeof(thread->name) - 1);
}

// Polls one thread, and returns false if it has ended. `weight_ns` is the time
// since the last poll, or 0 if nothing is to be recorded. All of it is charged
// to the state that this poll finds. A thread that started or ended in between
// gets half, since on average it did so half-way.
static bool poll_thread(struct watcher *watcher,
			struct watched_process *process,
			struct watched_thread *watched, uint64_t now_ns,
			uint64_t weight_ns)
{
	struct snapshot before = watched->last;
	struct snapshot now = watched->last =
		snapshot_take(watched->thread.tid);
	watcher->was_refused |= now.state == STATE_DENIED;
	if (now.state == STATE_GONE && before.state == STATE_BLOCKED)
		watched->blocked_ns += weight_ns / 2;
	if (now.state == STATE_GONE || !weight_ns)
		return now.state != STATE_GONE;

	// The stack is copied again unless the thread is known to be in the
	// same wait as before, and the last copy succeeded.
	bool is_new_wait =
		now.state == STATE_BLOCKED &&
		(!snapshot_is_same_wait(&before, &now) || !now.timeslices ||
		 !watched->stack.sample.stack.size);
	if (is_new_wait || ++watched->polls >= POLLS_PER_SAMPLE)
		flush(watched, now_ns);
	if (is_new_wait) {
		snapshot_copy_stack(watched->thread.tid, &now, &process->maps,
				    &watched->stack);
		watched->stack.time_ns = now_ns;
	}
	if (is_new_wait || !process->process.path)
		update_image(process, watched, now_ns);
	read_name(&watched->thread);
	if (now.state == STATE_BLOCKED)
		watched->blocked_ns += blocked_account_charge(
			&watched->account, &now,
			before.state == STATE_GONE ? weight_ns / 2 : weight_ns);
	if (watcher->settings->watches_runnable_time &&
	    before.state != STATE_GONE && now.runnable_ns > before.runnable_ns)
		watched->runnable_ns += now.runnable_ns - before.runnable_ns;
	return true;
}

static void poll_all(struct watcher *watcher, uint64_t now_ns,
		     uint64_t weight_ns)
{
	size_t living = 0;
	vector_for_each(each, &watcher->processes) {
		struct watched_process *process = *each;
		for (size_t i = process->threads.count; i--;) {
			struct watched_thread **thread =
				&process->threads.items[i];
			if (poll_thread(watcher, process, *thread, now_ns,
					weight_ns))
				continue;
			end_thread(*thread, now_ns);
			*thread = process->threads
					  .items[--process->threads.count];
		}
		free(TAKE(process->maps));
		// The process may live on although every thread that we knew is
		// gone, because a thread that calls exec takes over the id of
		// the main thread.
		if (!process->threads.count &&
		    snapshot_take(process->process.pid).state != STATE_GONE)
			add_new_threads(process);
		if (process->threads.count)
			watcher->processes.items[living++] = process;
		else
			end_process(process, now_ns);
	}
	watcher->processes.count = living;
}

// Returns the time until the next poll. It is random, so that the polls do not
// resonate with periodic work.
static uint64_t next_interval_ns(const struct watcher *watcher)
{
	uint64_t mean_ns = watcher->settings->descriptor.clock_period_us *
			   NS_PER_US / POLLS_PER_PERIOD;
	mean_ns = MAX(MAX(mean_ns, NS_PER_MS), watcher->cost_ns * COST_RATIO);
	return mean_ns / 2 + (uint64_t)random() % mean_ns;
}

// The watcher goes on during a pause. Under the preload engine each process
// pauses by itself, unseen from here, so it is `analyze` that drops the samples
// of paused time.
static uint64_t offcpu_work(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	const struct policy *policy = &engine->context->policy;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	bool is_over = policy_is_over(policy, now_ns) ||
		       recording_stopped(&watcher->output.recording);
	watcher->is_in_window = !is_over && policy_is_in_window(policy, now_ns);
	if (is_over)
		return TIME_NEVER;

	if (now_ns >= watcher->next_poll_ns) {
		uint64_t cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		add_new_tasks(watcher, now_ns);
		poll_all(watcher, now_ns,
			 watcher->is_in_window ? now_ns - watcher->last_poll_ns
					       : 0);
		cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		watcher->cost_ns = (watcher->cost_ns * 7 + cpu_ns) / 8;
		watcher->last_poll_ns = now_ns;
		watcher->next_poll_ns = now_ns + next_interval_ns(watcher);
	}
	return watcher->next_poll_ns;
}

static struct error *offcpu_start(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	watcher->output.is_off_cpu = true;
	struct error *err =
		target_output_start(&watcher->output, engine->context);
	if (err)
		return err;
	watcher->settings = engine->context->settings;
	watcher->root_pid = engine->context->pid;
	watcher->last_poll_ns = raw_clock_ns(CLOCK_MONOTONIC);
	add_process(watcher, watcher->root_pid);
	return NULL;
}

static void offcpu_finish(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (watcher->is_in_window)
		poll_all(watcher, now_ns, now_ns - watcher->last_poll_ns);
	vector_for_each(process, &watcher->processes)
		end_process(*process, now_ns);
	watcher->processes.count = 0;
	recording_close(&watcher->output.recording);
	if (watcher->was_refused)
		engine->context->note(
			"wall lacks the time that some threads were blocked: "
			"/proc hides a process that is another user's, or "
			"where kernel.yama.ptrace_scope "
			"forbids; run as root");
}

static void offcpu_destroy(struct engine *engine)
{
	struct watcher *watcher = (struct watcher *)engine;
	// If the program could not be started, its entry is still here, with no
	// threads.
	vector_for_each(process, &watcher->processes)
		free(*process);
	vector_deinit(&watcher->processes);
	descendants_deinit(&watcher->descendants);
	target_output_deinit(&watcher->output);
}

const struct engine_type offcpu_engine = {
	.name = "offcpu",
	.size = sizeof(struct watcher),
	.start = offcpu_start,
	.work = offcpu_work,
	.finish = offcpu_finish,
	.destroy = offcpu_destroy,
};

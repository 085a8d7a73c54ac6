#include "collector/engine/offcpu/watched.h"

#include "common/proc/process.h"
#include "common/safe/process_identity.h"
#include "common/safe/safe_io.h"

enum {
	// A long sleep is written as one sample for every so many polls.
	POLLS_PER_SAMPLE = 16,
	// How long the mappings of a process, and the name of a thread, are
	// taken to stay the same.
	REREAD_PERIOD_NS = 50 * NS_PER_MS,
};

struct watched_thread *watched_add(struct watched_process *process, pid_t tid,
				   uint64_t start_ns)
{
	struct watched_thread *watched = XCNEW(struct watched_thread);
	watched->tid = tid;
	watched->process = process;
	watched->thread.process = &process->process;
	watched->thread.start_time_ns = watched->last.time_ns = start_ns;
	vector_push(&process->threads, watched);
	return watched;
}

// The id that a task has in its own PID namespace; 0 if the task is gone.
static pid_t read_own_id(pid_t id)
{
	AUTO_FREE char *status = process_read(id, "status", NULL);
	char *field = status ? strstr(status, "\nNSpid:") : NULL;
	if (!field)
		return status ? id : 0;
	*strchrnul(field + 1, '\n') = '\0';
	const char *last = strrchr(field, '\t');
	return last ? (pid_t)strtol(last, NULL, 10) : id;
}

// Finds the ids under which the other engine records the thread and its
// process. The ring engine sees them as we do. The preload library sees them
// from inside, where a PID namespace gives them other numbers.
static void identify(struct watched_thread *watched)
{
	struct target_process *process = &watched->process->process;
	if (!watched->process->context->settings->is_preloaded) {
		watched->thread.tid = watched->tid;
		return;
	}
	if (!process->own_pid) {
		AUTO_FREE char *folder = xasprintf("/proc/%d", process->pid);
		process->identity = process_identity_read(folder);
		process->own_pid = read_own_id(process->pid);
	}
	if (process->own_pid)
		watched->thread.tid = process->own_pid == process->pid
					      ? watched->tid
					      : read_own_id(watched->tid);
}

static void add_weight(struct sample *sample, uint32_t source, uint64_t value)
{
	if (value)
		sample->weights[sample->weight_count++] =
			(struct sample_weight){ source, value };
}

// Writes the part of a wait that lies in the window of -t.
static void write_wait(struct watched_thread *watched, const struct wait *wait)
{
	const struct policy *policy = &watched->process->context->policy;
	uint64_t end_ns = MIN(wait->end_ns, policy->window_end_ns);
	uint64_t span_ns =
		excess(end_ns, MAX(wait->start_ns, policy->window_start_ns));
	if (!span_ns || !watched->thread.tid ||
	    !watched->thread.process->followed)
		return;
	double share =
		(double)span_ns / (double)(wait->end_ns - wait->start_ns);
	struct sample sample = { .time_ns = end_ns,
				 .tid = watched->thread.tid,
				 .cpu = SAMPLE_NO_CPU };
	add_weight(&sample, WEIGHT_SPAN_NS, span_ns);
	add_weight(&sample, WEIGHT_SLEEP_NS, wait->sleep_ns);
	add_weight(&sample, WEIGHT_BLOCKED_NS,
		   (uint64_t)(share * (double)wait->blocked_ns));
	add_weight(&sample, WEIGHT_RUNNABLE_NS,
		   (uint64_t)(share * (double)wait->runnable_ns));
	const struct kernel_sample *stack = &watched->stack.sample;
	if (!wait->has_stack ||
	    !image_write_sample(&watched->thread, &sample, stack)) {
		sample.flags = 0;
		image_write_sample(&watched->thread, &sample, NULL);
	}
}

static void write_waits(struct watched_thread *watched, struct wait_list *waits)
{
	vector_for_each(wait, waits)
		write_wait(watched, wait);
	vector_deinit(waits);
}

// Writes the wait that the thread is in, up to `time_ns`.
static void flush(struct watched_thread *watched, uint64_t time_ns)
{
	struct wait_list waits = { 0 };
	if (watched->has_switches)
		switches_flush(&watched->history, time_ns, &waits);
	else
		estimate_flush(&watched->estimate, &waits);
	write_waits(watched, &waits);
	watched->polls = 0;
}

void watched_add_switch(struct watched_thread *watched,
			struct context_switch next)
{
	// A search of /proc can find a thread before its records do.
	if (!watched->has_switches) {
		flush(watched, next.time_ns);
		watched->has_switches = true;
		watched->exit_ns = 0;
		watched->history.last = (struct context_switch){ 0 };
		watched->history.explained_ns = watched->last.runnable_ns;
	}
	vector_push(&watched->history.queue, next);
}

// No record tells the watcher of an exec or a dlopen(). So it checks the
// executable and rereads the mappings every REREAD_PERIOD_NS, and whenever a
// thread is blocked at an unknown address.
static void update_image(struct watched_thread *seen,
			 const struct snapshot *now)
{
	struct watched_process *watched = seen->process;
	struct target_process *process = &watched->process;
	if (now->time_ns < watched->maps_due_ns &&
	    (!now->pc || address_space_find(&process->space, now->pc)))
		return;
	watched->maps_due_ns = now->time_ns + REREAD_PERIOD_NS;
	// Have the mappings read through this thread, which is known to be
	// alive.
	struct target_thread living = { .tid = seen->tid };
	process->threads = &living;
	if (process->path && image_runs_another_program(process)) {
		vector_for_each(thread, &watched->threads) {
			image_write_thread(&(*thread)->thread, now->time_ns,
					   true);
			// After an exec, this id may belong to a different
			// thread.
			(*thread)->estimate.account =
				(struct blocked_account){ 0 };
		}
		image_end(process, now->time_ns, true);
	}
	// Another thread's snapshot of this poll can be older than this one's,
	// and its stack needs the mappings too.
	if (process->path)
		image_reread_mappings(process, watched->poll_ns);
	else
		image_start_attached(process, watched->poll_ns);
	process->threads = NULL;
}

static void update_name(struct watched_thread *watched, uint64_t now_ns)
{
	struct target_thread *thread = &watched->thread;
	struct process_stat stat;
	if (thread->sampled && now_ns < watched->name_due_ns)
		return;
	watched->name_due_ns = now_ns + REREAD_PERIOD_NS;
	if (process_read_stat(watched->tid, watched->tid, &stat))
		memcpy(thread->name, stat.name, sizeof(thread->name) - 1);
}

// Whether the stack that we hold is that of the sleep that the thread is in.
static bool holds_the_stack(const struct watched_thread *watched,
			    const struct snapshot *now)
{
	if (!watched->stack.sample.stack.size && !now->is_denied)
		return false;
	if (watched->has_switches && !watched->history.seen_ns)
		return false;
	return now->timeslices && snapshot_is_same_wait(&watched->last, now);
}

void watched_inspect(struct watched_thread *watched)
{
	watched->polls++;
	// A sleeper without a new record is still in the same sleep, so most
	// polls need not ask /proc about it.
	watched->has_next = !watched->has_switches || watched->exit_ns ||
			    watched->history.queue.count ||
			    watched->polls >= POLLS_PER_SAMPLE ||
			    !holds_the_stack(watched, &watched->last);
	if (!watched->has_next)
		return;
	watched->next = snapshot_take(watched->tid);
	watched->has_next_stack = watched->next.state == STATE_BLOCKED &&
				  !holds_the_stack(watched, &watched->next);
	if (watched->has_next_stack) {
		watched->next_stack.low = watched->stack.low;
		watched->next_stack.top = watched->stack.top;
		snapshot_copy_stack(watched->tid, &watched->next,
				    &watched->process->maps,
				    &watched->next_stack);
	}
	if (!watched->thread.tid)
		identify(watched);
}

// Writes the waits that have ended. Returns whether `now` shows the sleep that
// the thread is in.
static bool write_ended_waits(struct watched_thread *watched,
			      const struct snapshot *now)
{
	struct wait_list waits = { 0 };
	bool is_asleep = now->state == STATE_BLOCKED;
	if (watched->has_switches) {
		// What a thread waited before we attached is not ours to count.
		if (!watched->history.last.time_ns &&
		    watched->last.state == STATE_GONE)
			watched->history.explained_ns = now->runnable_ns;
		switches_take(&watched->history, now, &waits);
		is_asleep = is_asleep &&
			    switches_see_sleep(&watched->history, now,
					       watched->thread.start_time_ns);
	} else {
		struct switch_counts switches = { 0 };
		if (now->runnable_ns > watched->last.runnable_ns)
			usage_add_switches(watched->tid, watched->tid,
					   &switches,
					   &(struct usage_record){ 0 });
		estimate_take(&watched->estimate, &watched->last, now, switches,
			      &waits);
	}
	write_waits(watched, &waits);
	return is_asleep;
}

bool watched_record(struct watched_thread *watched)
{
	if (watched->is_replaced)
		watched->next = (struct snapshot){ .state = STATE_GONE };
	else if (!watched->has_next)
		return true;
	watched->has_next = false;
	struct snapshot *now = &watched->next;
	bool is_gone = now->state == STATE_GONE;
	if (watched->is_replaced ||
	    (is_gone && watched->has_switches && watched->exit_ns))
		now->time_ns = watched->exit_ns;
	if (!is_gone)
		update_name(watched, now->time_ns);
	if (!watched->thread.process->path && watched->thread.tid)
		update_image(watched, now);

	if (write_ended_waits(watched, now)) {
		if (watched->has_next_stack) {
			struct stack_copy old = watched->stack;
			watched->stack = watched->next_stack;
			watched->next_stack = old;
			watched->polls = 0;
			update_image(watched, now);
		}
		if (watched->polls >= POLLS_PER_SAMPLE)
			flush(watched, now->time_ns);
	}
	if (watched->has_switches && watched->exit_ns &&
	    watched->exit_ns <= now->time_ns)
		watched->has_switches = false;
	watched->last = *now;
	return !is_gone;
}

void watched_end(struct watched_thread *watched, uint64_t now_ns)
{
	flush(watched, now_ns);
	image_write_thread(&watched->thread, now_ns, true);
	vector_deinit(&watched->history.queue);
	vector_deinit(&watched->stack.bytes);
	vector_deinit(&watched->next_stack.bytes);
	free(watched);
}

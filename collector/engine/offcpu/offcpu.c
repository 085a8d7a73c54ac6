#include "collector/engine/offcpu/offcpu.h"

#include "collector/engine/offcpu/sleeper.h"
#include "collector/engine/ring/image.h"
#include "collector/engine/target/family.h"
#include "common/safe/safe_io.h"

enum {
	// Looks come this much more often than CPU samples, as they cost the
	// program nothing; but they take at most one part in COST_RATIO of a
	// CPU.
	LOOKS_PER_PERIOD = 4,
	COST_RATIO = 5,
	// A long wait is written in pieces of this many looks.
	LOOKS_PER_SAMPLE = 16,
	MAPS_LIFETIME_NS = 50 * NS_PER_MS,
};

struct watched_thread {
	struct ring_thread thread;
	struct glimpse last;
	struct blocked_account account;
	struct stack_copy stack;
	uint64_t blocked_ns, runnable_ns; // Not yet written.
	unsigned looks;
};

struct watched_process {
	struct ring_process process;
	VECTOR(struct watched_thread *) threads;
	uint64_t maps_due_ns;
	char *maps; // During a look.
};

struct waits {
	struct engine engine;
	struct ring_output output;
	const struct engine_settings *settings;
	pid_t founder;
	bool was_refused; // /proc would not show some thread.
	bool is_in_window; // As of the last call of offcpu_work().
	struct family family;
	VECTOR(struct watched_process *) processes;
	uint64_t last_look_ns, next_look_ns;
	uint64_t cost_ns; // Of a look at every thread, on average.
};

static void write_weight(struct watched_thread *watched, uint32_t source,
			 uint64_t *ns, const struct kernel_sample *taken,
			 uint64_t now_ns)
{
	struct sample sample = { .time_ns = now_ns - *ns / 2,
				 .tid = watched->thread.tid,
				 .cpu = SAMPLE_NO_CPU,
				 .weight_count = 1,
				 .weights = { { source, *ns } } };
	// Not before the mappings that it needs.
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
	watched->looks = 0;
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

static void add_process(struct waits *waits, pid_t pid)
{
	struct watched_process *watched = XCNEW(struct watched_process);
	watched->process = (struct ring_process){
		.pid = pid,
		.output = &waits->output,
		.is_first = pid == waits->founder,
	};
	vector_push(&waits->processes, watched);
}

static void add_new_threads(struct watched_process *watched)
{
	AUTO(index_map_deinit) struct index_map known = { 0 };
	vector_for_each(thread, &watched->threads)
		index_map_intern(&known, (*thread)->thread.tid, 0);
	AUTO_FREE char *folder =
		xasprintf("/proc/%d/task", watched->process.pid);
	struct id_list tids = process_list_ids(folder);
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

static void find_newcomers(struct waits *waits, uint64_t now_ns)
{
	if (!family_may_have_grown(&waits->family, now_ns))
		return;
	if (waits->output.follow.mode != FOLLOW_OFF) {
		struct id_list pids =
			family_find_new(&waits->family, waits->founder);
		vector_for_each(pid, &pids)
			add_process(waits, *pid);
		vector_deinit(&pids);
	}
	vector_for_each(process, &waits->processes)
		add_new_threads(*process);
}

// Nothing tells us of an exec or a dlopen, so the maps are read now and then.
static void update_image(struct watched_process *watched,
			 struct watched_thread *seen, uint64_t now_ns)
{
	struct ring_process *process = &watched->process;
	if (now_ns < watched->maps_due_ns &&
	    address_space_find(&process->space, seen->last.pc))
		return;
	watched->maps_due_ns = now_ns + MAPS_LIFETIME_NS;
	process->threads = &seen->thread; // One whose /proc shows the memory.
	if (process->path && image_runs_another_program(process)) {
		vector_for_each(thread, &watched->threads) {
			flush(*thread, now_ns);
			image_write_thread(&(*thread)->thread, now_ns, true);
			// The id may be another thread's now.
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

static void read_name(struct ring_thread *thread)
{
	struct process_stat stat;
	if (!thread->sampled &&
	    process_read_stat(thread->tid, thread->tid, &stat))
		memcpy(thread->name, stat.name, sizeof(thread->name) - 1);
}

// The time since the last look goes to the state that this one finds. A thread
// that came or went meanwhile did so, on average, half-way.
static bool look_at(struct waits *waits, struct watched_process *process,
		    struct watched_thread *watched, uint64_t now_ns,
		    uint64_t weight_ns)
{
	struct glimpse before = watched->last;
	struct glimpse now = watched->last = sleeper_look(watched->thread.tid);
	waits->was_refused |= now.state == STATE_HIDDEN;
	if (now.state == STATE_GONE && before.state == STATE_BLOCKED)
		watched->blocked_ns += weight_ns / 2;
	if (now.state == STATE_GONE || !weight_ns)
		return now.state != STATE_GONE;

	bool is_new_wait = now.state == STATE_BLOCKED &&
			   (!sleeper_has_not_moved(&before, &now) ||
			    !now.turns || !watched->stack.sample.stack.size);
	if (is_new_wait || ++watched->looks >= LOOKS_PER_SAMPLE)
		flush(watched, now_ns);
	if (is_new_wait) {
		sleeper_copy_stack(watched->thread.tid, &now, &process->maps,
				   &watched->stack);
		watched->stack.time_ns = now_ns;
	}
	if (is_new_wait || !process->process.path)
		update_image(process, watched, now_ns);
	read_name(&watched->thread);
	if (now.state == STATE_BLOCKED)
		watched->blocked_ns += sleeper_charge(
			&watched->account, &now,
			before.state == STATE_GONE ? weight_ns / 2 : weight_ns);
	if (waits->settings->watches_runnable_time &&
	    before.state != STATE_GONE && now.runnable_ns > before.runnable_ns)
		watched->runnable_ns += now.runnable_ns - before.runnable_ns;
	return true;
}

static void look_at_all(struct waits *waits, uint64_t now_ns,
			uint64_t weight_ns)
{
	size_t living = 0;
	vector_for_each(each, &waits->processes) {
		struct watched_process *process = *each;
		for (size_t i = process->threads.count; i--;) {
			struct watched_thread **thread =
				&process->threads.items[i];
			if (look_at(waits, process, *thread, now_ns, weight_ns))
				continue;
			end_thread(*thread, now_ns);
			*thread = process->threads
					  .items[--process->threads.count];
		}
		free(TAKE(process->maps));
		// A thread that calls exec takes over the id of the first.
		if (!process->threads.count &&
		    sleeper_look(process->process.pid).state != STATE_GONE)
			add_new_threads(process);
		if (process->threads.count)
			waits->processes.items[living++] = process;
		else
			end_process(process, now_ns);
	}
	waits->processes.count = living;
}

// A random one, so that periodic work does not beat with it.
static uint64_t next_interval_ns(const struct waits *waits)
{
	uint64_t mean_ns = waits->settings->descriptor.clock_period_us *
			   NS_PER_US / LOOKS_PER_PERIOD;
	mean_ns = MAX(MAX(mean_ns, NS_PER_MS), waits->cost_ns * COST_RATIO);
	return mean_ns / 2 + (uint64_t)random() % mean_ns;
}

// The watcher goes on during a pause. Under the preload engine each process
// pauses by itself, unseen from here, so it is `analyze` that drops the samples
// of paused time.
static uint64_t offcpu_work(struct engine *engine)
{
	struct waits *waits = (struct waits *)engine;
	const struct policy *policy = &engine->context->policy;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	bool is_over = policy_is_over(policy, now_ns) ||
		       recording_stopped(&waits->output.recording);
	waits->is_in_window = !is_over && policy_is_in_window(policy, now_ns);
	if (is_over)
		return TIME_NEVER;

	if (now_ns >= waits->next_look_ns) {
		uint64_t cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		find_newcomers(waits, now_ns);
		look_at_all(waits, now_ns,
			    waits->is_in_window ? now_ns - waits->last_look_ns
						: 0);
		cpu_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		waits->cost_ns = (waits->cost_ns * 7 + cpu_ns) / 8;
		waits->last_look_ns = now_ns;
		waits->next_look_ns = now_ns + next_interval_ns(waits);
	}
	return waits->next_look_ns;
}

static struct error *offcpu_start(struct engine *engine)
{
	struct waits *waits = (struct waits *)engine;
	waits->output.is_second_view = true;
	struct error *err = ring_output_start(&waits->output, engine->context);
	if (err)
		return err;
	waits->settings = engine->context->settings;
	waits->founder = engine->context->pid;
	waits->last_look_ns = raw_clock_ns(CLOCK_MONOTONIC);
	add_process(waits, waits->founder);
	return NULL;
}

static void offcpu_finish(struct engine *engine)
{
	struct waits *waits = (struct waits *)engine;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (waits->is_in_window)
		look_at_all(waits, now_ns, now_ns - waits->last_look_ns);
	vector_for_each(process, &waits->processes)
		end_process(*process, now_ns);
	waits->processes.count = 0;
	recording_close(&waits->output.recording);
	if (waits->was_refused)
		engine->context->note(
			"wall lacks the time that some threads were blocked: "
			"/proc hides a process that is another user's, or "
			"where kernel.yama.ptrace_scope "
			"forbids; run as root");
}

static void offcpu_destroy(struct engine *engine)
{
	struct waits *waits = (struct waits *)engine;
	// If the program could not be started, its entry is still here, with no
	// threads.
	vector_for_each(process, &waits->processes)
		free(*process);
	vector_deinit(&waits->processes);
	family_deinit(&waits->family);
	ring_output_deinit(&waits->output);
}

const struct engine_type offcpu_engine = {
	.name = "offcpu",
	.size = sizeof(struct waits),
	.start = offcpu_start,
	.work = offcpu_work,
	.finish = offcpu_finish,
	.destroy = offcpu_destroy,
};

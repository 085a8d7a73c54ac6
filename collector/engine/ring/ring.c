#include "collector/engine/ring/ring.h"

#include <inttypes.h>

#include "collector/engine/ring/events.h"
#include "collector/engine/ring/kernel_symbols.h"
#include "collector/engine/ring/tasks.h"
#include "common/arch/host.h"
#include "common/safe/safe_io.h"

// How often CPU times and counter totals are written. If `collect` is killed,
// at most this much of them is lost.
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

// A binary without a path can be reached only while its process lives. So the
// rings are drained long before they fill, and more often still for a while
// after a process has mapped code.
#define DRAIN_PERIOD_NS (10 * NS_PER_MS)
#define WATCHFUL_PERIOD_NS (2 * NS_PER_MS)
#define WATCHFUL_TIME_NS (100 * NS_PER_MS)

struct ring {
	struct engine engine;
	const struct descriptor *descriptor;
	struct events events;
	struct target_output output;
	struct tasks tasks;
	struct stream totals;

	uint64_t next_progress_ns, next_periodic_ns;
	uint64_t watchful_until_ns;
	// Some were lost since the mappings were last read from /proc.
	bool lost_records;
	uint64_t throttle_count;
	// For each counter, the events sampled in processes that -F leaves out.
	// The kernel's total includes them, so they are subtracted from it.
	uint64_t unfollowed_counts[MAX_COUNTERS];
	// The kernel addresses in samples, whose symbols are archived at the
	// end.
	struct index_map kernel_pcs;
	uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8];
};

static uint64_t now_ns(void)
{
	return raw_clock_ns(CLOCK_MONOTONIC);
}

static struct error *ring_open(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	const struct engine_context *context = engine->context;
	ring->descriptor = &context->settings->descriptor;
	ring->output.paused = !policy_starts_on(ring->descriptor);
	return events_open(&ring->events, context, !ring->output.paused);
}

static void ring_destroy(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	events_close(&ring->events);
	target_output_deinit(&ring->output);
	index_map_deinit(&ring->kernel_pcs);
}

static struct error *ring_start(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	const struct engine_context *context = engine->context;
	struct error *err = target_output_start(&ring->output, context);
	if (err)
		return err;
	engine->poll_fd = ring->events.poll_fd;
	ring->totals = (struct stream){ .recording = &ring->output.recording };
	uint64_t start_ns = now_ns();
	ring->next_progress_ns = start_ns + PROGRESS_PERIOD_NS;
	ring->next_periodic_ns =
		start_ns + ring->descriptor->usage_period_s * NS_PER_S;
	ring->watchful_until_ns = start_ns + WATCHFUL_TIME_NS;
	tasks_init(&ring->tasks, &ring->output);
	tasks_add_first(&ring->tasks, context->pid, context->is_attached,
			start_ns);
	if (context->is_attached && !ring->output.paused)
		events_enable(&ring->events, true);
	return NULL;
}

// Returns the metric that a sample counts towards: its counter, or else user or
// system time.
static uint32_t weight_source(const struct event_source *source,
			      const struct kernel_record *record)
{
	if (source->counter)
		return WEIGHT_FIRST_COUNTER + source->counter->tag;
	bool in_user_mode = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
			    PERF_RECORD_MISC_USER;
	return in_user_mode ? WEIGHT_USER_NS : WEIGHT_SYSTEM_NS;
}

static void handle_sample(struct ring *ring, const struct kernel_record *record,
			  int cpu)
{
	uint64_t event_id;
	if (!kernel_record_event_id(record, COMMON_SAMPLE_TYPE, &event_id))
		return;
	const struct event_source *source =
		events_source(&ring->events, event_id);
	if (!source)
		return;
	struct kernel_sample taken;
	if (!kernel_sample_read(record, &source->attr, ARCH_HOST, &taken)) {
		recording_count_lost(&ring->output.recording, 1);
		return;
	}
	struct target_thread *thread = tasks_thread(&ring->tasks, record);
	if (!thread->process->followed) {
		if (source->counter && thread->process->path)
			ring->unfollowed_counts[source->counter->tag] +=
				taken.period;
		return;
	}
	for (size_t i = 0; i < taken.kernel_frames.count; i++)
		index_map_intern(&ring->kernel_pcs, taken.kernel_frames.pcs[i],
				 0);
	struct sample sample = {
		.time_ns = record->time_ns,
		.tid = record->tid,
		.cpu = cpu,
		.weight_count = 1,
		.weights = { { weight_source(source, record), taken.period } },
	};
	image_write_sample(thread, &sample, &taken);
}

static void handle_record(struct ring *ring, struct bytes bytes, int cpu)
{
	struct kernel_record record;
	struct reader r = reader_of(bytes);
	if (!kernel_record_next(&r, &record) ||
	    !kernel_record_read_id(&record, COMMON_SAMPLE_TYPE))
		return;
	switch (record.type) {
	case PERF_RECORD_SAMPLE:
		// Late in its exit a task has given up its ids, and the sample
		// belongs to no thread.
		if (record.pid > 0 && record.tid > 0)
			handle_sample(ring, &record, cpu);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		recording_count_lost(&ring->output.recording,
				     kernel_record_lost_count(&record));
		ring->lost_records = true;
		break;
	case PERF_RECORD_THROTTLE:
		ring->throttle_count++;
		break;
	default:
		if (record.type == PERF_RECORD_MMAP2)
			ring->watchful_until_ns =
				record.time_ns + WATCHFUL_TIME_NS;
		tasks_apply(&ring->tasks, &record);
	}
}

// Handles the records of all CPUs in order of time, up to the present. Later
// ones stay in their rings: a sample from after this instant could depend on a
// mapping record that another CPU has yet to write.
static void drain(struct ring *ring)
{
	const uint64_t limit_ns = now_ns();
	for (struct ring_buffer *oldest;
	     (oldest = events_oldest_ring(&ring->events, limit_ns));) {
		handle_record(ring, ring_buffer_peek(oldest, ring->scratch),
			      oldest->cpu);
		ring_buffer_pop(oldest);
	}
}

// Writes the kernel's total for each counter, to which `analyze` reconciles the
// samples.
static void write_totals(struct ring *ring, uint64_t time_ns)
{
	if (!ring->output.recording.header->image_count)
		return;
	for (uint64_t tag = 0; tag < MAX_COUNTERS; tag++) {
		struct meta_record record = {
			.type = RECORD_COUNTER,
			.counter = { .time_ns = time_ns, .tag = tag },
		};
		if (!events_read_total(&ring->events, &record.counter))
			continue;
		record.counter.count -=
			MIN(record.counter.count, ring->unfollowed_counts[tag]);
		stream_write_meta(&ring->totals, &record);
	}
}

// Pauses or resumes, and writes a usage record for each process to mark it. The
// events are disabled before the record of a pause and enabled after that of a
// resume, so that no sample falls in paused time.
static void set_paused(struct ring *ring, bool paused)
{
	if (paused == ring->output.paused)
		return;
	if (paused)
		events_enable(&ring->events, false);
	drain(ring);
	ring->output.paused = paused;
	tasks_write_usage(&ring->tasks, USAGE_SWITCH, now_ns());
	if (!paused)
		events_enable(&ring->events, true);
}

static void write_due_records(struct ring *ring, uint64_t time_ns)
{
	uint64_t period_ns = ring->descriptor->usage_period_s * NS_PER_S;
	if (period_ns && time_ns >= ring->next_periodic_ns) {
		tasks_write_usage(&ring->tasks, USAGE_PERIODIC, time_ns);
		while (ring->next_periodic_ns <= time_ns)
			ring->next_periodic_ns += period_ns;
	}
	tasks_write_usage(&ring->tasks, USAGE_PROGRESS, time_ns);
	if (!ring->output.paused)
		write_totals(ring, time_ns);
	if (ring->lost_records)
		tasks_reread(&ring->tasks, time_ns);
	ring->lost_records = false;
	while (ring->next_progress_ns <= time_ns)
		ring->next_progress_ns += PROGRESS_PERIOD_NS;
}

static uint64_t ring_work(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	struct policy *policy = &engine->context->policy;
	drain(ring);
	// The recording stops by itself at the limit of -L, or on a full disk.
	if (recording_stopped(&ring->output.recording))
		policy_stop(policy);
	uint64_t time_ns = now_ns();
	set_paused(ring, !policy_is_on(policy, time_ns));
	if (time_ns >= ring->next_progress_ns)
		write_due_records(ring, now_ns());
	if (policy_is_over(policy, time_ns))
		return TIME_NEVER;
	uint64_t period_ns = time_ns < ring->watchful_until_ns
				     ? WATCHFUL_PERIOD_NS
				     : DRAIN_PERIOD_NS;
	return MIN(time_ns + period_ns, ring->next_progress_ns);
}

static void ring_record_usage(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	drain(ring);
	tasks_write_usage(&ring->tasks, USAGE_MANUAL, now_ns());
}

static void keep_kernel_symbols(const struct ring *ring)
{
	const struct engine_context *context = ring->engine.context;
	struct error *err = kernel_symbols_archive(&ring->kernel_pcs,
						   context->experiment_path);
	if (err)
		context->note("kernel frames have no names: %s",
			      error_message(err));
	error_destroy(err);
}

static void ring_finish(struct engine *engine)
{
	struct ring *ring = (struct ring *)engine;
	const struct engine_context *context = engine->context;
	events_enable(&ring->events, false);
	drain(ring);
	uint64_t time_ns = now_ns();
	write_totals(ring, time_ns);
	// The kernel reports lost samples only with the next record that fits
	// in the ring, and none may have followed. So ask the events too.
	struct recording *recording = &ring->output.recording;
	uint64_t lost = events_read_lost(&ring->events);
	if (lost > recording->header->lost_samples)
		recording_count_lost(recording,
				     lost - recording->header->lost_samples);
	size_t running_count = tasks_deinit(&ring->tasks, time_ns);
	stream_close(&ring->totals);
	recording_close(recording);

	if (ring->throttle_count)
		context->note("the kernel throttled sampling %" PRIu64
			      " times, and what it skipped is <unsampled>; "
			      "sample less often, or raise "
			      "kernel.perf_event_max_sample_rate",
			      ring->throttle_count);
	if (running_count && !context->is_attached)
		context->note("processes that outlived the program (%zu) were "
			      "sampled "
			      "only until it ended; use --pid for more",
			      running_count);
	if (ring->kernel_pcs.count)
		keep_kernel_symbols(ring);
}

const struct engine_type ring_engine = {
	.name = "ring",
	.size = sizeof(struct ring),
	.needs_control_signals = true,
	.open = ring_open,
	.start = ring_start,
	.work = ring_work,
	.record_usage = ring_record_usage,
	.finish = ring_finish,
	.destroy = ring_destroy,
};

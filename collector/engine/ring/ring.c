#include "collector/engine/ring/ring.h"

#include "collector/engine/ring/kernel_symbols.h"
#include "collector/engine/ring/tasks.h"
#include "common/arch/host.h"
#include "common/safe/safe_io.h"

// The most that killing `collect` can lose.
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

struct ring {
	const struct descriptor *descriptor;
	struct event_target target;
	struct events events;
	struct ring_output output;
	struct tasks tasks;
	char *experiment_path; // NULL until started.
	struct stream totals;

	uint64_t start_ns, next_progress_ns, next_periodic_ns;
	bool paused_by_signal;
	bool lost_records; // Since the tasks were last reread.
	uint64_t throttle_count;
	// What the samples of processes that are not followed weighed, by tag.
	uint64_t unfollowed_counts[MAX_COUNTERS];
	struct index_map kernel_pcs;
	uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8];
};

static uint64_t now_ns(void)
{
	return raw_clock_ns(CLOCK_MONOTONIC);
}

struct error *ring_create(const struct ring_settings *settings,
			  struct ring **ret)
{
	const struct descriptor *descriptor = settings->descriptor;
	struct ring *ring = xcalloc(1, sizeof(*ring));
	ring->descriptor = descriptor;
	ring->target = settings->target;
	ring->paused_by_signal = descriptor->start_paused;
	ring->output.paused =
		descriptor->start_paused || descriptor->window_start_ms;
	ring_output_configure(&ring->output, descriptor,
			      settings->follow_pattern, settings->keeper);
	struct error *err = events_open(&ring->events, descriptor,
					&ring->target, !ring->output.paused);
	if (err)
		ring_destroy(ring);
	else
		*ret = ring;
	return err;
}

void ring_destroy(struct ring *ring)
{
	if (!ring)
		return;
	events_close(&ring->events);
	ring_output_deinit(&ring->output);
	index_map_deinit(&ring->kernel_pcs);
	free(ring->experiment_path);
	free(ring);
}

struct error *ring_start(struct ring *ring, const char *experiment_path)
{
	const struct descriptor *descriptor = ring->descriptor;
	struct recording *recording = &ring->output.recording;
	int result = recording_create(recording, experiment_path,
				      descriptor->size_limit_mb << 20);
	if (result < 0)
		return error_from_errno(-result, "cannot record in %s",
					experiment_path);
	ring->experiment_path = xstrdup(experiment_path);
	ring->totals = (struct stream){ .recording = recording };
	ring->start_ns = now_ns();
	ring->next_progress_ns = ring->start_ns + PROGRESS_PERIOD_NS;
	ring->next_periodic_ns =
		ring->start_ns + descriptor->usage_period_s * NS_PER_S;
	tasks_init(&ring->tasks, &ring->output);
	tasks_add_first(&ring->tasks, ring->target.pid, ring->target.is_running,
			ring->start_ns);
	if (ring->target.is_running && !ring->output.paused)
		events_enable(&ring->events, true);
	return NULL;
}

int ring_poll_fd(const struct ring *ring)
{
	return ring->events.poll_fd;
}

static uint32_t weight_source(const struct event_source *source,
			      const struct kernel_record *record)
{
	if (source->counter)
		return WEIGHT_FIRST_COUNTER + source->counter->tag;
	bool in_user_mode = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
			    PERF_RECORD_MISC_USER;
	return in_user_mode ? WEIGHT_USER_NS : WEIGHT_SYSTEM_NS;
}

static void take_sample(struct ring *ring, const struct kernel_record *record,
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
	struct ring_thread *thread = tasks_thread(&ring->tasks, record);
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

static void take_record(struct ring *ring, struct bytes bytes, int cpu)
{
	struct kernel_record record;
	struct reader r = reader_of(bytes);
	if (!kernel_record_next(&r, &record) ||
	    !kernel_record_read_id(&record, COMMON_SAMPLE_TYPE))
		return;
	switch (record.type) {
	case PERF_RECORD_SAMPLE:
		// A task that is past its exit has no number.
		if (record.pid > 0 && record.tid > 0)
			take_sample(ring, &record, cpu);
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
		tasks_apply(&ring->tasks, &record);
	}
}

// In the order of time, over all CPUs. Whatever a record depends on was written
// before its time, so nothing up to now can overtake its cause.
static void drain(struct ring *ring)
{
	const uint64_t limit_ns = now_ns();
	for (;;) {
		struct ring_buffer *oldest = NULL;
		uint64_t oldest_ns = limit_ns;
		vector_for_each(buffer, &ring->events.buffers) {
			uint64_t time_ns = ring_buffer_next_time(buffer);
			if (time_ns <= oldest_ns) {
				oldest = buffer;
				oldest_ns = time_ns;
			}
		}
		if (!oldest)
			return;
		take_record(ring, ring_buffer_peek(oldest, ring->scratch),
			    oldest->cpu);
		ring_buffer_pop(oldest);
	}
}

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

static uint64_t after_start_ns(const struct ring *ring, uint64_t ms)
{
	return ring->start_ns + ms * NS_PER_MS;
}

static bool window_has_ended(const struct ring *ring, uint64_t time_ns)
{
	uint64_t end_ms = ring->descriptor->window_end_ms;
	return end_ms && time_ns >= after_start_ns(ring, end_ms);
}

// Every sample falls between the records of the switches.
static void update_pause(struct ring *ring, uint64_t time_ns)
{
	bool paused =
		ring->paused_by_signal || window_has_ended(ring, time_ns) ||
		time_ns < after_start_ns(ring,
					 ring->descriptor->window_start_ms) ||
		recording_stopped(&ring->output.recording);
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

int ring_work(struct ring *ring)
{
	drain(ring);
	uint64_t time_ns = now_ns();
	update_pause(ring, time_ns);
	if (time_ns >= ring->next_progress_ns)
		write_due_records(ring, now_ns());
	if (window_has_ended(ring, time_ns) ||
	    recording_stopped(&ring->output.recording))
		return -1;

	uint64_t wake_ns = ring->next_progress_ns;
	const uint64_t edges_ms[] = { ring->descriptor->window_start_ms,
				      ring->descriptor->window_end_ms };
	for (size_t i = 0; i < ARRAY_SIZE(edges_ms); i++)
		if (after_start_ns(ring, edges_ms[i]) > time_ns)
			wake_ns =
				MIN(wake_ns, after_start_ns(ring, edges_ms[i]));
	return (int)((wake_ns - time_ns) / NS_PER_MS) + 1;
}

void ring_take_signal(struct ring *ring, int signal_number)
{
	drain(ring);
	if (signal_number == ring->descriptor->pause_signal) {
		ring->paused_by_signal = !ring->paused_by_signal;
		update_pause(ring, now_ns());
	} else {
		tasks_write_usage(&ring->tasks, USAGE_MANUAL, now_ns());
	}
}

struct ring_summary ring_finish(struct ring *ring)
{
	events_enable(&ring->events, false);
	drain(ring);
	uint64_t time_ns = now_ns();
	write_totals(ring, time_ns);
	// A ring tells of a loss only with its next record, which may not come.
	struct recording *recording = &ring->output.recording;
	uint64_t lost = events_read_lost(&ring->events);
	if (lost > recording->header->lost_samples)
		recording_count_lost(recording,
				     lost - recording->header->lost_samples);
	struct ring_summary summary = {
		.running_count = tasks_deinit(&ring->tasks, time_ns),
		.throttle_count = ring->throttle_count,
	};
	stream_close(&ring->totals);
	recording_close(recording);
	if (ring->kernel_pcs.count)
		summary.kernel_symbol_failure = kernel_symbols_archive(
			&ring->kernel_pcs, ring->experiment_path);
	return summary;
}

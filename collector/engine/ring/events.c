#include "collector/engine/ring/events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "common/arch/perf_registers.h"
#include "common/proc/process.h"
#include "common/safe/perf/perf_refusal.h"

enum {
	MAX_STACK_BYTES = MAX_KERNEL_RECORD_SIZE - 8,
	MIN_RING_SIZE = 2 * MAX_KERNEL_RECORD_SIZE,
	MAX_RING_SIZE = 8 << 20,
	MAX_SIZE_OF_ALL_RINGS = 256 << 20,
	ATTACH_ATTEMPTS = 3,
	FORMAT_LOST = 1 << 4, // For read_format; not in older headers.
};

struct event_value {
	uint64_t count, enabled_ns, running_ns, lost_samples;
};

// An inherited event's period cannot be jittered. So the clock's is made this
// part of what was asked: a number far from every simple fraction, which steps
// evenly through the phases of work with any round period.
#define ANTI_RESONANCE_FACTOR 0.9683724

static struct perf_event_attr software_attr(uint64_t config)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

static void use_our_clock(struct perf_event_attr *attr)
{
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

static struct perf_event_attr *add_source(struct events *events,
					  struct event_source source)
{
	struct perf_event_attr *attr = &source.attr;
	use_our_clock(attr);
	attr->disabled = attr->inherit = attr->sample_id_all = 1;
	attr->sample_type = COMMON_SAMPLE_TYPE;
	if (events->source_count) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN |
				     PERF_SAMPLE_REGS_USER |
				     PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = perf_register_mask(ARCH_HOST);
		attr->sample_stack_user = MAX_STACK_BYTES;
		attr->exclude_callchain_user = 1;
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				    PERF_FORMAT_TOTAL_TIME_RUNNING;
	}
	events->sources[events->source_count] = source;
	return &events->sources[events->source_count++].attr;
}

static void add_side_band(struct events *events)
{
	struct perf_event_attr *attr = add_source(
		events, (struct event_source){
				.attr = software_attr(PERF_COUNT_SW_DUMMY),
				.name = "the process" });
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = 1;
	attr->task = attr->build_id = 1;
	attr->build_id = perf_event_probe(*attr) == 0; // Since Linux 5.12.
}

static void add_clock(struct events *events, uint32_t period_us,
		      const struct engine_settings *settings)
{
	struct perf_event_attr *attr = add_source(
		events, (struct event_source){
				.attr = software_attr(PERF_COUNT_SW_TASK_CLOCK),
				.name = "the clock" });
	attr->sample_period =
		(uint64_t)(ANTI_RESONANCE_FACTOR * NS_PER_US * period_us);
	attr->exclude_kernel = !settings->clock_sees_kernel;
	attr->exclude_callchain_kernel = !settings->clock_has_kernel_frames;
}

static void add_counter(struct events *events,
			const struct counter_entry *counter)
{
	struct event_source source = { .name = counter->name,
				       .counter = counter };
	counter_entry_to_attr(counter, &source.attr);
	struct perf_event_attr *attr = add_source(events, source);
	attr->sample_period = counter->period;
	// A late interrupt can find a user-mode counter in the kernel.
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!counter->min_time_ns)
		return;
	attr->freq = 1;
	attr->sample_freq = MAX((uint64_t)(NS_PER_S / ANTI_RESONANCE_FACTOR) /
					counter->min_time_ns,
				1);
	// Not with a fixed period: a software event would then ignore it.
	attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void unmap_rings(struct events *events)
{
	vector_for_each(buffer, &events->buffers) {
		munmap(buffer->control, getpagesize() + buffer->size);
		close(buffer->fd);
	}
	vector_deinit(&events->buffers);
}

static struct error *refusal(const struct event_source *source, pid_t tid,
			     int number)
{
	char cause[PERF_REFUSAL_SIZE];
	return error_new(
		"cannot sample %s: %s", source->name,
		perf_refusal_explain(&source->attr, tid, number, cause));
}

// A ring belongs to an idle event of our own, which outlives any thread.
static struct error *map_rings(struct events *events, size_t size, long cpus)
{
	struct event_source owner = { software_attr(PERF_COUNT_SW_DUMMY),
				      "from outside", NULL };
	use_our_clock(&owner.attr);
	owner.attr.disabled = owner.attr.watermark = 1;
	owner.attr.wakeup_watermark = size / 8;
	for (int cpu = 0; cpu < cpus; cpu++) {
		int fd = perf_event_open(&owner.attr, 0, cpu, -1);
		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return refusal(&owner, 0, -fd);
		void *start = mmap(NULL, getpagesize() + size,
				   PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (start == MAP_FAILED) {
			struct error *err = error_from_errno(
				errno, "too little locked memory for the "
				       "kernel's rings (raise `ulimit -l`)");
			close(fd);
			return err;
		}
		vector_push(
			&events->buffers,
			(struct ring_buffer){ cpu, fd, start,
					      (uint8_t *)start + getpagesize(),
					      size, 0 });
		epoll_ctl(events->poll_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
	}
	return NULL;
}

// Every sample takes a whole record's room. Aims at a quarter of a second.
static struct error *map_largest_rings(struct events *events,
				       const struct descriptor *descriptor)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	uint64_t wanted = MAX_RING_SIZE;
	if (!descriptor->counter_count)
		wanted = MAX_KERNEL_RECORD_SIZE *
			 (300000ULL / MAX(descriptor->clock_period_us, 1));
	size_t size = MAX_RING_SIZE;
	while (size > 4ULL * MIN_RING_SIZE &&
	       (size > wanted || size * cpus > MAX_SIZE_OF_ALL_RINGS))
		size /= 2;
	for (;; size /= 2) {
		struct error *err = map_rings(events, size, cpus);
		if (!err || !error_errno(err) || size == MIN_RING_SIZE)
			return err;
		error_destroy(err);
		unmap_rings(events);
	}
}

// On a hybrid CPU an event opens on its own kind of core alone.
static struct error *open_on_each_cpu(struct events *events,
				      struct event_source *source, pid_t tid)
{
	int number = 0;
	size_t count_before = events->open.count;
	vector_for_each(buffer, &events->buffers) {
		int fd = perf_event_open(&source->attr, tid, buffer->cpu, -1);
		if (fd == -ESRCH)
			return NULL;
		if (fd < 0) {
			number = -fd;
			if (number == ENOENT || number == ENODEV)
				continue;
			return refusal(source, tid, number);
		}
		vector_push(&events->open,
			    (struct open_event){ fd, tid, source });
		uint64_t id;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) < 0 ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
			return error_from_errno(errno, "cannot sample %s",
						source->name);
		index_map_intern(&events->by_id, id, events->open.count - 1);
	}
	return events->open.count > count_before ? NULL
						 : refusal(source, tid, number);
}

static void close_all(struct events *events)
{
	vector_for_each(event, &events->open)
		close(event->fd);
	vector_deinit(&events->open);
	index_map_deinit(&events->by_id);
	events->by_id = (struct index_map){ 0 };
}

static struct error *open_on_threads(struct events *events,
				     const struct id_list *threads)
{
	struct error *err = NULL;
	vector_for_each(tid, threads)
		for (size_t i = 0; !err && i < events->source_count; i++)
			err = open_on_each_cpu(events, &events->sources[i],
					       *tid);
	return err;
}

// A thread that starts meanwhile may or may not have inherited the events, and
// a second set would count it twice. So start again instead.
static struct error *open_on_running_process(struct events *events, pid_t pid)
{
	AUTO_FREE char *directory = xasprintf("/proc/%d/task", pid);
	for (int attempt = 1;; attempt++) {
		struct id_list before = process_list_ids(directory);
		struct error *err = open_on_threads(events, &before);
		struct id_list after = process_list_ids(directory);
		bool same = after.count && before.count == after.count &&
			    !memcmp(before.items, after.items,
				    after.count * sizeof(pid_t));
		vector_deinit(&before);
		vector_deinit(&after);
		if (err || same || attempt == ATTACH_ATTEMPTS)
			return err || events->open.count
				       ? err
				       : error_new("process %d has ended, or "
						   "/proc hides it",
						   pid);
		close_all(events);
	}
}

struct error *events_open(struct events *events,
			  const struct engine_context *context,
			  bool start_at_exec)
{
	const struct descriptor *descriptor = &context->settings->descriptor;
	*events = (struct events){ .poll_fd = epoll_create1(EPOLL_CLOEXEC) };
	add_side_band(events);
	struct perf_event_attr *side_band = &events->sources[0].attr;
	side_band->inherit_thread = descriptor->follow == FOLLOW_OFF;
	if (side_band->inherit_thread && perf_event_probe(*side_band))
		side_band->inherit_thread = 0; // Before Linux 5.13.
	side_band->enable_on_exec = side_band->disabled = !context->is_attached;

	struct perf_event_attr asking_for_lost = *side_band;
	asking_for_lost.read_format = FORMAT_LOST; // Since Linux 6.0.
	bool counts_lost = perf_event_probe(asking_for_lost) == 0;

	if (descriptor->clock_period_us)
		add_clock(events, descriptor->clock_period_us,
			  context->settings);
	for (size_t i = 0; i < descriptor->counter_count; i++)
		add_counter(events, &descriptor->counters[i]);
	for (size_t i = 1; i < events->source_count; i++) {
		struct perf_event_attr *attr = &events->sources[i].attr;
		attr->inherit_thread = side_band->inherit_thread;
		attr->read_format |= counts_lost ? FORMAT_LOST : 0;
		attr->enable_on_exec = start_at_exec && !context->is_attached;
	}

	struct error *err = map_largest_rings(events, descriptor);
	if (err)
		return err;
	pid_t pid = context->pid;
	return context->is_attached
		       ? open_on_running_process(events, pid)
		       : open_on_threads(events,
					 &(struct id_list){ &pid, 1, 1 });
}

void events_close(struct events *events)
{
	close_all(events);
	unmap_rings(events);
	close(events->poll_fd);
}

void events_enable(const struct events *events, bool enabled)
{
	vector_for_each(event, &events->open)
		if (event->source != &events->sources[0])
			ioctl(event->fd,
			      enabled ? PERF_EVENT_IOC_ENABLE
				      : PERF_EVENT_IOC_DISABLE,
			      0);
}

const struct event_source *events_source(const struct events *events,
					 uint64_t event_id)
{
	uint32_t index = index_map_find(&events->by_id, event_id);
	return index == INDEX_NONE ? NULL : events->open.items[index].source;
}

uint64_t events_read_lost(const struct events *events)
{
	uint64_t lost = 0;
	vector_for_each(event, &events->open) {
		struct event_value value;
		if (read(event->fd, &value, sizeof(value)) == sizeof(value))
			lost += value.lost_samples;
	}
	return lost;
}

// A thread's events are all enabled for the same time, and each runs while the
// thread is on its CPU. They are neighbours in `open`.
bool events_read_total(const struct events *events,
		       struct counter_record *record)
{
	record->count = record->enabled_ns = record->running_ns = 0;
	pid_t tid = 0;
	uint64_t thread_enabled_ns = 0;
	bool shares_the_pmu = false;
	vector_for_each(event, &events->open) {
		const struct counter_entry *counter = event->source->counter;
		struct event_value value;
		if (!counter || counter->tag != record->tag ||
		    read(event->fd, &value, sizeof(value)) <= 0)
			continue;
		if (event->tid != tid)
			thread_enabled_ns = 0;
		tid = event->tid;
		if (value.enabled_ns > thread_enabled_ns) {
			record->enabled_ns +=
				value.enabled_ns - thread_enabled_ns;
			thread_enabled_ns = value.enabled_ns;
		}
		record->count += value.count;
		record->running_ns += value.running_ns;
		shares_the_pmu |=
			event->source->attr.type != PERF_TYPE_SOFTWARE;
	}
	// The reads are not of one instant, which must not look like sharing.
	if (!shares_the_pmu ||
	    record->running_ns > record->enabled_ns - record->enabled_ns / 1000)
		record->enabled_ns = record->running_ns;
	return tid != 0;
}

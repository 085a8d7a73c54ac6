#include "collector/engine/ring/events.h"

#include <assert.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "common/arch/perf_registers.h"
#include "common/proc/attach.h"
#include "common/proc/process.h"
#include "common/safe/old_headers.h"
#include "common/safe/perf/perf_refusal.h"

enum {
	MAX_STACK_BYTES = MAX_KERNEL_RECORD_SIZE - 8,
	MIN_RING_SIZE = 2 * MAX_KERNEL_RECORD_SIZE,
	MAX_RING_SIZE = 8 << 20,
	MAX_SIZE_OF_ALL_RINGS = 256 << 20,
	// A record of a switch has 32 bytes, so these rings can be smaller.
	MIN_SWITCH_RING_SIZE = 64 << 10,
	MAX_SWITCH_RING_SIZE = 1 << 20,
};

struct event_value {
	uint64_t count, enabled_ns, running_ns, lost_samples;
};

// A fixed period can resonate with periodic work, and sample the same phase of
// it every time. The period of an inherited event cannot be varied at random,
// so the clock's is multiplied by this factor instead. It is far from every
// simple fraction, so the samples step evenly through work of any round period.
#define ANTI_RESONANCE_FACTOR 0.9683724

static struct perf_event_attr software_attr(uint64_t config)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

// Has the kernel stamp records with CLOCK_MONOTONIC, as the rest of the
// experiment is. Events that share a ring must also share a clock.
static void use_our_clock(struct perf_event_attr *attr)
{
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

// Every source but the first, the side-band event, samples registers and stack.
// Returns the stored attributes, for the caller to complete.
static struct perf_event_attr *add_source(struct events *events,
					  struct event_source source)
{
	assert(events->source_count < ARRAY_SIZE(events->sources));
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
	attr->task = 1;
	// The kernel can report build-ids since Linux 5.12.
	perf_attr_set_flag(attr, PERF_ATTR_BUILD_ID, true);
	perf_attr_set_flag(attr, PERF_ATTR_BUILD_ID,
			   perf_event_probe(*attr) == 0);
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
	// Through skid, the interrupt of a counter of user mode can arrive in
	// the kernel. Those kernel frames did not cause the events.
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (!counter->min_time_ns)
		return;
	attr->freq = 1;
	attr->sample_freq = MAX((uint64_t)(NS_PER_S / ANTI_RESONANCE_FACTOR) /
					counter->min_time_ns,
				1);
	// This is asked for only when the period varies. With this flag, a
	// software event would ignore a fixed period and sample every event.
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

// Maps a ring for each CPU. Each belongs to a disabled event on `collect`
// itself, and the real events redirect their output to it, so that the ring
// outlives any thread of the target.
static struct error *map_rings(struct events *events, size_t size, long cpus)
{
	assert((size & (size - 1)) == 0);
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

// Halves `size` until the rings fit in the locked memory that we are allowed.
static struct error *map_rings_that_fit(struct events *events, size_t size,
					size_t least_size)
{
	for (;; size /= 2) {
		struct error *err =
			map_rings(events, size, sysconf(_SC_NPROCESSORS_CONF));
		if (!err || !error_errno(err) || size <= least_size)
			return err;
		error_destroy(err);
		unmap_rings(events);
	}
}

// The kernel reserves the full size of the stack copy for every sample, however
// shallow the stack is. So aim at room for about a quarter of a second of such
// samples.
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
	return map_rings_that_fit(events, size, MIN_RING_SIZE);
}

// Opens a source on one thread, for every CPU that takes it. On a hybrid
// machine an event opens only on its own kind of core, so it is an error only
// if no CPU does. A thread that has ended is no error.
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

void events_stop(struct events *events)
{
	vector_for_each(event, &events->open)
		close(event->fd);
	vector_deinit(&events->open);
	index_map_deinit(&events->by_id);
	events->by_id = (struct index_map){ 0 };
}

static struct error *open_on_threads(void *context,
				     const struct id_list *threads)
{
	struct events *events = context;
	struct error *err = NULL;
	vector_for_each(tid, threads)
		for (size_t i = 0; !err && i < events->source_count; i++)
			err = open_on_each_cpu(events, &events->sources[i],
					       *tid);
	return err;
}

static void close_all(void *events)
{
	events_stop(events);
}

static struct error *
open_on_running_process(struct events *events,
			const struct engine_context *context)
{
	struct attach_steps steps = { open_on_threads, close_all, events };
	bool may_miss_threads;
	struct error *err =
		attach_to_threads(context->pid, &steps, &may_miss_threads);
	if (!err && !events->open.count)
		return error_new("process %d has ended, or /proc hides it",
				 context->pid);
	// With --wall, two engines attach.
	static bool has_noted;
	if (may_miss_threads && !has_noted)
		context->note("threads kept starting while collect attached, "
			      "so some may not be sampled");
	has_noted |= may_miss_threads;
	return err;
}

static struct error *open_on_target(struct events *events,
				    const struct engine_context *context)
{
	pid_t pid = context->pid;
	return context->is_attached
		       ? open_on_running_process(events, context)
		       : open_on_threads(events,
					 &(struct id_list){ &pid, 1, 1 });
}

// Has an event start at the program's exec, or at once after an attach, and
// pass to the descendants that -F asks for. Returns whether that is threads
// alone.
static bool follow_from_start(struct perf_event_attr *attr,
			      const struct engine_context *context)
{
	struct perf_event_attr for_threads = *attr;
	perf_attr_set_flag(&for_threads, PERF_ATTR_INHERIT_THREAD, true);
	// Inheriting by threads alone needs Linux 5.13.
	bool threads_only =
		context->settings->descriptor.follow == FOLLOW_OFF &&
		perf_event_probe(for_threads) == 0;
	perf_attr_set_flag(attr, PERF_ATTR_INHERIT_THREAD, threads_only);
	attr->enable_on_exec = attr->disabled = !context->is_attached;
	return threads_only;
}

struct error *events_open(struct events *events,
			  const struct engine_context *context,
			  bool start_at_exec)
{
	const struct descriptor *descriptor = &context->settings->descriptor;
	*events = (struct events){ .poll_fd = epoll_create1(EPOLL_CLOEXEC) };
	add_side_band(events);
	struct perf_event_attr *side_band = &events->sources[0].attr;
	bool threads_only = follow_from_start(side_band, context);

	struct perf_event_attr asking_for_lost = *side_band;
	// An event can count its lost samples since Linux 6.0.
	asking_for_lost.read_format = PERF_FORMAT_LOST;
	bool counts_lost = perf_event_probe(asking_for_lost) == 0;

	if (descriptor->clock_period_us)
		add_clock(events, descriptor->clock_period_us,
			  context->settings);
	for (size_t i = 0; i < descriptor->counter_count; i++)
		add_counter(events, &descriptor->counters[i]);
	for (size_t i = 1; i < events->source_count; i++) {
		struct perf_event_attr *attr = &events->sources[i].attr;
		perf_attr_set_flag(attr, PERF_ATTR_INHERIT_THREAD,
				   threads_only);
		attr->read_format |= counts_lost ? PERF_FORMAT_LOST : 0;
		attr->enable_on_exec = start_at_exec && !context->is_attached;
	}

	struct error *err = map_largest_rings(events, descriptor);
	return err ?: open_on_target(events, context);
}

struct error *events_open_switches(struct events *events,
				   const struct engine_context *context)
{
	*events = (struct events){ .poll_fd = epoll_create1(EPOLL_CLOEXEC) };
	struct perf_event_attr *attr = add_source(
		events, (struct event_source){
				.attr = software_attr(PERF_COUNT_SW_DUMMY),
				.name = "context switches" });
	attr->context_switch = attr->task = 1;
	follow_from_start(attr, context);
	struct error *err = map_rings_that_fit(events, MAX_SWITCH_RING_SIZE,
					       MIN_SWITCH_RING_SIZE);
	return err ?: open_on_target(events, context);
}

bool events_remap(struct events *events)
{
	vector_for_each(buffer, &events->buffers) {
		void *start =
			mmap(NULL, getpagesize() + buffer->size,
			     PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, 0);
		if (start == MAP_FAILED)
			return false;
		buffer->control = start;
		buffer->data = (uint8_t *)start + getpagesize();
	}
	return true;
}

struct ring_buffer *events_oldest_ring(const struct events *events,
				       uint64_t limit_ns)
{
	struct ring_buffer *oldest = NULL;
	vector_for_each(buffer, &events->buffers) {
		uint64_t time_ns = ring_buffer_next_time(buffer);
		if (time_ns <= limit_ns) {
			oldest = buffer;
			limit_ns = time_ns;
		}
	}
	return oldest;
}

void events_close(struct events *events)
{
	events_stop(events);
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

// Adds up a counter's events over all threads and CPUs. The events of one
// thread are adjacent in `open`. Each of them runs only while the thread is on
// its CPU, so their running times add up. But each is enabled for the thread's
// whole time, so only the largest enabled time counts.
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
	// The events are read one after another, so the two times differ a
	// little even for a counter that always ran. That must not look like
	// multiplexing, which a software event never has.
	if (!shares_the_pmu ||
	    record->running_ns > record->enabled_ns - record->enabled_ns / 1000)
		record->enabled_ns = record->running_ns;
	return tid != 0;
}

#include "analyzer/query/properties.h"

#include <strings.h>

// Defines the function of_NAME(). It gives `number` for an event that meets
// `condition`, and an unknown value for any other.
#define PROPERTY(name, condition, number)                            \
	static struct value of_##name(const struct profile *profile, \
				      const struct event *event)     \
	{                                                            \
		(void)profile;                                       \
		return (condition) ? known_value((int64_t)(number))  \
				   : UNKNOWN_VALUE;                  \
	}

// An event's duration or size is its largest amount in that unit. A sum would
// count twice what is in both a part and a total.
static uint64_t largest_amount(const struct profile *profile,
			       const struct event *event, enum unit unit)
{
	event = event->uncut ?: event;
	uint64_t largest = 0;
	vector_for_each(metric, &profile->metrics)
		if ((*metric)->unit == unit && !(*metric)->formula)
			largest = MAX(largest,
				      event->amounts[(*metric)->slot].value);
	return largest;
}

// Whether more than half of the event's CPU time is system time.
static bool is_system_time(const struct profile *profile,
			   const struct event *event)
{
	const struct metric *system = profile_find_metric(profile, "system");
	return system && event->amounts[system->slot].value >
				 event->amounts[SLOT_TOTAL_CPU].value / 2;
}

static int64_t rank_of(const struct profile *profile, const struct event *event)
{
	return profile->runs.items[event->run].experiment->rank;
}

PROPERTY(thread, event->thread != INDEX_NONE,
	 profile->threads.items[event->thread].number)
PROPERTY(tid, event->thread != INDEX_NONE,
	 profile->threads.items[event->thread].tid)
PROPERTY(cpu, event->cpu != INDEX_NONE, event->cpu)
PROPERTY(time, event->time_ns != TIME_NONE, event->time_ns)
PROPERTY(pid, event->process != INDEX_NONE,
	 profile->processes.items[event->process].pid)
PROPERTY(process, event->process != INDEX_NONE, event->process + 1)
PROPERTY(run, true, event->run + 1)
PROPERTY(input, true, profile->runs.items[event->run].input + 1)
PROPERTY(rank, rank_of(profile, event) >= 0, rank_of(profile, event))
PROPERTY(interval, event_interval(profile, event),
	 event_interval(profile, event))
PROPERTY(duration, event->time_ns != TIME_NONE,
	 largest_amount(profile, event, UNIT_NS))
PROPERTY(block_size, is_about(event, DETAIL_BLOCK_SIZE),
	 detail_number(event->detail))
PROPERTY(bytes, largest_amount(profile, event, UNIT_BYTES),
	 largest_amount(profile, event, UNIT_BYTES))
PROPERTY(lock, is_about(event, DETAIL_LOCK),
	 event_lock(profile, event)->address)
PROPERTY(fd, is_about(event, DETAIL_FILE), event_file(profile, event)->fd)
PROPERTY(file, is_about(event, DETAIL_FILE), detail_number(event->detail) + 1)
PROPERTY(ticks, event->time_ns != TIME_NONE,
	 event->amounts[SLOT_TOTAL_CPU].value > 0)
PROPERTY(state, event->amounts[SLOT_TOTAL_CPU].value,
	 is_system_time(profile, event))
PROPERTY(label, event->time_ns != TIME_NONE,
	 (uint32_t)(event_label(profile, event) + 1))

// One heap event can stand for several blocks of the same size, so its bytes
// are not the size of a block. That is in its detail.
static struct value of_size(const struct profile *profile,
			    const struct event *event)
{
	struct value size = of_block_size(profile, event);
	return size.known ? size : of_bytes(profile, event);
}

static const struct property properties[] = {
	{ { "THRID", "thread number within its process, from 1" }, of_thread },
	{ { "LWPID", "the kernel's thread id" }, of_tid },
	{ { "CPUID", "CPU number" }, of_cpu },
	{ { "TSTAMP", "nanoseconds from the start of the run" }, of_time },
	{ { "PID", "process id" }, of_pid },
	{ { "PROCESS", "process number, from 1" }, of_process },
	{ { "EXPID", "experiment number, from 1" }, of_run },
	{ { "EXPGRID", "input number, from 1; a group is one" }, of_input },
	{ { "RANK", "MPI rank" }, of_rank },
	{ { "SAMPLE", "resource sample number, from 1" }, of_interval },
	{ { "LABEL", "label number, from 1; 0 outside all" }, of_label },
	{ { "EVT_TIME", "nanoseconds that the event stands for" },
	  of_duration },
	{ { "EVT_SIZE", "bytes of a heap block, a read or a write" }, of_size },
	{ { "SOBJ", "address of the lock" }, of_lock },
	{ { "IOFD", "file descriptor" }, of_fd },
	{ { "IOVFD", "number of the open file, as in iodetail" }, of_file },
	{ { "NTICK", "1 for a clock sample, else 0" }, of_ticks },
	{ { "MSTATE", "0 for user time, 1 for system time" }, of_state },
	{ { "LEAF", "the innermost frame" }, NULL },
	{ { "STACK", "all frames, outermost first" }, NULL },
	{ { "USTACK", "the same as STACK" }, NULL },
	{ { "FNAME", "FNAME(\"regex\"): frames by function name" }, NULL },
	{ { "ONAME", "ONAME(\"regex\"): frames by object name" }, NULL },
	{ { "HAS_PROP", "HAS_PROP(NAME): whether the event has it" }, NULL },
};

const struct property *property_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		if (strcasecmp(properties[i].about.name, name) == 0)
			return &properties[i];
	return NULL;
}

const struct filter_name *filter_name_at(size_t index)
{
	return index < ARRAY_SIZE(properties) ? &properties[index].about : NULL;
}

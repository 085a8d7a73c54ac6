#include "common/safe/perf/counter_group.h"

#include <sys/ioctl.h>

#include "common/arch/host.h"
#include "common/safe/old_headers.h"
#include "common/safe/perf/perf_event.h"

static int open_member(const struct counter_entry *entry,
		       const struct counter_target *target, int leader_fd)
{
	struct perf_event_attr attr;
	counter_entry_to_attr(entry, &attr);
	attr.precise_ip = 0;
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			   PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = leader_fd < 0 && target->start != START_NOW;
	attr.enable_on_exec = leader_fd < 0 && target->start == START_ON_EXEC;
	attr.inherit = target->new_threads || target->new_processes;
	perf_attr_set_flag(&attr, PERF_ATTR_INHERIT_THREAD,
			   target->new_threads && !target->new_processes);
	if (target->user_reads && attr.type != PERF_TYPE_SOFTWARE)
		attr.config1 |= HOST_USER_READ_CONFIG1;
	return perf_event_open(&attr, target->tid, target->cpu, leader_fd);
}

int counter_group_open(const struct counter_entry *entries, uint64_t members,
		       const struct counter_target *target,
		       struct counter_group *ret)
{
	ret->count = 0;
	for (; members; members &= members - 1) {
		const struct counter_entry *entry =
			&entries[__builtin_ctzll(members)];
		int fd = ret->count == MAX_COUNTERS
				 ? -E2BIG
				 : open_member(entry, target,
					       ret->count ? ret->fds[0] : -1);
		if (fd < 0) {
			counter_group_close(ret);
			return fd;
		}
		ret->fds[ret->count] = fd;
		ret->tags[ret->count++] = entry->tag;
	}
	// One that joins a running group may wait for the next context switch.
	if (target->start == START_NOW && ret->count) {
		counter_group_enable(ret, false);
		counter_group_enable(ret, true);
	}
	return 0;
}

void counter_group_close(struct counter_group *group)
{
	while (group->count)
		raw_close(group->fds[--group->count]);
}

void counter_group_enable(const struct counter_group *group, bool enable)
{
	raw_syscall(SYS_ioctl, group->fds[0],
		    enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

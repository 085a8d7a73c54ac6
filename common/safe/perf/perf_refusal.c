#include "common/safe/perf/perf_refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "common/safe/number.h"
#include "common/safe/old_headers.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/writer.h"

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"

enum {
	LEVEL_CPU_WIDE = 0,
	LEVEL_KERNEL = 1,
	LEVEL_USER = 2,
};

int perf_event_probe(struct perf_event_attr attr)
{
	attr.disabled = 1;
	int fd = perf_event_open(&attr, 0, -1, -1);
	if (fd < 0)
		return -fd;
	raw_close(fd);
	return 0;
}

static int probe_user_event(uint32_t type, uint64_t config)
{
	return perf_event_probe((struct perf_event_attr){ .type = type,
							  .config = config,
							  .exclude_kernel = 1,
							  .exclude_hv = 1 });
}

struct line {
	char text[64];
};

// Empty if the file cannot be read.
static struct line read_start_of(const char *path)
{
	struct line line = { "" };
	int fd = raw_open(path, O_RDONLY, 0);
	if (fd >= 0) {
		raw_syscall(SYS_read, fd, line.text, sizeof(line.text) - 1);
		raw_close(fd);
	}
	return line;
}

// CAP_SYS_ADMIN and CAP_PERFMON lift perf_event_paranoid, but only in the
// initial user namespace. That is the one whose uid_map covers all 4294967295
// ids.
static bool exempt_from_paranoid_level(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct sets[2] = { 0 };
	raw_syscall(SYS_capget, &header, sets);
	struct line map = read_start_of("/proc/self/uid_map");
	return ((sets[0].effective >> CAP_SYS_ADMIN |
		 sets[1].effective >> (CAP_PERFMON - 32)) &
		1) &&
	       strstr(map.text, " 4294967295");
}

const char *perf_capability_name(void)
{
	struct line line = read_start_of("/proc/sys/kernel/cap_last_cap");
	const char *text = line.text;
	uint64_t last;
	return number_take(&text, 10, &last) && last < CAP_PERFMON
		       ? "CAP_SYS_ADMIN"
		       : "CAP_PERFMON";
}

static bool explain_level(struct writer *out, const char *forbidden,
			  unsigned needed)
{
	struct line level = read_start_of(PARANOID_PATH);
	if (level.text[0] <= (char)('0' + needed) ||
	    exempt_from_paranoid_level())
		return false;
	writer_text(out, "kernel.perf_event_paranoid is ");
	writer_bytes(out, level.text, strcspn(level.text, "\n"));
	writer_text(out, ", which forbids ");
	writer_text(out, forbidden);
	writer_text(out, " (run `sudo sysctl kernel.perf_event_paranoid=");
	writer_decimal(out, needed);
	writer_text(out, "`, or get ");
	writer_text(out, perf_capability_name());
	writer_u8(out, ')');
	return true;
}

// Explains why even a software clock on our own thread was refused.
static const char *explain_total_refusal(struct writer *out, int number)
{
	if (read_start_of("/proc/sys/kernel/ostype").text[0] &&
	    !read_start_of(PARANOID_PATH).text[0])
		return "this kernel has no perf events (use one built with "
		       "CONFIG_PERF_EVENTS)";
	if (number == EACCES && explain_level(out, "perf events", LEVEL_USER))
		return "";
	if (seccomp_is_filtering())
		return "a seccomp filter denies perf_event_open (allow that "
		       "call; for Docker, --cap-add PERFMON)";
	return "the system refuses perf_event_open (see the SELinux, AppArmor "
	       "or sandbox policy)";
}

static const char *explain_permission(struct writer *out,
				      const struct perf_event_attr *attr,
				      pid_t tid)
{
	if (tid == -1 &&
	    explain_level(out, "counting whole CPUs", LEVEL_CPU_WIDE))
		return "";
	if (!attr->exclude_kernel &&
	    explain_level(out, "counting in the kernel", LEVEL_KERNEL))
		return "";
	if (tid > 0 && perf_event_probe(*attr) == 0)
		return "it belongs to another user, is setuid, or is not "
		       "dumpable (run as root)";
	return "the system restricts this event (try as root)";
}

static bool needs_pmu(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE ||
	       attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_RAW;
}

// Writes the start of the explanation to `out`, if it has variable parts, and
// returns the rest.
static const char *explain(struct writer *out,
			   const struct perf_event_attr *attr, pid_t tid,
			   int number)
{
	if (number == EMFILE || number == ENFILE)
		return "too many files are open (raise `ulimit -n`)";
	if (number == ESRCH)
		return "the process has ended";
	if (probe_user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK))
		return explain_total_refusal(out, number);
	// Check for a missing PMU before permissions, so that the user is not
	// sent to change a sysctl that would not help.
	if (needs_pmu(attr) &&
	    probe_user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ==
		    ENOENT)
		return "this machine has no PMU (use bare metal, or a virtual "
		       "machine that passes hardware counters through)";
	if (number == EACCES || number == EPERM)
		return explain_permission(out, attr, tid);
	if (number == EBUSY)
		return "another program has the PMU to itself (wait for it to "
		       "end)";

	struct perf_event_attr counting = *attr;
	counting.sample_period = counting.freq = 0;
	if (attr->sample_period && perf_event_probe(counting) == 0)
		return "it can be counted here, but not sampled like this (try "
		       "a lower rate, or collect --count)";
	writer_text(out, "this CPU or kernel does not offer it, errno ");
	writer_decimal(out, number);
	return " (`collect -h` lists what it does offer)";
}

const char *perf_refusal_explain(const struct perf_event_attr *attr, pid_t tid,
				 int number, char buffer[PERF_REFUSAL_SIZE])
{
	struct writer out = writer_of(buffer, PERF_REFUSAL_SIZE);
	writer_text(&out, explain(&out, attr, tid, number));
	return writer_string(&out);
}

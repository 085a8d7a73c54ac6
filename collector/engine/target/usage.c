#include "collector/engine/target/usage.h"

#include "common/proc/process.h"
#include "common/safe/safe_io.h"

enum {
	BLOCK_SIZE = 512
};

bool usage_read_times(pid_t pid, struct usage_record *usage)
{
	struct process_stat stat;
	clockid_t clock;
	struct timespec time;
	if (!process_read_stat(pid, 0, &stat) ||
	    clock_getcpuclockid(pid, &clock) != 0 ||
	    clock_gettime(clock, &time) < 0)
		return false;
	uint64_t total_ns = timespec_to_ns(time);
	if (total_ns < usage->user_ns + usage->system_ns)
		return false;

	// The CPU-time clock gives the exact total, but not its split into user
	// and system time. That comes from the ratio of the ticks in /proc,
	// limited so that neither part is less than at the last reading.
	uint64_t system_ns = 0;
	if (stat.system_ns)
		system_ns =
			(uint64_t)((double)total_ns * (double)stat.system_ns /
				   (double)(stat.user_ns + stat.system_ns));
	usage->system_ns = MIN(MAX(system_ns, usage->system_ns),
			       total_ns - usage->user_ns);
	usage->user_ns = total_ns - usage->system_ns;
	usage->time_source = TIME_SOURCE_CPU_CLOCK;
	usage->minor_faults = stat.minor_faults;
	usage->major_faults = stat.major_faults;
	return true;
}

static void raise_to_field(uint64_t *value, const char *text, const char *label,
			   uint64_t unit)
{
	uint64_t number = process_field(text, label, 10) / unit;
	*value = MAX(*value, number);
}

void usage_read_memory_and_io(pid_t pid, struct usage_record *usage)
{
	AUTO_FREE char *status = process_read(pid, "status", NULL);
	raise_to_field(&usage->max_rss_kb, status, "\nVmHWM:", 1);
	AUTO_FREE char *io = process_read(pid, "io", NULL);
	raise_to_field(&usage->input_blocks, io, "\nread_bytes:", BLOCK_SIZE);
	raise_to_field(&usage->output_blocks, io, "\nwrite_bytes:", BLOCK_SIZE);
}

void usage_add_switches(pid_t pid, pid_t tid, struct switch_counts *seen,
			struct usage_record *usage)
{
	AUTO_FREE char *name = xasprintf("task/%d/status", tid);
	AUTO_FREE char *status = process_read(pid, name, NULL);
	struct switch_counts before = *seen;
	raise_to_field(&seen->voluntary, status,
		       "\nvoluntary_ctxt_switches:", 1);
	raise_to_field(&seen->involuntary, status,
		       "\nnonvoluntary_ctxt_switches:", 1);
	usage->voluntary_switches += seen->voluntary - before.voluntary;
	usage->involuntary_switches += seen->involuntary - before.involuntary;
}

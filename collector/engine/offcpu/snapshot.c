#include "collector/engine/offcpu/snapshot.h"

#include <assert.h>
#include <sys/uio.h>

#include "common/arch/host.h"
#include "common/proc/process.h"
#include "common/safe/recording/sample.h"
#include "common/safe/safe_io.h"

// A stack is copied from SP to the end of its mapping. If that is more than a
// sample can hold, the stack is probably a coroutine's inside the heap, and
// only COROUTINE_BYTES of it are copied.
enum {
	MAX_STACK_MAPPING = MAX_SEGMENT_WORDS * 8,
	COROUTINE_BYTES = 256 << 10,
};

// Sampling is noisy, so the blocked time charged to a thread may exceed the
// limit from the scheduler's figures by 2 ms plus 2%.
enum {
	SLACK_NS = 2 * NS_PER_MS,
	SLACK_RATIO = 50,
};

// Parses /proc/TID/syscall. It holds "running", or for a blocked thread the
// system call's number and arguments, followed by SP and PC.
static void parse_syscall(char *text, struct snapshot *snapshot)
{
	snapshot->state = STATE_RUNNABLE;
	char *pc = strrchr(text, ' ');
	if (!pc)
		return;
	*pc++ = '\0';
	const char *sp = strrchr(text, ' ');
	snapshot->sp = sp ? strtoull(sp, NULL, 16) : 0;
	snapshot->pc = strtoull(pc, NULL, 16);
	// A thread that has ended, but is not yet reaped, shows a PC of 0.
	snapshot->state = snapshot->pc ? STATE_BLOCKED : STATE_GONE;
}

// Once an exiting thread has released its memory, its files in /proc belong to
// root and we are refused them. This tells such a thread from a living one that
// we may not trace.
static bool has_memory(pid_t tid)
{
	AUTO_FREE char *sizes = process_read(tid, "statm", NULL);
	return sizes && strtoull(sizes, NULL, 10);
}

static struct snapshot read_schedule(pid_t tid)
{
	struct snapshot snapshot = { .state = STATE_GONE,
				     .time_ns = raw_clock_ns(CLOCK_MONOTONIC) };
	AUTO_FREE char *figures = process_read(tid, "schedstat", NULL);
	char *rest = figures;
	if (rest) {
		snapshot.running_ns = strtoull(rest, &rest, 10);
		snapshot.runnable_ns = strtoull(rest, &rest, 10);
		snapshot.timeslices = strtoull(rest, NULL, 10);
	}
	return snapshot;
}

// The count of timeslices is read before SP and PC. So if a later reading finds
// the same count, the thread has not run since, and SP, PC and the stack all
// belong together.
struct snapshot snapshot_take(pid_t tid)
{
	struct snapshot snapshot = read_schedule(tid);
	AUTO_FREE char *call = process_read(tid, "syscall", NULL);
	struct process_stat stat;
	if (call) {
		parse_syscall(call, &snapshot);
	} else if (has_memory(tid) && process_read_stat(tid, tid, &stat)) {
		snapshot.is_denied = true;
		snapshot.state =
			stat.state == 'R' ? STATE_RUNNABLE : STATE_BLOCKED;
	}
	snapshot.end_ns = raw_clock_ns(CLOCK_MONOTONIC);
	return snapshot;
}

bool snapshot_is_same_wait(const struct snapshot *before,
			   const struct snapshot *after)
{
	return before->state == STATE_BLOCKED &&
	       after->state == STATE_BLOCKED &&
	       before->timeslices == after->timeslices &&
	       before->sp == after->sp && before->pc == after->pc;
}

uint64_t blocked_account_charge(struct blocked_account *account,
				const struct snapshot *now, uint64_t ns)
{
	const struct snapshot *first = &account->first;
	// Start the account afresh if it is new, or if the id has passed to
	// another thread. Without the scheduler's figures this happens every
	// time, and there is no limit.
	if (!first->timeslices || now->timeslices < first->timeslices) {
		*account = (struct blocked_account){ .first = *now };
		return ns;
	}
	int64_t most_ns = (int64_t)(now->time_ns - first->time_ns -
				    (now->running_ns - first->running_ns) -
				    (now->runnable_ns - first->runnable_ns));
	most_ns += most_ns / SLACK_RATIO + SLACK_NS;
	int64_t left_ns = most_ns - (int64_t)account->charged_ns;
	ns = MIN(ns, (uint64_t)MAX(left_ns, 0));
	account->charged_ns += ns;
	return ns;
}

// Whether the thread has not run since the snapshot, so that its stack is
// unchanged. It does no harm if it was woken and still waits for a CPU.
static bool stack_is_intact(pid_t tid, const struct snapshot *blocked)
{
	if (blocked->timeslices)
		return read_schedule(tid).timeslices == blocked->timeslices;
	struct snapshot after = snapshot_take(tid);
	return snapshot_is_same_wait(blocked, &after);
}

// Sets the bounds of the mapping that holds `sp`, or empty ones if there is
// none.
static void find_mapping(char *maps, uint64_t sp, struct stack_copy *copy)
{
	for (char *line = maps; line && *line; line += *line == '\n') {
		copy->low = strtoull(line, &line, 16);
		copy->top = strtoull(line + (*line == '-'), NULL, 16);
		if (sp >= copy->low && sp < copy->top)
			return;
		line = strchrnul(line, '\n');
	}
	copy->low = copy->top = sp;
}

void snapshot_copy_stack(pid_t tid, const struct snapshot *snapshot,
			 char **maps, struct stack_copy *copy)
{
	assert(snapshot->state == STATE_BLOCKED);
	if (snapshot->is_denied) {
		copy->sample = (struct kernel_sample){ 0 };
		return;
	}
	uint64_t sp = snapshot->sp;
	if (sp < copy->low || sp >= copy->top) {
		if (!*maps)
			*maps = process_read(tid, "maps", NULL);
		find_mapping(*maps, sp, copy);
	}
	size_t whole = copy->top - sp;
	size_t wanted = whole > MAX_STACK_MAPPING ? COROUTINE_BYTES : whole;
	vector_reserve(&copy->bytes, wanted);
	struct iovec to = { copy->bytes.items, wanted };
	struct iovec from = { (void *)sp, wanted };
	ssize_t size = process_vm_readv(tid, &to, 1, &from, 1, 0);

	// A short read means that the remembered bounds are out of date, as
	// after an exec. Forget them, so that the next copy looks them up.
	if ((size_t)size != wanted)
		copy->low = copy->top = 0;
	if (size < 0 || !stack_is_intact(tid, snapshot))
		size = 0;
	copy->sample = (struct kernel_sample){
		.is_native = true,
		.stack = { copy->bytes.items, size },
		.stack_is_cut = wanted < whole,
	};
	registers_set(&copy->sample.regs, arch_sp(ARCH_HOST), sp);
	registers_set(&copy->sample.regs, arch_pc(ARCH_HOST), snapshot->pc);
}

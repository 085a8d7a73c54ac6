#include "collector/ring/sleeper.h"

#include <sys/uio.h>

#include "common/format/sample.h"
#include "common/sys/process.h"

// A larger mapping is a heap with a coroutine in it, or nothing we could store.
enum {
	MAX_STACK_MAPPING = MAX_SEGMENT_WORDS * 8,
	COROUTINE_BYTES = 256 << 10,
};

// "running", or else the call's number and arguments, then SP and PC.
static void parse_syscall(char *text, struct glimpse *glimpse)
{
	glimpse->state = STATE_RUNNABLE;
	char *pc = strrchr(text, ' ');
	if (!pc)
		return;
	*pc++ = '\0';
	const char *sp = strrchr(text, ' ');
	glimpse->sp = sp ? strtoull(sp, NULL, 16) : 0;
	glimpse->pc = strtoull(pc, NULL, 16);
	// A thread that has ended, but is not yet reaped, has neither.
	glimpse->state = glimpse->pc ? STATE_BLOCKED : STATE_GONE;
}

struct glimpse sleeper_look(pid_t tid)
{
	struct glimpse glimpse = { .state = STATE_GONE };
	AUTO_FREE char *call = process_read(tid, "syscall", NULL);
	struct process_stat stat;
	if (call)
		parse_syscall(call, &glimpse);
	else if (process_read_stat(tid, tid, &stat) && stat.state != 'Z' &&
		 stat.state != 'X')
		glimpse.state = STATE_HIDDEN;

	AUTO_FREE char *figures = process_read(tid, "schedstat", NULL);
	char *rest = figures ? strchr(figures, ' ') : NULL;
	if (rest) {
		glimpse.runnable_ns = strtoull(rest, &rest, 10);
		glimpse.turns = strtoull(rest, NULL, 10);
	}
	return glimpse;
}

bool sleeper_has_not_moved(const struct glimpse *before,
			   const struct glimpse *after)
{
	return before->state == STATE_BLOCKED &&
	       after->state == STATE_BLOCKED && before->turns == after->turns &&
	       before->sp == after->sp && before->pc == after->pc;
}

static void find_mapping(pid_t tid, uint64_t sp, struct stack_copy *copy)
{
	AUTO_FREE char *maps = process_read(tid, "maps", NULL);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		copy->low = strtoull(line, &line, 16);
		copy->top = strtoull(line + (*line == '-'), NULL, 16);
		if (sp >= copy->low && sp < copy->top)
			return;
	}
	copy->low = copy->top = sp;
}

void sleeper_copy_stack(pid_t tid, const struct glimpse *glimpse,
			struct stack_copy *copy)
{
	uint64_t sp = glimpse->sp;
	if (sp < copy->low || sp >= copy->top)
		find_mapping(tid, sp, copy);
	size_t whole = copy->top - sp;
	size_t wanted = whole > MAX_STACK_MAPPING ? COROUTINE_BYTES : whole;
	vector_reserve(&copy->bytes, wanted);
	struct iovec to = { copy->bytes.items, wanted };
	struct iovec from = { (void *)sp, wanted };
	ssize_t size = process_vm_readv(tid, &to, 1, &from, 1, 0);

	struct glimpse after = sleeper_look(tid);
	if (size < 0 || !sleeper_has_not_moved(glimpse, &after))
		size = 0;
	// After an exec the same address may lie in a mapping that ends sooner.
	if ((size_t)size != wanted)
		copy->low = copy->top = 0;
	copy->sample = (struct kernel_sample){
		.is_native = true,
		.stack = { copy->bytes.items, size },
		.stack_is_cut = wanted < whole,
	};
	registers_set(&copy->sample.regs, arch_sp(ARCH_HOST), sp);
	registers_set(&copy->sample.regs, arch_pc(ARCH_HOST), glimpse->pc);
}

// analyzer/unwind/step.h: from the registers of a frame to those of its caller.
#ifndef ERPROF_STEP_H
#define ERPROF_STEP_H

#include "analyzer/unwind/pc_cache.h"
#include "analyzer/unwind/stack_memory.h"

enum {
	LOWEST_CODE_ADDRESS = 4096
};

struct cursor {
	const struct address_space *space;
	const struct arch_facts *arch; // That of `space`.
	struct pc_cache *cache;
	struct stack_memory memory;
	struct registers regs;
	// The PC is a return address, not where the thread was interrupted.
	bool pc_is_return_address;
	// The last step followed a frame record that need not be at the top of
	// its frame, as on AArch64, so the true SP may be higher.
	bool sp_is_lower_bound;
	// Restore every register. It is slower, and seldom makes a difference.
	bool restores_all;
	// The last step failed, perhaps for want of a register that was not
	// restored.
	bool general_rule_failed;
	unsigned stalls; // Steps that did not move up the stack.
};

// All of a caller's registers that a compact rule gives.
struct caller {
	uint64_t pc; // STACK_WORD_UNKNOWN if the filter dropped it.
	uint64_t sp, fp;
	bool has_fp;
};

static inline void cursor_move(struct cursor *c, const struct caller *caller)
{
	c->regs.values[c->arch->fp] = caller->fp;
	c->regs.known = (uint64_t)caller->has_fp << c->arch->fp;
	registers_set(&c->regs, c->arch->sp, caller->sp);
	registers_set(&c->regs, c->arch->pc, caller->pc);
	c->pc_is_return_address = true;
	c->sp_is_lower_bound = false;
}

// Moves the cursor to the caller; false if that cannot be found. `info` is for
// the cursor's PC, and must be a copy, since a step may add to the cache.
bool step_to_caller(struct cursor *cursor, const struct pc_info *info);

#endif

// analyzer/unwind/step.h: from the registers of a frame to those of its caller.
#ifndef ERPROF_STEP_H
#define ERPROF_STEP_H

#include "analyzer/unwind/site.h"
#include "analyzer/unwind/stack_memory.h"

struct cursor {
	const struct address_space *space;
	struct site_cache *cache;
	struct stack_memory memory;
	struct registers regs;
	// The PC is a return address, not where the thread was interrupted.
	bool has_called;
	// An AArch64 frame record does not say where its frame ends.
	bool sp_is_lower_bound;
	// Restore every register. It is slower, and seldom makes a difference.
	bool tracks_all;
	bool wanted_more_registers; // So the last step failed.
	unsigned stalls; // Steps that did not move up the stack.
};

// False if the caller cannot be found. `site` is a copy of the cursor's.
bool step_to_caller(struct cursor *cursor, const struct site *site);

#endif

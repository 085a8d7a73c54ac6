// analyzer/unwind/fiber.h: the outermost frame of a fiber.
//
// A library of fibers or coroutines builds the first frame of a new stack by
// hand, and seldom marks it in the CFI. A walk must not take every dead end for
// such a frame, so each kind is recognised by evidence in the code.
#ifndef ERPROF_FIBER_H
#define ERPROF_FIBER_H

#include "analyzer/unwind/pc_cache.h"
#include "analyzer/unwind/stack_memory.h"

// The first kind is a planted return address (METHOD_PLANTED), which leads to
// the code that runs when the fiber's function returns. Wrong CFI could lead to
// an address of code too. So this checks that the prologue of `callee`, the
// frame whose CFI gave the address, agrees with that CFI.
bool fiber_confirms_planted(struct pc_cache *cache,
			    const struct unwound_frame *callee);

// The second kind is a function that never returns, and has no return address.
// `info`, `sp` and `fp` are those of a frame whose caller was not found.
bool fiber_starts_in(struct pc_cache *cache, const struct pc_info *info,
		     uint64_t sp, uint64_t fp, struct stack_memory *memory);

// A return address into JIT code looks just like that when the collector has
// dropped it. This tells the two apart: it returns whether the outermost frame
// of a thread lies above `sp`, on the same stack.
bool thread_starts_above(struct pc_cache *cache,
			 const struct address_space *space,
			 const struct sample *sample, uint64_t sp);

#endif

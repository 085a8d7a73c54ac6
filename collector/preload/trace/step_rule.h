// collector/preload/trace/step_rule.h: how to find a frame's caller, from
// .eh_frame.
//
// Traced events are unwound from calls, where the stack and frame pointers are
// all that compilers base a frame on. Async-signal-safe.
#ifndef ERPROF_PRELOAD_STEP_RULE_H
#define ERPROF_PRELOAD_STEP_RULE_H

#include <stdbool.h>
#include <stdint.h>

enum step_kind {
	STEP_FROM_SP, // The CFA is that register plus `cfa_offset`.
	STEP_FROM_FP,
	// A realigned stack: the CFA is stored at FP + `cfa_offset`, and the
	// caller's FP at FP.
	STEP_THROUGH_FP,
	STEP_SIGNAL,
	STEP_OUTERMOST,
	STEP_NO_CFI,
	STEP_UNSUPPORTED,
};

struct step_rule {
	int32_t cfa_offset;
	// Where the two are saved, from the CFA; 0 if still in their registers.
	int32_t fp_offset, return_offset;
	uint8_t kind; // enum step_kind.
	bool is_collector;
};

// `header` is the address of a loaded .eh_frame_hdr, or 0. Nothing is read at
// or beyond `end`, where its object ends.
struct step_rule step_rule_find(uint64_t header, uint64_t end, uint64_t pc);

#endif

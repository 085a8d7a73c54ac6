// analyzer/unwind/arch_ops.h: the parts of unwinding that depend on the
// architecture.
//
// Each arch_NAME.c fills in one table. The numbers of the registers are in
// common/arch.
#ifndef ERPROF_UNWIND_ARCH_OPS_H
#define ERPROF_UNWIND_ARCH_OPS_H

#include <stdlib.h>

#include "analyzer/object/frame_rule.h"
#include "common/arch/registers.h"

struct unwind_ops {
	// Whether `code` starts with the trampoline that a signal handler
	// returns to, which makes the rt_sigreturn system call.
	bool (*is_signal_return)(struct bytes code);
	// In that trampoline, how far above the stack pointer the interrupted
	// registers are saved, and the DWARF number of each saved word. The
	// order is NULL if it is DWARF's own.
	unsigned signal_registers_offset;
	const uint8_t *signal_register_order;

	// Whether `code` starts with the trampoline that a function given to
	// glibc's makecontext() returns to.
	bool (*is_context_end)(struct bytes code);

	// How to follow the frame pointer. It points to a frame record, which
	// holds the caller's frame pointer and the return address.
	struct frame_rule frame_record;
	// Whether the record is always at the top of its frame. If not, that
	// rule gives only a lower bound of the caller's stack pointer.
	bool frame_record_is_at_top;
};

extern const struct unwind_ops x86_64_unwind_ops, aarch64_unwind_ops;

static inline const struct unwind_ops *unwind_ops_of(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
		return &x86_64_unwind_ops;
	case ARCH_AARCH64:
		return &aarch64_unwind_ops;
	}
	abort(); // Unknown machines are turned away before they get here.
}

// `text` is a string literal, and may hold zero bytes.
#define CODE_STARTS_WITH(code, text)        \
	((code).size >= sizeof(text) - 1 && \
	 memcmp((code).data, text, sizeof(text) - 1) == 0)

#endif

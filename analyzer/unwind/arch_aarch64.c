// The unwinder's knowledge of AArch64.
#include "analyzer/unwind/arch_ops.h"

// The trampoline is "mov x8, #139; svc #0".
static bool is_signal_return(struct bytes code)
{
	return CODE_STARTS_WITH(code, "\x68\x11\x80\xd2\x01\0\0\xd4");
}

// The trampoline starts "mov x0, x19; cbnz x0, setcontext", perhaps after a
// "bti c" or a nop.
static bool is_context_end(struct bytes code)
{
	if (CODE_STARTS_WITH(code, "\x5f\x24\x03\xd5") ||
	    CODE_STARTS_WITH(code, "\x1f\x20\x03\xd5"))
		code = (struct bytes){ code.data + 4, code.size - 4 };
	return CODE_STARTS_WITH(code, "\xe0\x03\x13\xaa") && code.size >= 8 &&
	       code.data[7] == 0xb5;
}

const struct unwind_ops aarch64_unwind_ops = {
	.is_signal_return = is_signal_return,
	// The stack pointer is at a siginfo_t of 128 bytes. A ucontext_t
	// follows, which has the registers at offset 184.
	.signal_registers_offset = 128 + 184,
	.is_context_end = is_context_end,
	.frame_record = { .kind = RULE_FROM_FP,
			  .cfa_offset = 16,
			  .return_offset = -8,
			  .fp_offset = -16 },
	// GCC puts the local variables above the record.
	.frame_record_is_at_top = false,
};

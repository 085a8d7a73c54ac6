// The unwinder's knowledge of x86-64.
#include "analyzer/unwind/arch_ops.h"

// The trampoline is "mov $15, %rax; syscall", or the same with %eax.
static bool is_signal_return(struct bytes code)
{
	return CODE_STARTS_WITH(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       CODE_STARTS_WITH(code, "\xb8\x0f\0\0\0\x0f\x05");
}

// The trampoline starts "mov %rbx, %rsp; mov (%rsp), %rdi", perhaps after
// an endbr64.
static bool is_context_end(struct bytes code)
{
	if (CODE_STARTS_WITH(code, "\xf3\x0f\x1e\xfa"))
		code = (struct bytes){ code.data + 4, code.size - 4 };
	return CODE_STARTS_WITH(code, "\x48\x89\xdc\x48\x8b\x3c\x24");
}

// The kernel saves r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip.
static const uint8_t signal_register_order[X86_64_PC + 1] = {
	8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
};

const struct unwind_ops x86_64_unwind_ops = {
	.is_signal_return = is_signal_return,
	// The stack pointer is at a ucontext_t, which has them at this offset.
	.signal_registers_offset = 40,
	.signal_register_order = signal_register_order,
	.is_context_end = is_context_end,
	.frame_record = { .kind = RULE_FROM_FP,
			  .cfa_offset = 16,
			  .return_offset = -8,
			  .fp_offset = -16 },
	.frame_record_is_at_top = true,
};

// common/arch/x86_64/facts.h: the registers of x86-64.
#ifndef ERPROF_X86_64_FACTS_H
#define ERPROF_X86_64_FACTS_H

#include "common/arch/facts.h"

// DWARF's order is rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip.
enum {
	X86_64_RAX = 0,
	X86_64_RBX = 3,
	X86_64_FP = 6,
	X86_64_SP = 7,
	X86_64_PC = 16,
};

static const struct arch_facts x86_64_facts = {
	.name = "x86_64",
	.fp = X86_64_FP,
	.sp = X86_64_SP,
	.pc = X86_64_PC,
	.link_register = NO_REGISTER,
	.syscall_result = X86_64_RAX,
	// The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, then the
	// flags and segment registers, which we skip, then r8 to r15.
	.perf_register_mask = 0xff01ff,
	.perf_to_dwarf = { 0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12,
			   13, 14, 15 },
};

#endif

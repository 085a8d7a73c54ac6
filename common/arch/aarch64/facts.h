// common/arch/aarch64/facts.h: the registers of AArch64.
#ifndef ERPROF_AARCH64_FACTS_H
#define ERPROF_AARCH64_FACTS_H

#include "common/arch/facts.h"

// DWARF and the kernel both use the order x0 to x30, sp, pc.
enum {
	AARCH64_X0 = 0,
	AARCH64_FP = 29,
	AARCH64_LR = 30,
	AARCH64_SP = 31,
	AARCH64_PC = 32,
};

static const struct arch_facts aarch64_facts = {
	.name = "aarch64",
	.fp = AARCH64_FP,
	.sp = AARCH64_SP,
	.pc = AARCH64_PC,
	.link_register = AARCH64_LR,
	.syscall_result = AARCH64_X0,
	// Bits 48 to 54, which are free when addresses have 48 bits.
	.usual_signature_mask = 0x007f000000000000,
	.perf_register_mask = (1ULL << (AARCH64_PC + 1)) - 1,
	.perf_to_dwarf = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
			   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
			   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
};

#endif

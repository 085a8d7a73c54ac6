// common/arch/perf_registers.h: the kernel's numbering of sampled registers.
#ifndef ERPROF_PERF_REGISTERS_H
#define ERPROF_PERF_REGISTERS_H

#include "common/arch/registers.h"
#include "common/safe/reader.h"

// The general registers, as a value of perf_event_attr.sample_regs_user.
static inline uint64_t perf_register_mask(enum arch arch)
{
	return arch == ARCH_X86_64 ? 0xff01ff : (1ULL << MAX_REGISTERS) - 1;
}

// Reads a value for each bit of `mask`, and keeps the general registers.
static inline bool perf_registers_read(struct reader *r, enum arch arch,
				       uint64_t mask, struct registers *ret)
{
	// ax, bx, cx, dx, si, di, bp, sp, ip; then r8 to r15 from 16.
	static const uint8_t x86_64_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16 };
	ret->known = 0;
	for (; mask; mask &= mask - 1) {
		unsigned number = __builtin_ctzll(mask);
		uint64_t value;
		if (!reader_u64(r, &value))
			return false;
		if (!(perf_register_mask(arch) >> number & 1))
			continue;
		if (arch == ARCH_X86_64)
			number = number < 16 ? x86_64_numbers[number]
					     : number - 8;
		registers_set(ret, number, value);
	}
	return true;
}

#endif

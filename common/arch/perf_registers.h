// common/arch/perf_registers.h: the kernel's numbering of sampled registers.
#ifndef ERPROF_PERF_REGISTERS_H
#define ERPROF_PERF_REGISTERS_H

#include "common/arch/registers.h"
#include "common/safe/reader.h"

// The general registers, as a value of perf_event_attr.sample_regs_user.
static inline uint64_t perf_register_mask(enum arch arch)
{
	return arch_facts(arch)->perf_register_mask;
}

// Reads a value for each bit of `mask`, and keeps the general registers.
static inline bool perf_registers_read(struct reader *r, enum arch arch,
				       uint64_t mask, struct registers *ret)
{
	const struct arch_facts *facts = arch_facts(arch);
	ret->known = 0;
	for (; mask; mask &= mask - 1) {
		unsigned number = __builtin_ctzll(mask);
		uint64_t value;
		if (!reader_u64(r, &value))
			return false;
		if (facts->perf_register_mask >> number & 1)
			registers_set(ret, facts->perf_to_dwarf[number], value);
	}
	return true;
}

#endif

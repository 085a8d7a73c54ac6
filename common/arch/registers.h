// common/arch/registers.h: the general registers of a sample.
//
// Registers go by their DWARF numbers, so an experiment of any architecture
// reads on any machine.
#ifndef ERPROF_REGISTERS_H
#define ERPROF_REGISTERS_H

#include "common/arch/arch.h"

struct registers {
	uint64_t known; // Bit N: values[N] was recorded.
	uint64_t values[MAX_REGISTERS];
};

static inline unsigned arch_fp(enum arch arch)
{
	return arch_facts(arch)->fp;
}

static inline unsigned arch_sp(enum arch arch)
{
	return arch_facts(arch)->sp;
}

// The PC has the highest number.
static inline unsigned arch_pc(enum arch arch)
{
	return arch_facts(arch)->pc;
}

static inline bool registers_has(const struct registers *regs, unsigned number)
{
	return number < MAX_REGISTERS && (regs->known >> number & 1);
}

static inline void registers_set(struct registers *regs, unsigned number,
				 uint64_t value)
{
	regs->known |= 1ULL << number;
	regs->values[number] = value;
}

#endif

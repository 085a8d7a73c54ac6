// common/arch/registers.h: the general registers of a sample.
//
// Registers go by their DWARF numbers, so an experiment of any architecture
// reads on any machine.
#ifndef ERPROF_REGISTERS_H
#define ERPROF_REGISTERS_H

#include "common/arch/arch.h"

#ifdef __x86_64__
#define ARCH_HOST ARCH_X86_64
#else
#define ARCH_HOST ARCH_AARCH64
#endif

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

// The bits that pointer authentication adds to this machine's return
// addresses; 0 where there is none. Async-signal-safe.
static inline uint64_t arch_host_signature_mask(void)
{
#ifdef __aarch64__
	const uint64_t all_user_bits = ~(1ULL << 55);
	register uint64_t link __asm__("x30") = all_user_bits;
	__asm__("hint #7" : "+r"(link)); // XPACLRI; a no-op on older cores.
	return all_user_bits & ~link;
#else
	return 0;
#endif
}

#endif

// common/arch/registers.h: the general registers of each architecture.
//
// Registers go by their DWARF numbers, so an experiment of either architecture
// reads on any machine.
#ifndef ERPROF_REGISTERS_H
#define ERPROF_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

// The values are ELF's e_machine, and are stored.
enum arch {
	ARCH_X86_64 = 62,
	ARCH_AARCH64 = 183
};

#ifdef __x86_64__
#define ARCH_HOST ARCH_X86_64
#else
#define ARCH_HOST ARCH_AARCH64
#endif

enum {
	// rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip.
	X86_64_RBX = 3,
	X86_64_FP = 6,
	X86_64_SP = 7,
	X86_64_PC = 16,
	// x0 to x30, sp, pc.
	AARCH64_FP = 29,
	AARCH64_LR = 30,
	AARCH64_SP = 31,
	AARCH64_PC = 32,
	MAX_REGISTERS = 33,
};

struct registers {
	uint64_t known; // Bit N: values[N] was recorded.
	uint64_t values[MAX_REGISTERS];
};

static inline unsigned arch_fp(enum arch arch)
{
	return arch == ARCH_X86_64 ? X86_64_FP : AARCH64_FP;
}

static inline unsigned arch_sp(enum arch arch)
{
	return arch == ARCH_X86_64 ? X86_64_SP : AARCH64_SP;
}

// The PC has the highest number.
static inline unsigned arch_pc(enum arch arch)
{
	return arch == ARCH_X86_64 ? X86_64_PC : AARCH64_PC;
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

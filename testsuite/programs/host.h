// All that differs between architectures in the test programs and benchmarks.
// Each architecture defines:
//
// read_timestamp()       Reads the CPU's time-stamp counter.
// TWO_INSTRUCTION_LOOP   Subtracts 2 from operand 0 until that is zero.
// SMALLEST_SIGNAL_STACK  The smallest size that sigaltstack() accepts.
// OLDEST_GLIBC           The symbol version of the architecture's first glibc.
// WITHOUT_CFI_CODE       A function that calls its argument, and keeps no frame
//                        pointer.
// JIT_CODE               A function that keeps a frame pointer, counts its
//                        second argument down to zero, and calls its first.
#ifndef HOST_H
#define HOST_H

#include <stdint.h>

#if defined(__x86_64__)

static inline uint64_t read_timestamp(void)
{
	return __builtin_ia32_rdtsc();
}

#define TWO_INSTRUCTION_LOOP "1: subq $2, %0\n\tjne 1b"
#define SMALLEST_SIGNAL_STACK 2048
#define OLDEST_GLIBC "GLIBC_2.2.5"
#define WITHOUT_CFI_CODE                                        \
	"push %rbp; push %rbx; sub $40, %rsp; xor %ebp, %ebp\n" \
	"call *%rdi\n"                                          \
	"test %eax, %eax; jz 1f; inc %eax\n"                    \
	"1: add $40, %rsp; pop %rbx; pop %rbp; ret\n"
#define JIT_CODE                                     \
	"push %rbp; mov %rsp, %rbp; sub $32, %rsp\n" \
	"1: dec %rsi; jnz 1b; call *%rdi\n"          \
	"leave; ret\n"

#elif defined(__aarch64__)

static inline uint64_t read_timestamp(void)
{
	uint64_t now;
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(now));
	return now;
}

#define TWO_INSTRUCTION_LOOP "1: subs %0, %0, #2\n\tb.ne 1b"
#define SMALLEST_SIGNAL_STACK 5120
#define OLDEST_GLIBC "GLIBC_2.17"
#define WITHOUT_CFI_CODE                                     \
	"stp x19, x30, [sp, -16]!; sub sp, sp, 48; blr x0\n" \
	"add sp, sp, 48; ldp x19, x30, [sp], 16; ret\n"
#define JIT_CODE                                                  \
	"stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, 32\n" \
	"1: subs x1, x1, 1; b.ne 1b; blr x0\n"                    \
	"mov sp, x29; ldp x29, x30, [sp], 16; ret\n"

#else
#error "testsuite/programs/host.h has no definitions for this architecture"
#endif

// Runs a loop of exactly `n` instructions. `n` must be even, and not zero.
#define RUN_INSTRUCTIONS(n)                                                 \
	do {                                                                \
		long left_ = (n);                                           \
		__asm__ volatile(TWO_INSTRUCTION_LOOP : "+r"(left_)::"cc"); \
	} while (0)

#endif

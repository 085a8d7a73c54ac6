// RUN_INSTRUCTIONS(n) runs a loop of exactly n instructions; n is even and
// not 0.
#ifndef INSTRUCTION_LOOP_H
#define INSTRUCTION_LOOP_H

#ifdef __aarch64__
#define TWO_INSTRUCTION_LOOP "1: subs %0, %0, #2\n\tb.ne 1b"
#else
#define TWO_INSTRUCTION_LOOP "1: subq $2, %0\n\tjne 1b"
#endif

#define RUN_INSTRUCTIONS(n)                                                 \
	do {                                                                \
		long left_ = (n);                                           \
		__asm__ volatile(TWO_INSTRUCTION_LOOP : "+r"(left_)::"cc"); \
	} while (0)

#endif

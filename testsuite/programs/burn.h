// Spends known amounts of CPU time at known places. Include this before any
// other header.
#ifndef BURN_H
#define BURN_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Marks a function that a test expects to find in stacks. It is never inlined,
// cloned or merged with another.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

// Follows a function's last call, so that the call cannot become a jump.
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

// Makes the compiler keep the memory at `pointer`.
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

// Ends the program with status 1, and a line on stdout, if `condition` is
// false.
#define CHECK(condition)                                          \
	do {                                                      \
		if (!(condition)) {                               \
			printf("check failed: %s\n", #condition); \
			exit(1);                                  \
		}                                                 \
	} while (0)

static inline __attribute__((always_inline)) long long clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define CPU_NS() clock_ns(CLOCK_THREAD_CPUTIME_ID)

// Does `steps` rounds of dependent arithmetic, about a nanosecond each.
#define SPIN(steps)                                                   \
	do {                                                          \
		unsigned long long value_ = 1;                        \
		for (long long n_ = (steps); n_ > 0; n_--) {          \
			value_ = value_ * 0x5851f42d4c957f2dULL + 11; \
			__asm__ volatile("" : "+r"(value_));          \
		}                                                     \
	} while (0)

// Burns `ms` milliseconds (fractions allowed) of this thread's CPU time in the
// calling function. Reading the CPU clock is a system call, so it is read about
// once a millisecond, and more often only as the end draws near.
#define BURN(ms)                                                            \
	do {                                                                \
		long long left_ = (long long)((ms)*1e6),                    \
			  end_ = CPU_NS() + left_;                          \
		for (; left_ > 0; left_ = end_ - CPU_NS())                  \
			SPIN(left_ > 3000000 ? 1000000 : left_ / 3 + 2000); \
	} while (0)

// Repeats the next statement until this thread has used `ms` more milliseconds
// of CPU time.
#define FOR_CPU_MS(ms)                                           \
	for (long long stop_ = CPU_NS() + (long long)((ms)*1e6); \
	     CPU_NS() < stop_;)

#endif

// common/safe/random.h: random numbers for sampling periods.
#ifndef ERPROF_RANDOM_H
#define ERPROF_RANDOM_H

#include <stdint.h>

// From 0 to `limit` - 1. Any seed will do, even a neighbour of another's.
// Async-signal-safe.
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	uint64_t bits = *state += 0xa0761d6478bd642f;
	unsigned __int128 mixed =
		(unsigned __int128)bits * (bits ^ 0xe7037ed1a0b428db);
	bits = (uint64_t)mixed ^ (uint64_t)(mixed >> 64);
	return (uint64_t)((unsigned __int128)bits * limit >> 64);
}

#endif

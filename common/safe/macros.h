// common/safe/macros.h: small helpers that C lacks.
#ifndef ERPROF_MACROS_H
#define ERPROF_MACROS_H

#include <stdint.h>

#ifndef ARRAY_SIZE // libiberty has one too.
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

// Both evaluate an argument twice.
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

// By how much `value` is above `base`, or 0.
static inline uint64_t excess(uint64_t value, uint64_t base)
{
	return value > base ? value - base : 0;
}

// `unit` is a power of two.
#define ALIGN_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)

// For qsort() callbacks: -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// The first `index` from `low` up to `high` for which `before` is false, or
// `high`. It must be true for all below that, and for none above.
#define PARTITION_POINT(index, low, high, before)                \
	({                                                       \
		size_t low_ = (low), high_ = (high);             \
		while (low_ < high_) {                           \
			const size_t index = (low_ + high_) / 2; \
			if (before)                              \
				low_ = (index) + 1;              \
			else                                     \
				high_ = (index);                 \
		}                                                \
		low_;                                            \
	})

// Calls `release` with the variable's address when its scope ends.
#define AUTO(release) __attribute__((cleanup(release), unused))

#define UNUSED __attribute__((unused))

#define PRINTF_LIKE(format_index, first_index) \
	__attribute__((format(printf, format_index, first_index)))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

#endif

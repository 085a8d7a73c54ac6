// testsuite/unit/unit.h: what every unit test file shares.
#ifndef ERPROF_UNIT_H
#define ERPROF_UNIT_H

#include <check.h>
#include <stdint.h>

#include "common/base/error.h"

TCase *unit_add_suite(const char *name);

// Opens a block that adds tests to `tests`, the one case of a new suite.
// CK_RUN_SUITE=name runs that suite alone. Each test starts in an empty
// folder, which is removed afterwards.
#define SUITE(name)                                                    \
	static void add_##name##_tests(TCase *tests);                  \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		add_##name##_tests(unit_add_suite(#name));             \
	}                                                              \
	static void add_##name##_tests(TCase *tests)

#define ck_assert_ok(call)                                              \
	do {                                                            \
		struct error *failure_ = (call);                        \
		ck_assert_msg(!failure_, "%s: %s", #call,               \
			      failure_ ? error_message(failure_) : ""); \
	} while (0)

// SplitMix64: property tests give it a fixed seed, so failures repeat.
static inline uint64_t unit_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;
	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

#endif

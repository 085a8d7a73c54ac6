// common/arch/arch.h: the architectures whose experiments can be read.
//
// An experiment of any of them reads on any machine. The table is in a header
// so that the facts of a constant architecture, such as the host's, compile to
// constants. Everything here is async-signal-safe.
#ifndef ERPROF_ARCH_H
#define ERPROF_ARCH_H

#include <stdbool.h>
#include <string.h>

#include "common/arch/aarch64/facts.h"
#include "common/arch/x86_64/facts.h"

// The values are ELF's e_machine, and are stored in experiments. The registries
// in analyzer/object and analyzer/unwind switch on this type without a default,
// so the compiler points out each one that lacks a new architecture.
enum arch {
	ARCH_X86_64 = 62,
	ARCH_AARCH64 = 183
};

static const struct arch_row {
	enum arch arch;
	const struct arch_facts *facts;
} arch_table[] = {
	{ ARCH_X86_64, &x86_64_facts },
	{ ARCH_AARCH64, &aarch64_facts },
};

#define ARCH_COUNT (sizeof(arch_table) / sizeof(arch_table[0]))

// NULL unless `machine`, which may come from any file, is an `enum arch`.
static inline const struct arch_facts *arch_find(uint64_t machine)
{
	for (size_t i = 0; i < ARCH_COUNT; i++)
		if (arch_table[i].arch == machine)
			return arch_table[i].facts;
	return NULL;
}

// Check a number from a file with arch_find() first.
static inline const struct arch_facts *arch_facts(enum arch arch)
{
	const struct arch_facts *facts = arch_find(arch);
	if (!facts)
		__builtin_trap();
	return facts;
}

// `name` is as `uname -m` prints it. False for an unknown architecture.
static inline bool arch_from_name(const char *name, enum arch *ret)
{
	for (size_t i = 0; i < ARCH_COUNT; i++) {
		if (strcmp(arch_table[i].facts->name, name) == 0) {
			*ret = arch_table[i].arch;
			return true;
		}
	}
	return false;
}

#endif

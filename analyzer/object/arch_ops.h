// analyzer/object/arch_ops.h: the parts of reading an object that depend on the
// architecture.
//
// Each arch_NAME.c fills in one table.
#ifndef ERPROF_OBJECT_ARCH_OPS_H
#define ERPROF_OBJECT_ARCH_OPS_H

#include <stdlib.h>

#include "analyzer/object/disassembly.h"
#include "analyzer/object/plt.h"
#include "common/arch/arch.h"
#include "config.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#endif

// What a linker puts around a function's name to name a stub that leads to it.
struct stub_affixes {
	const char *prefix, *suffix; // A NULL prefix ends a list.
};

struct slow_mnemonics {
	const char *pattern; // For mnemonic_matches(). NULL ends a list.
	const char *slowness; // As in `struct machine_instruction`.
};

struct object_ops {
#ifdef HAVE_CAPSTONE
	cs_arch capstone_arch;
	cs_mode capstone_mode;
	cs_opt_value capstone_syntax; // 0 for Capstone's default.
	const struct slow_mnemonics *slow_mnemonics; // The first match counts.
	// Completes an instruction that has its address, its text and the
	// slowness that its mnemonic implies.
	void (*describe)(csh handle, const cs_insn *decoded,
			 struct machine_instruction *ret);
#endif

	// Finds the entry that holds this offset of the section, and sets its
	// bounds. Returns the address of the GOT slot that it jumps through, or
	// 0.
	uint64_t (*plt_slot)(const struct plt_section *section, size_t offset,
			     struct plt_entry *entry);
	// How linkers name the stubs that they put among the code, for calls
	// that cannot reach their targets. NULL if there are none.
	const struct stub_affixes *veneer_names;

	// A bit for each register that calls preserve, although libdw reports
	// it as undefined when the CFI does not mention it.
	uint64_t preserved_despite_libdw;
};

extern const struct object_ops x86_64_object_ops, aarch64_object_ops;

static inline const struct object_ops *object_ops_of(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
		return &x86_64_object_ops;
	case ARCH_AARCH64:
		return &aarch64_object_ops;
	}
	abort(); // elf_file_open() refuses the files of other machines.
}

// `pattern` is a shell pattern, with the extensions of FNM_EXTMATCH.
bool mnemonic_matches(const char *pattern, const char *mnemonic);

#endif

// analyzer/object/plt.h: the stubs through which calls reach other objects.
#ifndef ERPROF_PLT_H
#define ERPROF_PLT_H

#include "analyzer/object/symtab.h"

struct plt_entry {
	uint64_t start, end;
	const char *target; // NULL in the code that all entries share.
};

// False unless the address is in a procedure linkage table.
bool plt_find(const struct elf_file *file, const struct symtab *symtab,
	      uint64_t elf_addr, struct plt_entry *ret);

// The function whose address the loader puts in this slot, or NULL.
const char *plt_slot_target(const struct elf_file *file,
			    const struct symtab *symtab, uint64_t slot_addr);

#endif

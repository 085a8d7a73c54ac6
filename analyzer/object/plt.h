// analyzer/object/plt.h: the stubs through which calls reach other objects.
#ifndef ERPROF_PLT_H
#define ERPROF_PLT_H

#include "analyzer/object/symtab.h"

// One section of PLT entries.
struct plt_section {
	struct bytes code;
	uint64_t elf_addr;
	uint64_t entry_size; // 0 if the section's header does not say.
};

DEFINE_VECTOR(plt_sections, struct plt_section);

void plt_sections_read(const struct elf_file *file, struct plt_sections *ret);

// NULL unless the address is in a procedure linkage table.
const struct plt_section *plt_section_at(const struct plt_sections *sections,
					 uint64_t elf_addr);

struct plt_entry {
	uint64_t start, end;
	uint64_t slot_addr; // The GOT slot that it jumps through, or 0.
};

// The entry of a section that holds an address.
struct plt_entry plt_entry_at(const struct elf_file *file,
			      const struct plt_section *section,
			      uint64_t elf_addr);

// The symbol of the function that an entry leads to, as a new string. NULL for
// the code that all entries share.
char *plt_entry_target(const struct elf_file *file, const struct symtab *symtab,
		       const struct plt_entry *entry);

// If this is a linker's name for a veneer, which carries a call to a distant
// function, returns the symbol of that function as a new string. Else NULL.
char *plt_veneer_target(const struct elf_file *file, const char *symbol);

// The function whose address the loader puts in this slot, or NULL.
const char *plt_slot_target(const struct elf_file *file,
			    const struct symtab *symtab, uint64_t slot_addr);

#endif

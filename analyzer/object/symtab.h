// analyzer/object/symtab.h: which symbol covers an address.
//
// Add symbols from any sources, finish, then search. All zeros is empty.
#ifndef ERPROF_SYMTAB_H
#define ERPROF_SYMTAB_H

#include "analyzer/object/elf_file.h"
#include "analyzer/object/range_index.h"

struct symbol {
	const char *name; // Borrowed from its source.
	const char *file; // Of a static function, if the table says.
	uint32_t file_number; // Tells files of one name apart.
	bool is_global;
	bool is_sized; // Otherwise it is taken to reach to the next symbol.
	bool is_weak;
	bool may_be_label; // It is local, and has neither a type nor a size.
};

struct symtab {
	VECTOR(struct symbol) symbols;
	struct range_index ranges;
	bool latest_wins; // A JIT reuses addresses.
	bool has_labels; // Some symbol may be one.
};

void symtab_deinit(struct symtab *symtab);

// Adds the code symbols of a section of this type. False if there is none.
bool symtab_add_elf(struct symtab *symtab, const struct elf_file *file,
		    uint32_t section_type);

// Go's runtime has a table of functions that stripping leaves in place.
void symtab_add_go_table(struct symtab *symtab, const struct elf_file *file);

// These cut `text` up, and borrow from it. They skip lines that are malformed.
void symtab_add_perf_map(struct symtab *symtab, char *text);
void symtab_add_kallsyms(struct symtab *symtab, char *text);

void symtab_finish(struct symtab *symtab);

struct symbol_match {
	const struct symbol *symbol;
	uint64_t start, end;
	bool has_aliases;
};

// False between symbols: never the nearest one. Of several names for the same
// code, gives the one that a programmer would have called.
bool symtab_find(const struct symtab *symtab, uint64_t address,
		 struct symbol_match *ret);

// Whether any of the symbols that cover an address starts with `prefix`.
bool symtab_has_prefix(const struct symtab *symtab, uint64_t address,
		       const char *prefix);

// Whether `name`, as file `file_number` sees it, is a global function.
bool symtab_is_global(const struct symtab *symtab, const char *name,
		      uint32_t file_number);

// Where a global function of this name, in any version, starts; or 0.
uint64_t symtab_global_address(const struct symtab *symtab, const char *name);

#endif

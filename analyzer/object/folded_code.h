// analyzer/object/folded_code.h: which functions share one copy of their code.
//
// Linkers (--icf) and compilers (GCC's -fipa-icf, LLVM's mergefunc) keep one
// copy of functions whose code is identical. Samples in it may be any of
// theirs. An alias is something else: it is a second name for one function.
#ifndef ERPROF_FOLDED_CODE_H
#define ERPROF_FOLDED_CODE_H

#include "analyzer/object/dwarf/debug_info.h"
#include "analyzer/object/symtab.h"

// Gives the function that a symbol stands for.
typedef struct function *symbol_function_fn(void *context,
					    const struct symbol_match *match);

// Fill in the first five members, and leave the others zero.
struct folded_code {
	struct function_table *table;
	const struct symtab *symtab;
	const struct elf_file *binary;
	symbol_function_fn *function_of_symbol;
	void *context;

	bool linker_checked, linker_can_fold;
	// The ranges of the symbols that are so small that they may be thunks.
	htab_t small_symbols;
	struct range_index
		thunks; // By target; values index the symtab's ranges.
	struct index_map by_entry;
	VECTOR(struct function *) answers; // NULL where code is not folded.
};

void folded_code_deinit(struct folded_code *folded);

// Returns `function`, whose main code starts at `entry`, unless that code may
// be other functions' too. Then it returns one that stands for all of them.
// `info` is NULL if `function` does not come from DWARF.
struct function *folded_code_resolve(struct folded_code *folded,
				     struct debug_info *info,
				     struct function *function, uint64_t entry);

#endif

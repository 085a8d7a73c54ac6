// analyzer/object/dwarf/debug_info.h: lines and inlined frames from DWARF.
//
// A compilation unit is read when an address in it is first asked for, and a
// function's inlined calls likewise. Not thread-safe.
#ifndef ERPROF_DEBUG_INFO_H
#define ERPROF_DEBUG_INFO_H

#include "analyzer/object/function_table.h"
#include "analyzer/object/search.h"
#include "analyzer/object/source.h"

struct debug_info;

// NULL if `file` has no DWARF. The arguments must outlive the result.
struct debug_info *debug_info_create(struct elf_file *file,
				     const struct search_paths *paths,
				     struct function_table *functions);
void debug_info_destroy(struct debug_info *info); // Accepts NULL.

// Reads the units of these addresses on several threads, if there are enough
// units to gain by that.
void debug_info_read_ahead(struct debug_info *info, const uint64_t *elf_addrs,
			   size_t count, size_t thread_count);

struct inline_chain {
	struct location *innermost, *outermost;
	// That of `outermost`. NULL where DWARF has none, as in assembly.
	struct function *function;
	uint64_t start, end; // Of its contiguous code around the address.
	uint64_t entry; // Where its main code starts.
};

// False if no unit covers the address.
bool debug_info_locate(struct debug_info *info, uint64_t elf_addr,
		       struct inline_chain *ret);

// The next three help to find folded code. They look only in the unit of the
// address, which must have been located.

// Adds the functions whose main code starts at `entry`.
void debug_info_add_functions_at(struct debug_info *info, uint64_t entry,
				 struct function_list *list);

// The function that the unit defines at file scope with this symbol, or NULL.
struct function *debug_info_find_definition(struct debug_info *info,
					    uint64_t elf_addr,
					    const char *symbol);

// The symbol of a function that the unit defines, but neither gives code nor
// inlines. Each is returned once, and then NULL.
const char *debug_info_take_codeless(struct debug_info *info,
				     uint64_t elf_addr);

// Appends the lines of `file` that have code, from the address's unit.
void debug_info_add_lines(struct debug_info *info, uint64_t elf_addr,
			  const char *file, struct line_numbers *lines);

// Archives the .dwo files and the dwz file that have been used so far.
struct error *debug_info_archive(struct debug_info *info,
				 struct archive_store *store);

#endif

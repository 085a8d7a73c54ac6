// analyzer/object/elf_file.h: one handle on an ELF file.
//
// libelf and libdw are not thread-safe even to read, so each user of a file
// takes a clone of its own.
#ifndef ERPROF_ELF_FILE_H
#define ERPROF_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "analyzer/object/range_index.h"
#include "common/base/vector.h"
#include "common/safe/reader.h"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct bytes build_id; // May be empty.
	char *path; // NULL for a file in memory.
	uint64_t size, mtime_ns, inode;
	// These two are set by elf_file_of_parts().
	uint8_t *image;
	const struct range_index *parts;
	Dwarf *dwarf;
	VECTOR(void *) buffers;
};

// These return NULL unless it is a 64-bit ELF file of an architecture we know.
// elf_file_open() then sets errno, to ENOEXEC if the file is of another kind.
// An open file holds no descriptor.
struct elf_file *elf_file_open(const char *path);
struct elf_file *elf_file_of_bytes(struct bytes contents); // Copies them.
// Copies these ranges of offsets, which must outlive the result. The rest of
// the file reads as zeros, and takes no memory.
struct elf_file *elf_file_of_parts(struct bytes contents,
				   const struct range_index *parts);
// `file` must outlive its clone. Accepts NULL.
struct elf_file *elf_file_clone(const struct elf_file *file);
void elf_file_close(struct elf_file *file); // Accepts NULL.

// Zeros that take memory only where they are written; or NULL. For munmap().
uint8_t *elf_file_blank_image(size_t size);

// With links resolved, as a new string; NULL for a file in memory.
char *elf_file_real_path(const struct elf_file *file);

struct bytes elf_file_bytes(const struct elf_file *file);

// Finds only sections that have contents. `header_ret` is optional.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name,
			  GElf_Shdr *header_ret);
const char *elf_file_section_name(const struct elf_file *file,
				  const GElf_Shdr *header);
struct bytes elf_section_bytes(Elf_Scn *section); // Empty for NULL.

// `name` is what follows ".debug_" or ".zdebug_".
bool elf_file_has_debug_section(const struct elf_file *file, const char *name);

// Starts libdw on these debug sections (a list that ends with NULL), inflating
// no others. Call it once for each handle, which owns the result. That may be
// NULL.
Dwarf *elf_file_begin_dwarf(struct elf_file *file, const char *const *names);

// One more libdw handle on the same sections, for the caller to end; or NULL.
Dwarf *elf_file_new_dwarf(const struct elf_file *file);

#endif

// analyzer/object/code.h: an object's machine code.
#ifndef ERPROF_CODE_H
#define ERPROF_CODE_H

#include "analyzer/object/object.h"
#include "common/arch/registers.h"

// From the address to the end of its segment, or of the part that a reduced
// copy has. Empty if there is no code there, or no file. A reduced copy keeps
// at least 64 bytes from each address that was asked for.
struct bytes object_code(struct object *object, uint64_t elf_addr);

// Whether the binary has code here, even if a reduced copy lacks it.
bool object_has_code(struct object *object, uint64_t elf_addr);

// Whether the binary is gone, and only the archive's reduced copy is left.
bool object_is_reduced(struct object *object);

// Only for an object that has code.
enum arch object_arch(struct object *object);

// Records that a stack or a name is poorer because the code could not be
// decoded without Capstone. object_note() then says so.
void object_note_undecoded(struct object *object);

// Where a process starts; 0 in a library.
uint64_t object_entry_point(struct object *object);

// Whether it is a program that holds its own copy of the C library.
bool object_is_static_program(struct object *object);

bool object_is_go(struct object *object);

// Whether the address is in a procedure linkage table.
bool object_is_plt(struct object *object, uint64_t elf_addr);

// The symbol that covers an address, as it is stored; or NULL.
const char *object_symbol(struct object *object, uint64_t elf_addr);

// The function at an address, found without reading DWARF; never NULL.
const struct function *object_plain_function(struct object *object,
					     uint64_t elf_addr);

// Whether the function at an address has a symbol that other objects cannot
// see.
bool object_is_local(struct object *object, uint64_t elf_addr);

// Whether any name of the function at an address starts with `prefix`.
bool object_has_alias(struct object *object, uint64_t elf_addr,
		      const char *prefix);

// Where the global function with this symbol, of any version, starts; or 0.
uint64_t object_global_address(struct object *object, const char *symbol);

// The contiguous code of the function that holds an address. False if nothing
// tells its bounds.
bool object_function_range(struct object *object, uint64_t elf_addr,
			   uint64_t *start_ret, uint64_t *end_ret);

// The function whose address the loader puts in a slot of the GOT, or NULL.
const char *object_slot_target(struct object *object, uint64_t slot_addr);

#endif

// analyzer/object/function.h: a function as the user thinks of it.
//
// An object has one `struct function` for all the inlined copies, clones and
// cold parts of a function, so pointers can be compared. Two static functions
// of one name are two of them.
#ifndef ERPROF_FUNCTION_H
#define ERPROF_FUNCTION_H

#include <stdbool.h>
#include <stdint.h>

enum name_style {
	NAME_LONG, // Demangled, with parameters.
	NAME_SHORT, // Without return type, template arguments and parameters.
	NAME_MANGLED,
	NAME_STYLE_COUNT
};

struct function {
	struct object *object;
	// Never NULL, but not safe to print as they are. Stripped code is
	// "OBJECT+0xSTART", and code that nothing describes "<unknown>".
	const char *names[NAME_STYLE_COUNT];
	// Where it is declared. Without debug data, a static function may still
	// have the name of its file; otherwise NULL and 0.
	const char *file;
	uint32_t line;
	bool is_local; // Its name alone may not identify it: `file` helps.
	// Its main out-of-line code; the size is 0 if none was met.
	uint64_t elf_addr, size;
	// Where the compiler or the linker kept one copy of several identical
	// functions, that code is a function of its own, and these are the
	// functions that it may be. Otherwise the count is 0.
	const struct function *const *folded;
	uint32_t folded_count;
};

#endif

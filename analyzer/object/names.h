// analyzer/object/names.h: from linker symbols to names that people read.
//
// Every string that is returned is a new one.
#ifndef ERPROF_NAMES_H
#define ERPROF_NAMES_H

#include <stdbool.h>
#include <stddef.h>

bool name_is_mangled(const char *symbol); // By C++, Rust or D.

// Without a symbol version, and without the endings that compilers give to
// pieces and clones of a function, such as ".cold" and ".isra.0". The parts
// of a C++ coroutine give the coroutine's own symbol.
char *name_of_whole_function(const char *symbol);

// Some symbols end in a number that only keeps them apart from namesakes: the
// hash of a closure in Rust's legacy mangling, or the ".2" of a nested
// function. Returns the length of what comes before it, or 0 if there is none.
size_t name_stem_length(const char *symbol);

// With parameters. This also reads the symbols of Fortran modules and OpenMP
// regions. What is not mangled is copied; "@plt" stays.
char *name_demangled(const char *symbol);

// The qualified name alone: no return type, template arguments or parameters.
char *name_shortened(const char *symbol);

// The same of a name that is demangled already.
char *name_outline(const char *name);

// Whether `part` occurs in a long name, outside its brackets. It may differ in
// blanks, and leave out whole lists of template arguments.
bool name_has_part(const char *name, const char *part);

// Whether `symbol` is `name`, with or without an ending such as "@@GLIBC_2.34".
bool name_is_version_of(const char *symbol, const char *name);

#endif

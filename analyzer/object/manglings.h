// analyzer/object/manglings.h: the symbols that Fortran, Ada, OpenMP and
// coroutines give rise to.
//
// Each function returns a new string, or NULL if the symbol is not of its kind.
#ifndef ERPROF_MANGLINGS_H
#define ERPROF_MANGLINGS_H

#include <stddef.h>

// "module::procedure", from the symbols of gfortran, flang and Intel Fortran.
char *demangle_fortran(const char *symbol);

// "package.procedure". Many C names look like Ada symbols, so ask only about
// code that is known to be Ada.
char *demangle_ada(const char *symbol);

// "{omp#2}" for a function that the compiler made of an OpenMP construct. The
// symbol starts with that of the function in which the construct was written,
// and `*host_length_ret` is the length of that. Clang before 17 leaves it out.
char *demangle_openmp_region(const char *symbol, size_t *host_length_ret);

// The symbol of a C++ coroutine, from that of its body or its clean-up code.
char *coroutine_of_part(const char *symbol);

// The same from the name that GCC gives to the type of the coroutine's frame.
char *coroutine_of_frame_type(const char *type);

#endif

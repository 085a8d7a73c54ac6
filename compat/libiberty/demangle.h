// compat/libiberty/demangle.h: from symbols to the names of the source.
#ifndef ERPROF_COMPAT_DEMANGLE_H
#define ERPROF_COMPAT_DEMANGLE_H

#define DMGL_PARAMS 0x1
#define DMGL_ANSI 0x2
#define DMGL_AUTO 0x100
#define DMGL_DLANG 0x10000

char *cplus_demangle(const char *symbol, int options);
char *ada_demangle(const char *symbol, int options);

#endif

// common/safe/symbol_versions.h: wrapping a function that glibc 2.28 lacks.
//
// A portable program asks whether it may call such a function, by dlsym() or by
// a weak symbol. It must not find a wrapper that has nothing behind it. So the
// wrapper is exported only under glibc's version, and not as the default one.
// A program that was linked with the function names that version, and reaches
// the wrapper. One that asks passes over the wrapper, and gets libc's answer.
//
// redirect_exports() does the rest. Where libc has the function, it makes that
// answer lead to the wrapper. Where libc lacks it, it hides the wrapper from
// dlvsym() too. A wrapper that was found before then fails with ENOSYS.
#ifndef ERPROF_SYMBOL_VERSIONS_H
#define ERPROF_SYMBOL_VERSIONS_H

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdbool.h>
#include <string.h>

// Whether this process's glibc is of this version, such as "2.35", or newer.
// Ask before looking up a function that it may lack. A failed look-up leaves a
// message for the program's next dlerror() to find. It also allocates, which
// deadlocks if our caller is an allocator that is starting.
static inline bool libc_is_at_least(const char *version)
{
	return strverscmp(gnu_get_libc_version(), version) >= 0;
}

// One of these is behind a wrapper whose function libc lacks. Which one depends
// on how that function reports an error.
static inline int absent_sets_errno(void)
{
	errno = ENOSYS;
	return -1;
}

static inline int absent_returns_error(void)
{
	return ENOSYS;
}

// Goes after the function's declaration and before its first use, in the file
// that defines the wrapper. `version` must be in symbol_versions.map.
// NOLINTBEGIN(readability-redundant-declaration)
#define EXPORT_SINCE(name, version)                                  \
	extern __typeof__(name) name __asm__("erprof_since_" #name); \
	__asm__(".symver erprof_since_" #name ", " #name "@GLIBC_" version)
// NOLINTEND(readability-redundant-declaration)

// The same for a function that got a second version in glibc 2.34, when it
// moved from libpthread into libc. Assemblers before binutils 2.35 need a
// separate symbol for each version.
#define EXPORT_MOVED_SINCE(name, version)                                \
	EXPORT_SINCE(name, version);                                     \
	__asm__(".globl erprof_since_moved_" #name "\n"                  \
		".set erprof_since_moved_" #name ", erprof_since_" #name \
		"\n.symver erprof_since_moved_" #name ", " #name         \
		"@GLIBC_2.34")

#endif

// common/safe/program_kind.h: whether the preload library can enter a program.
//
// Async-signal-safe, and safe after vfork().
#ifndef ERPROF_PROGRAM_KIND_H
#define ERPROF_PROGRAM_KIND_H

#include <limits.h>
#include <stdbool.h>

enum program_kind {
	PROGRAM_UNKNOWN, // Unreadable, or neither ELF nor a "#!" script.
	PROGRAM_DYNAMIC,
	PROGRAM_STATIC,
	PROGRAM_GO,
	PROGRAM_OTHER_ARCH, // Such as 32-bit.
	PROGRAM_OTHER_LIBC, // Such as musl.
	PROGRAM_PRIVILEGED, // Gains an identity, so the loader ignores
			    // preloads.
};

// A script has the kind of its interpreter.
enum program_kind program_kind_of(const char *path);

// Completes "X is ...", as in "statically linked".
const char *program_kind_phrase(enum program_kind kind);

// Finds `name` as execvp() would. `search_path` is PATH's value, or NULL.
bool program_find(const char *name, const char *search_path,
		  char ret[PATH_MAX]);

#endif

// collector/preload/support/settings.h: what the environment asks of the
// library.
#ifndef ERPROF_SETTINGS_H
#define ERPROF_SETTINGS_H

#include <limits.h>

#include "common/safe/descriptor/descriptor.h"

// Unchanged once loaded. The strings are copies, since programs overwrite their
// environment to change their title.
struct settings {
	bool loaded;
	const char *descriptor_text;
	const char *experiment; // An absolute path.
	const char *executable; // The path of this process's program.
	const char *follow_pattern; // Or NULL.
	// Whole "NAME=value" entries; the last may be NULL.
	const char *entries[3];
	const char *libraries; // Our part of LD_PRELOAD.
	struct descriptor descriptor;
};

extern struct settings settings;

// False if nothing is asked, or, after a message, if it makes no sense.
bool settings_load(void);

// Whether -F lets this executable be profiled as a descendant.
bool settings_follow(const char *path);

// What follows is async-signal-safe.

// The program's argv, at the top of the main thread's stack.
char **initial_arguments(void);

// What follows the last slash. Unlike basename(), it calls nothing in libc.
const char *last_path_part(const char *path);

// The value of a "NAME=value" entry, if it has this name.
const char *entry_value(const char *entry, const char *name);
const char *environment_value(char *const *environment, const char *name);

// Appends those items of an LD_PRELOAD value that are, or are not, ours.
void preload_select(const char *list, bool ours, struct writer *out);

// "erprof: " and the pieces, up to a NULL, on standard error.
void complain(const char *const *pieces);

#endif

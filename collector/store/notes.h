// collector/store/notes.h: what `collect` tells the user.
#ifndef ERPROF_NOTES_H
#define ERPROF_NOTES_H

#include "common/base/error.h"

// One line on standard error. In an MPI job only the first rank speaks.
void inform(const char *format, ...) PRINTF_LIKE(1, 2);

// The same, and every report of the experiment repeats it. Not thread-safe.
void note(const char *format, ...) PRINTF_LIKE(1, 2);

// Notes "CONTEXT: MESSAGE" and consumes `err`. Accepts NULL.
void note_error(struct error *err, const char *context);

// Gives the notes so far, and later ones, to this experiment's manifest.
void notes_keep_in(const char *directory);

#endif

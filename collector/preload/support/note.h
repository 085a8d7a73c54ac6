// collector/preload/support/note.h: telling the user what was not recorded.
//
// The library must not write to the program's output, so it leaves notes in the
// experiment, and the report prints them. Async-signal-safe.
#ifndef ERPROF_PRELOAD_NOTE_H
#define ERPROF_PRELOAD_NOTE_H

#include <stdbool.h>

// Joins the pieces, up to a NULL, and appends them to the manifest as a note.
void note_add(const char *const *pieces);

// The same, but only the first time that it is called with this `done` flag.
void note_add_once(bool *done, const char *const *pieces);

// `fallback` gets each note that could not be written to the manifest.
void note_set_fallback(void (*fallback)(const char *text));

// What an errno value means, without the locale that strerror() needs.
const char *errno_text(int number);

#endif

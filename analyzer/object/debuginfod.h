// analyzer/object/debuginfod.h: downloads, for users who set DEBUGINFOD_URLS.
#ifndef ERPROF_DEBUGINFOD_H
#define ERPROF_DEBUGINFOD_H

#include "common/safe/reader.h"

enum debuginfod_kind {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUGINFO,
	DEBUGINFOD_SOURCE, // The only one that takes a `source_path`.
};

// The path of the file in the client's cache, as a new string; or NULL.
char *debuginfod_fetch(enum debuginfod_kind kind, struct bytes build_id,
		       const char *source_path);

// A sentence on what debuginfod can do for a binary that has no symbols, or on
// why it did nothing.
const char *debuginfod_advice(void);

#endif

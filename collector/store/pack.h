// collector/store/pack.h: compressing the recordings that nobody writes any
// more.
#ifndef ERPROF_PACK_H
#define ERPROF_PACK_H

#include "common/base/error.h"
#include "common/safe/recording/meta.h"

// Calls come from several threads, one at a time. `record` is borrowed.
typedef void meta_visitor(void *context, const struct meta_record *record);

struct pack_summary {
	size_t live_count; // Recordings left alone for their writers.
	enum stop_reason stop_reason; // Of any one that was cut short.
	struct error *failure; // The first; that recording stays as it was.
};

// Each recording is replaced in one step, or not at all. `visit` sees the
// image and mapping records of all that were not yet packed, live ones too.
struct pack_summary pack_recordings(const char *directory, meta_visitor *visit,
				    void *context);

#endif

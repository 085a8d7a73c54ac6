// collector/store/pack.h: compressing the recordings that nobody writes any
// more.
#ifndef ERPROF_PACK_H
#define ERPROF_PACK_H

#include "common/base/error.h"
#include "common/safe/recording/meta.h"

// Calls come from several threads, one at a time. `record` is borrowed.
typedef void meta_visitor(void *context, const struct meta_record *record);

struct pack_summary {
	// Recordings left alone because they are still written.
	size_t live_count;
	// Whether any recording has samples or traced events.
	bool has_stacks;
	// Why a recording was cut short, if any was.
	enum stop_reason stop_reason;
	// The first error. That recording stays as it was.
	struct error *failure;
};

// Each recording is replaced in one step, or not at all. `visit` sees the
// image and mapping records of all that were not yet packed, live ones too.
struct pack_summary pack_recordings(const char *directory, meta_visitor *visit,
				    void *context);

#endif

// analyzer/input/perf/perf_record.h: the records of perf.data, plain and
// compressed.
#ifndef ERPROF_PERF_RECORD_H
#define ERPROF_PERF_RECORD_H

#include <zstd.h>

#include "common/perf/kernel_record.h"

// The types that the perf tool adds to the kernel's.
enum {
	TOOL_RECORD_FIRST = 64,
	TOOL_RECORD_ATTR = 64,
	TOOL_RECORD_TRACING_DATA = 66,
	TOOL_RECORD_BUILD_ID = 67,
	TOOL_RECORD_AUXTRACE_INFO = 70,
	TOOL_RECORD_AUXTRACE = 71,
	TOOL_RECORD_EVENT_UPDATE = 78,
	TOOL_RECORD_FEATURE = 80,
	TOOL_RECORD_COMPRESSED = 81,
	TOOL_RECORD_COMPRESSED2 = 83,
};

// As kernel_record_next(), but it knows perf's own records too.
bool perf_record_next(struct reader *records, struct kernel_record *ret);

enum {
	PERF_BLOCK_SIZE = 1 << 20
};

// With 'perf record -z', the payloads of a file's compressed records form one
// zstd stream, and that stream holds ordinary records. To start, set `records`
// to all the records of the file, and the rest to zero.
struct perf_inflater {
	struct reader records;
	ZSTD_DCtx *context;
	ZSTD_inBuffer input;
	bool failed;
	// The start of a record that did not fit into the previous block.
	size_t tail_size;
	uint8_t tail[UINT16_MAX];
};

void perf_inflater_deinit(struct perf_inflater *inflater);

// Puts the next whole records into `block`, of PERF_BLOCK_SIZE bytes, and
// returns them; none at the end.
struct bytes perf_inflate(struct perf_inflater *inflater, uint8_t *block);

#endif

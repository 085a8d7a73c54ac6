#include "analyzer/input/perf/perf_record.h"

#include "common/base/alloc.h"

bool perf_record_next(struct reader *records, struct kernel_record *ret)
{
	struct reader ahead = *records;
	if (!kernel_record_next(&ahead, ret))
		return false;

	// The formats of tracepoints follow their record, which does not count
	// them in its size.
	uint32_t extra;
	struct reader body = ret->body;
	if (ret->type == TOOL_RECORD_TRACING_DATA &&
	    (!reader_u32(&body, &extra) || !reader_take(&ahead, extra)))
		return false;
	*records = ahead;
	return true;
}

void perf_inflater_deinit(struct perf_inflater *inflater)
{
	ZSTD_freeDCtx(TAKE(inflater->context));
}

// Makes the next compressed record the inflater's input. False if there is
// none.
static bool refill(struct perf_inflater *inflater)
{
	struct kernel_record record;
	while (perf_record_next(&inflater->records, &record)) {
		// The newer type is padded, and so states the size of its
		// payload.
		uint64_t size = reader_left(&record.body);
		if (record.type == TOOL_RECORD_COMPRESSED2)
			reader_u64(&record.body, &size);
		else if (record.type != TOOL_RECORD_COMPRESSED)
			continue;
		const uint8_t *data = reader_take(&record.body, size);
		inflater->input = (ZSTD_inBuffer){ data, data ? size : 0, 0 };
		return true;
	}
	return false;
}

struct bytes perf_inflate(struct perf_inflater *inflater, uint8_t *block)
{
	if (!inflater->context)
		inflater->context = ZSTD_createDCtx();
	if (!inflater->context)
		xmalloc_failed(PERF_BLOCK_SIZE);

	memcpy(block, inflater->tail, inflater->tail_size);
	ZSTD_outBuffer output = { block, PERF_BLOCK_SIZE, inflater->tail_size };
	while (!inflater->failed && output.pos < output.size) {
		inflater->failed = ZSTD_isError(ZSTD_decompressStream(
			inflater->context, &output, &inflater->input));
		// zstd may hold back output when the block is full. Only if
		// there is room left and all the input is used does it need the
		// next record.
		if (output.pos < output.size &&
		    inflater->input.pos == inflater->input.size &&
		    !refill(inflater))
			break;
	}

	// The block may end in the middle of a record. That part is kept for
	// the next block.
	struct reader records = { .data = block, .size = output.pos };
	for (struct kernel_record record; perf_record_next(&records, &record);)
		;
	inflater->failed |= reader_left(&records) > sizeof(inflater->tail);
	inflater->tail_size = inflater->failed ? 0 : reader_left(&records);
	memcpy(inflater->tail, block + records.offset, inflater->tail_size);
	return (struct bytes){ block, records.offset };
}

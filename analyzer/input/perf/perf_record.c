#include "analyzer/input/perf/perf_record.h"

#include "common/base/alloc.h"

bool perf_record_next(struct reader *records, struct perf_record *ret)
{
	struct reader ahead = *records;
	struct perf_event_header header;
	if (!reader_copy(&ahead, &header, sizeof(header)) ||
	    header.size < sizeof(header))
		return false;
	struct reader body = { .size = header.size - sizeof(header) };
	body.data = reader_take(&ahead, body.size);
	if (!body.data)
		return false;

	// Tracepoint formats follow their record, outside its size.
	uint32_t extra;
	struct reader peek = body;
	if (header.type == TOOL_RECORD_TRACING_DATA &&
	    (!reader_u32(&peek, &extra) || !reader_take(&ahead, extra)))
		return false;
	*ret = (struct perf_record){ header.type, header.misc, body };
	*records = ahead;
	return true;
}

const char *perf_record_string(const struct reader *r)
{
	if (!reader_left(r))
		return NULL;
	const char *text = (const char *)r->data + r->offset;
	return memchr(text, '\0', reader_left(r)) ? text : NULL;
}

void perf_inflater_deinit(struct perf_inflater *inflater)
{
	ZSTD_freeDCtx(TAKE(inflater->context));
}

static bool refill(struct perf_inflater *inflater)
{
	struct perf_record record;
	while (perf_record_next(&inflater->records, &record)) {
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
		// Only with room to spare has it given all that it holds.
		if (output.pos < output.size &&
		    inflater->input.pos == inflater->input.size &&
		    !refill(inflater))
			break;
	}

	struct reader records = { .data = block, .size = output.pos };
	for (struct perf_record record; perf_record_next(&records, &record);)
		;
	inflater->failed |= reader_left(&records) > sizeof(inflater->tail);
	inflater->tail_size = inflater->failed ? 0 : reader_left(&records);
	memcpy(inflater->tail, block + records.offset, inflater->tail_size);
	return (struct bytes){ block, records.offset };
}

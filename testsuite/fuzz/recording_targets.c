// The fuzz target for a recording: its chunks, meta records, samples and traced
// events.
//
// A mutation of compressed data would only fail zstd's checksum. So inputs are
// uncompressed, and one whose header has the value 2 in `finished` is
// compressed here, after it was mutated.
#include <unistd.h>
#include <zstd.h>

#include "common/base/vector.h"
#include "common/format/sample_columns.h"
#include "common/format/sample_decoder.h"
#include "testsuite/fuzz/fuzz.h"

#define RECORDING_PATH "input.er/1.0.rec"

DEFINE_VECTOR(chunks, struct chunk);

static void write_packed(struct bytes plain, enum chunk_kind kind, FILE *out)
{
	size_t room = ZSTD_compressBound(plain.size) + RECORD_ALIGNMENT;
	AUTO_FREE void *frame = xcalloc(room, 1);
	struct packed_header sizes = {
		.frame_size = ZSTD_compress(frame, room, plain.data, plain.size,
					    -100),
		.unpacked_size = plain.size,
	};
	size_t padded = ALIGN_UP(sizes.frame_size, RECORD_ALIGNMENT);
	struct chunk_header header = { CHUNK_MAGIC,
				       sizeof(header) + sizeof(sizes) + padded,
				       CHUNK_PACKED, kind };
	fwrite(&header, sizeof(header), 1, out);
	fwrite(&sizes, sizeof(sizes), 1, out);
	fwrite(frame, padded, 1, out);
}

static void mix(uint64_t *digest, const void *data, size_t size)
{
	*digest = *digest * 31 + fuzz_hash((struct bytes){ data, size });
}

static void digest_sample(void *digest, uint32_t image,
			  const struct sample *sample)
{
	enum {
		MOST_WORDS = 4096
	};
	const uint64_t head[] = { image,	 sample->time_ns,
				  sample->tid,	 sample->cpu,
				  sample->flags, sample->regs.known };
	mix(digest, head, sizeof(head));
	for (size_t i = 0; i < sample->weight_count; i++)
		mix(digest, &sample->weights[i].value, sizeof(uint64_t));
	for (unsigned i = 0; i < MAX_REGISTERS; i++)
		if (registers_has(&sample->regs, i))
			mix(digest, &sample->regs.values[i], sizeof(uint64_t));
	mix(digest, sample->pcs, sample->pc_count * sizeof(uint64_t));
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		REQUIRE(segment->unchanged_words <= segment->word_count);
		mix(digest, &segment->address, sizeof(uint64_t));
		mix(digest, segment->words,
		    MIN(segment->word_count, MOST_WORDS) * sizeof(uint64_t));
	}
}

static bool digest_rows(struct sample_decoder *decoder,
			const struct chunks *chunks, uint64_t *digest)
{
	vector_for_each(chunk, chunks) {
		sample_decoder_reset(decoder);
		struct reader r = reader_of(chunk->contents);
		uint64_t type;
		struct bytes record;
		while (scan_record(&r, &type, &record) == SCAN_RECORD) {
			const struct sample *sample =
				sample_decode(decoder, record);
			if (!sample)
				return false;
			digest_sample(digest, chunk->image, sample);
		}
	}
	return true;
}

// Samples must read the same from columns as from rows.
static void check_columns(const struct chunks *chunks)
{
	struct sample_columns *columns = sample_columns_create();
	struct bytes parts[COLUMN_PARTS];
	if (sample_columns_build(columns, chunks->items, chunks->count,
				 parts)) {
		AUTO_FREE char *joined = NULL;
		size_t size;
		FILE *out = open_memstream(&joined, &size);
		for (size_t i = 0; i < COLUMN_PARTS; i++)
			if (parts[i].size)
				fwrite(parts[i].data, 1, parts[i].size, out);
		fclose(out);
		struct sample_decoder *decoder = sample_decoder_create();
		uint64_t of_rows = 0, of_columns = 0;
		REQUIRE(digest_rows(decoder, chunks, &of_rows) ==
			sample_decode_columns(
				decoder,
				(struct bytes){ (uint8_t *)joined, size },
				digest_sample, &of_columns));
		REQUIRE(of_rows == of_columns);
		sample_decoder_destroy(decoder);
	}
	sample_columns_destroy(columns);
}

// Compresses each chunk, as collect does at the end of a run. A chunk of the
// kind CHUNK_SAMPLE_COLUMNS has no header in its compressed form, so only its
// contents are used.
static void write_finished(struct recording_header header, struct reader r)
{
	FILE *out = fopen(RECORDING_PATH, "we");
	fwrite(&header, sizeof(header), 1, out);
	uint64_t damaged_bytes = 0;
	for (struct chunk chunk; scan_chunk(&r, &chunk, &damaged_bytes);) {
		size_t head = chunk.kind == CHUNK_SAMPLE_COLUMNS
				      ? 0
				      : sizeof(struct chunk_header);
		write_packed((struct bytes){ chunk.contents.data - head,
					     chunk.contents.size + head },
			     chunk.kind, out);
	}
	fclose(out);
}

FUZZ_TARGET(records)
{
	fuzz_start_experiment("finished.er/manifest", "input.er/manifest");
	REQUIRE(access("input.er/archive", F_OK) == 0 ||
		symlink("../finished.er/archive", "input.er/archive") == 0);
	struct reader r = reader_of(input);
	struct recording_header header = { 0 };
	if (scan_header(&r, &header) && header.finished == 2)
		write_finished(header, r);
	else
		fuzz_write_file(RECORDING_PATH, input);
	fuzz_read("input.er", input);

	struct chunks samples = { 0 };
	uint64_t damaged_bytes = 0;
	for (struct chunk chunk; scan_chunk(&r, &chunk, &damaged_bytes);)
		if (chunk.kind == CHUNK_SAMPLES)
			vector_push(&samples, chunk);
	check_columns(&samples);
	vector_deinit(&samples);
}

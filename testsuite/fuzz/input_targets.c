// The files that analyze reads.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/base/file.h"
#include "common/format/counts.h"
#include "common/format/layout.h"
#include "testsuite/fuzz/fuzz.h"

// Makes input.er a copy of one file of another experiment.
static void start_experiment(const char *from, const char *to)
{
	if (mkdir("input.er", 0700) < 0)
		return;
	AUTO(file_unmap) struct bytes file = { 0 };
	REQUIRE(!file_map(AT_FDCWD, from, &file));
	fuzz_write_file(to, file);
}

FUZZ_TARGET(manifest)
{
	start_experiment("finished.er/27093.0.rec", "input.er/1.0.rec");
	fuzz_write_file("input.er/manifest", input);
	fuzz_analyze("input.er", crc32_z(0, input.data, input.size));
}

static void write_packed(struct bytes chunks, enum chunk_kind kind, FILE *out)
{
	size_t room = ZSTD_compressBound(chunks.size) + RECORD_ALIGNMENT;
	AUTO_FREE void *frame = xcalloc(room, 1);
	struct packed_header sizes = {
		.frame_size = ZSTD_compress(frame, room, chunks.data, chunks.size, -100),
		.unpacked_size = chunks.size,
	};
	size_t padded = ALIGN_UP(sizes.frame_size, RECORD_ALIGNMENT);
	struct chunk_header header = { CHUNK_MAGIC,
				       sizeof(header) + sizeof(sizes) + padded,
				       CHUNK_PACKED, kind };
	fwrite(&header, sizeof(header), 1, out);
	fwrite(&sizes, sizeof(sizes), 1, out);
	fwrite(frame, padded, 1, out);
}

// No mutation gets past zstd's checksum, so the seeds are not packed, and some
// inputs are packed here.
FUZZ_TARGET(records)
{
	start_experiment("finished.er/manifest", "input.er/manifest");
	REQUIRE(symlink("../finished.er/archive", "input.er/archive") == 0 ||
		access("input.er/archive", F_OK) == 0);
	size_t plain = input.size % 4 == 3
			       ? MIN(input.size, sizeof(struct recording_header))
			       : input.size;
	FILE *out = fopen("input.er/1.0.rec", "we");
	fwrite(input.data, 1, plain, out);
	struct bytes chunks = { input.data + plain, input.size - plain };
	if (chunks.size) {
		write_packed(chunks, CHUNK_META, out);
		write_packed(chunks, CHUNK_SAMPLES, out);
		write_packed(chunks, CHUNK_TRACE, out);
	}
	fclose(out);
	fuzz_analyze("input.er", crc32_z(0, input.data, input.size));
}

// Studies read a CPU's tables, which would take most of the time.
static enum fuzz_reports report_for_counts(struct bytes input)
{
	return input.size % 32 == 0 ? FUZZ_STUDIES
	       : input.size % 2	    ? FUZZ_COUNTS
				    : FUZZ_JSON;
}

static char *counts_text(const struct counts *counts)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	counts_write_counters(counts, out);
	for (size_t i = 0; i < counts->intervals.count; i++)
		counts_write_interval(counts, i, out);
	fclose(out);
	return text;
}

FUZZ_TARGET(counts)
{
	start_experiment("counted.er/manifest", "input.er/manifest");
	fuzz_write_file("input.er/counts", input);
	fuzz_analyze("input.er", report_for_counts(input));

	if (strchr(text, '\\')) // A counter's name has none to be escaped.
		return;
	AUTO(counts_deinit) struct counts first, second;
	counts_parse(text, &first);
	AUTO_FREE char *written = counts_text(&first);
	AUTO_FREE char *copy = xstrdup(written);
	REQUIRE(counts_parse(copy, &second));
	AUTO_FREE char *rewritten = counts_text(&second);
	REQUIRE(strcmp(written, rewritten) == 0);
	REQUIRE(first.readings.count == second.readings.count);
}

FUZZ_TARGET(pmcstat)
{
	fuzz_write_file("input.txt", input);
	fuzz_analyze("input.txt", report_for_counts(input));
}

FUZZ_TARGET(perf_data)
{
	fuzz_write_file("perf.data", input);
	fuzz_analyze("perf.data", crc32_z(0, input.data, input.size));
}

// Fuzz targets for the files that analyze reads, except recordings.
#include "analyzer/input/open/formats.h"
#include "testsuite/fuzz/fuzz.h"
#include "testsuite/unit/common/format/counts_text.h"

static void check_sample(struct sample_sink *sink UNUSED, uint32_t image UNUSED,
			 const struct sample *sample)
{
	REQUIRE(sample->weight_count <= MAX_SAMPLE_WEIGHTS &&
		sample->segment_count <= MAX_STACK_SEGMENTS);
	// Reads the last PC and the last word of each stack segment, so that
	// ASan reports a count that is too large.
	volatile uint64_t last UNUSED =
		sample->pc_count ? sample->pcs[sample->pc_count - 1] : 0;
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		if (segment->word_count)
			last = segment->words[segment->word_count - 1];
	}
}

void fuzz_read(const char *path, struct bytes input)
{
	struct experiment *experiment;
	if (!fuzz_succeeded(experiment_open(path, &experiment)))
		return;
	struct sample_sink sink = { .take = check_sample };
	void *scratch = NULL;
	for (size_t i = 0; i < experiment->batch_count; i++)
		experiment->format->read_batch(experiment, i, &scratch, &sink);
	if (scratch)
		experiment->format->destroy_scratch(scratch);
	experiment_destroy(experiment);
	if (fuzz_hash(input) % 16 == 0)
		fuzz_analyze(path, fuzz_hash(input) / 16);
}

FUZZ_TARGET(manifest)
{
	fuzz_start_experiment("finished.er/27093.0.rec", "input.er/1.0.rec");
	fuzz_write_file("input.er/manifest", input);
	fuzz_read("input.er", input);
}

// Chooses the report. Studies are chosen rarely, since they read a CPU's
// tables, which is slow.
static enum fuzz_reports report_for_counts(struct bytes input)
{
	return fuzz_hash(input) % 256 == 0 ? FUZZ_STUDIES
	       : input.size % 2		   ? FUZZ_COUNTS
					   : FUZZ_JSON;
}

FUZZ_TARGET(counts)
{
	fuzz_start_experiment("counted.er/manifest", "input.er/manifest");
	fuzz_write_file("input.er/counts", input);
	fuzz_analyze("input.er", report_for_counts(input));

	// No real counter has a backslash in its name, so the writer need not
	// reproduce one.
	if (strchr(text, '\\'))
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
	fuzz_read("perf.data", input);
}

// The files that analyze reads, but for recordings.
#include "common/format/counts.h"
#include "testsuite/fuzz/fuzz.h"

FUZZ_TARGET(manifest)
{
	fuzz_start_experiment("finished.er/27093.0.rec", "input.er/1.0.rec");
	fuzz_write_file("input.er/manifest", input);
	fuzz_analyze("input.er", fuzz_hash(input));
}

// Studies read a CPU's tables, which would take most of the time.
static enum fuzz_reports report_for_counts(struct bytes input)
{
	return fuzz_hash(input) % 256 == 0 ? FUZZ_STUDIES
	       : input.size % 2		   ? FUZZ_COUNTS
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
	fuzz_start_experiment("counted.er/manifest", "input.er/manifest");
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
	fuzz_analyze("perf.data", fuzz_hash(input));
}

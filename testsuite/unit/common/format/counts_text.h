// testsuite/unit/common/format/counts_text.h: for the unit test and the fuzz
// target, which both check that counts read back as they were written.
#ifndef ERPROF_COUNTS_TEXT_H
#define ERPROF_COUNTS_TEXT_H

#include <stdio.h>

#include "common/format/counts.h"

// Returns the text of a `counts` file that holds `counts`. The caller frees it.
static inline char *counts_text(const struct counts *counts)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	counts_write_counters(counts, out);
	for (uint32_t i = 0; i < counts->intervals.count; i++)
		counts_write_interval(counts, i, out);
	fclose(out);
	return text;
}

#endif

// collector/run/count_table.h: the tables that `collect --count` prints.
#ifndef ERPROF_COUNT_TABLE_H
#define ERPROF_COUNT_TABLE_H

#include "common/format/count_rows.h"
#include "hwctables/study/study.h"

struct count_table {
	FILE *out;
	const struct counts *counts;
	const char *subject; // What was counted: "./app" or "process 4711".
	const struct study_list *studies;
	struct catalog *catalog; // Needed only if there are studies.
	bool per_cpu;
	struct scope_list cpus; // Starts empty; the caller frees it.
};

// The latest interval, a line for each counter, as soon as it has been read.
void count_table_print_interval(struct count_table *table);

void count_table_print_totals(struct count_table *table);

#endif

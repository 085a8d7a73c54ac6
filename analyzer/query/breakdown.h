// analyzer/query/breakdown.h: totals by thread, CPU, second or any other key;
// what gprofng calls index objects.
#ifndef ERPROF_BREAKDOWN_H
#define ERPROF_BREAKDOWN_H

#include "analyzer/query/query.h"

// Threads, CPUs, Samples, Seconds, Processes, Experiment_IDs, Ranks, Labels and
// more, then the user's. NULL past the last.
const struct index_object *query_index_object(const struct query *query,
					      size_t index);
struct error *query_define_index_object(struct query *query, const char *name,
					const char *expression);

struct breakdown_row {
	char *label; // "Process 1, Thread 2"; "<unsampled>" if it has no key.
	bool has_key;
	// For Threads and Processes, an index in the profile; else the value.
	int64_t key;
	struct amount *amounts;
};

struct breakdown {
	VECTOR(struct breakdown_row) rows; // By key; they add up to `total`.
	struct amount *total;
};

// `name` is that of an index object, in any letter case.
struct error *query_breakdown(struct query *query, const char *name,
			      struct breakdown *ret);
void breakdown_deinit(struct breakdown *breakdown);

#endif

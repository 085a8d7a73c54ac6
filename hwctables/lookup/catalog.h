// hwctables/lookup/catalog.h: the tables that apply to one CPU, in order of
// search.
#ifndef ERPROF_CATALOG_H
#define ERPROF_CATALOG_H

#include "common/safe/perf/cpu_id.h"
#include "hwctables/lookup/counters.h"
#include "hwctables/lookup/table.h"

// The kernel picks the type of a second core PMU at boot, so that of another
// machine cannot be known.
#define PMU_TYPE_UNKNOWN UINT32_MAX

// No PMU has this type, so the kernel answers that there is no such event.
#define PMU_TYPE_NONE INT32_MAX

enum {
	MAX_CATALOG_TABLES = 64
};

struct catalog {
	struct cpu_id cpu;
	bool is_this_machine;
	// By kind: a bit for each of Arm's common events that the PMU lacks.
	uint64_t unimplemented[MAX_CORE_KINDS];
	const struct event_layout *layout;

	// The user's, then the model's, then the generic one.
	struct table tables[MAX_CATALOG_TABLES];
	unsigned kinds_of_table[MAX_CATALOG_TABLES]; // A bit for each kind.
	size_t table_count;
};

// With that table and the generic one alone. `name` is a path or built in.
bool catalog_open_table(const char *name, struct catalog **ret,
			struct problem *problem);

// For a machine whose identity is already read.
bool catalog_open_cpu(const struct cpu_id *cpu, struct catalog **ret,
		      struct problem *problem);

// Whether any table but the generic one applies.
static inline bool catalog_knows_model(const struct catalog *catalog)
{
	return catalog->table_count > 1;
}

const struct item *catalog_find(const struct catalog *catalog, size_t kind,
				bool counter, const char *name);

// Walks the items that no earlier table hides. Start with all zeros.
struct catalog_walk {
	size_t kind, table, next;
};

const struct item *catalog_next(const struct catalog *catalog,
				struct catalog_walk *walk);

// What `-h auto` stands for.
const char *catalog_default_counters(const struct catalog *catalog);

// Where the user's tables are kept. False without a home directory.
bool user_table_directory(char *ret, size_t size);

#endif

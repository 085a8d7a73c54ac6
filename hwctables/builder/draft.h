// hwctables/builder/draft.h: a table on its way from a vendor's files to text.
#ifndef ERPROF_DRAFT_H
#define ERPROF_DRAFT_H

#include <stdio.h>

#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/perf/cpu_id.h"
#include "hwctables/lookup/table.h"

struct draft {
	char id[MAX_CPU_ID];
	const char *cpu_pattern; // NULL for the id's model.
	const struct event_layout *layout;
	const char *pmu; // For the events that follow; NULL for any core.
	VECTOR(struct item) events;
	VECTOR(const char *) remarks; // What was skipped and why; warnings.
	size_t formula_count, uncore_count; // Entries that are not core events.
	VECTOR(char *) strings;
};

void draft_deinit(struct draft *draft);

// A string that lasts as long as the draft.
const char *draft_format(struct draft *draft, const char *format, ...)
	PRINTF_LIKE(2, 3);

// Copies the event and its strings. Only its name and encoding are needed.
void draft_add(struct draft *draft, struct item event);
void draft_skip(struct draft *draft, const char *name, const char *reason);
void draft_warn_of_other_cpu(struct draft *draft, const char *path,
			     const char *cpu);

void draft_write(const struct draft *draft, const char *source, FILE *out);

// The id without its stepping or revision; a new string.
char *model_of_id(const char *id);

// Sources. `path` is a vendor's tree, a folder of one, or a JSON file.
struct error *draft_read_vendor_files(struct draft *draft, const char *path);
struct error *draft_read_sysfs(struct draft *draft, const char *root);
struct error *draft_read_libpfm(struct draft *draft);

#endif

// collector/engine/engine_list.h: the engines of one run, driven together.
//
// Each function takes the step of engine.h that has its name, in every engine.
#ifndef ERPROF_ENGINE_LIST_H
#define ERPROF_ENGINE_LIST_H

#include "collector/engine/engine.h"

enum {
	MAX_ENGINES = 4
};

// All zeros is an empty list.
struct engine_list {
	struct engine *engines[MAX_ENGINES];
	int poll_fds[MAX_ENGINES]; // Of each engine, once started.
	size_t count;
};

// Adds an engine and opens it. It stays in the list after an error, too.
struct error *engine_list_open(struct engine_list *list,
			       const struct engine_type *type,
			       struct engine_context *context);

// Stops at the first error.
struct error *engine_list_start(struct engine_list *list);

// Returns the earliest time at which an engine wants the next call.
uint64_t engine_list_work(struct engine_list *list);

void engine_list_record_usage(struct engine_list *list);
void engine_list_finish(struct engine_list *list);
void engine_list_destroy(struct engine_list *list); // Leaves it empty.

#endif

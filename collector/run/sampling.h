// collector/run/sampling.h: one recording, from its start to its archive.
#ifndef ERPROF_SAMPLING_H
#define ERPROF_SAMPLING_H

#include "collector/engine/engine_list.h"
#include "collector/launch/launch.h"
#include "collector/store/archive.h"
#include "collector/store/destination.h"

// All that is decided before a recording starts.
struct sampling_plan {
	struct launch_request target;
	struct destination_request destination;
	enum archive_mode archive;
	bool verbose;
	struct engine_settings settings;
	// The first samples the CPU, and is the one that the manifest names.
	const struct engine_type *engines[MAX_ENGINES];
	size_t engine_count;
};

// Reports its own errors, and returns the wait status that `collect` should end
// with. That is the program's, if the program ran.
int sampling_run(const struct sampling_plan *plan);

#endif

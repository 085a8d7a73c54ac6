// collector/preload/loaded_object.h: mapping records from an object's headers.
#ifndef ERPROF_LOADED_OBJECT_H
#define ERPROF_LOADED_OBJECT_H

#include "collector/preload/code_map.h"

enum {
	MAX_HOLES = 8
};

struct loaded_object {
	struct known_object whole;
	// The unmapped ranges between its segments, in order of address.
	struct {
		uint64_t start, end;
	} holes[MAX_HOLES];
	size_t hole_count;
};

void loaded_object_init(void);

// Whether the program was built from Go. It needs no initialisation.
bool loaded_program_is_go(void);

// Records the code of the object that is loaded at `start`. Another thread
// may be unloading it; then this returns false. Async-signal-safe.
bool loaded_object_record(struct thread *thread, uint64_t link_map,
			  uint64_t start, struct loaded_object *ret);

#endif

// collector/preload/loaded_object.h: mapping records from an object's headers.
#ifndef ERPROF_LOADED_OBJECT_H
#define ERPROF_LOADED_OBJECT_H

#include "collector/preload/code_map.h"

void loaded_object_init(void);

// Whether the program was built from Go. It needs no initialisation.
bool loaded_program_is_go(void);

// Records the code of the object that is loaded at `start`. Another thread
// may be unloading it; then this returns false. Async-signal-safe.
bool loaded_object_record(struct thread *thread, uint64_t link_map,
			  uint64_t start, struct known_object *ret);

#endif

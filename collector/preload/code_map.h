// collector/preload/code_map.h: which addresses are code, as one thread knows.
//
// An object is recorded when a sample first points into it. Each thread has its
// own map, so the handler takes no lock. Async-signal-safe, but for
// code_map_init().
#ifndef ERPROF_PRELOAD_CODE_MAP_H
#define ERPROF_PRELOAD_CODE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct thread;

enum {
	MAX_KNOWN_OBJECTS = 512,
	MAX_JIT_REGIONS = 32
};

// An object that has holes, where others may be loaded, is known in parts. They
// differ only in `start` and `end`.
struct known_object {
	uint64_t start, end;
	uint64_t last_end; // The end of the last part.
	uint64_t code_start, code_end;
	uint64_t bias;
	// Eight bytes of its build-id, and where they are; or an address of 0.
	uint64_t fingerprint, fingerprint_address;
	uint64_t eh_frame_header; // Or 0.
	bool is_collector;
	bool has_holes;
};

struct code_map {
	uint64_t generation;
	uint64_t last_link_map; // How far the loader's list has been walked.
	size_t jit_count;
	uint64_t jit_regions[MAX_JIT_REGIONS];
	size_t count;
	// By address. A search may read the one after the last.
	struct known_object objects[MAX_KNOWN_OBJECTS + 1];
};

void code_map_init(void);
void code_map_clear(struct code_map *map);

// Call first for each sample. True if earlier answers no longer hold.
bool code_map_refresh(struct thread *thread, uint64_t pc);

// Outside a sample: the object that a return address is in, or NULL.
const struct known_object *code_map_object(struct thread *thread, uint64_t pc);

// Call when an object may have been unloaded. Each thread then clears its map.
void code_map_invalidate_all(void);

// Changes whenever an object may have been unloaded.
uint64_t code_map_generation(void);

// The context is the thread, whose sample has its time.
bool code_map_is_code(void *context, uint64_t address);

#endif

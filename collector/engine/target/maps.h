// collector/engine/target/maps.h: the memory of a living process, as /proc
// shows it and as we can read it.
#ifndef ERPROF_MAPS_H
#define ERPROF_MAPS_H

#include "common/base/vector.h"
#include "common/perf/kernel_record.h"
#include "common/safe/loaded_image.h"

// The lines of /proc/PID/maps, by address. Their paths point into `text`.
struct maps {
	char *text;
	VECTOR(struct kernel_mapping) lines;
};

// The result is empty if the thread has ended.
struct maps maps_read(pid_t tid);
void maps_deinit(struct maps *maps);

// Returns how many bytes it could copy from the thread's memory.
size_t maps_read_memory(pid_t tid, uint64_t address, void *ret, size_t size);

// Finds the loaded ELF object that has code at `address`.
bool maps_find_image(pid_t tid, uint64_t address, struct loaded_image *ret);

#endif

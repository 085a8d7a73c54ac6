// collector/engine/target/mappings.h: the code of a process that is seen from
// outside, its mapping records, and the keeping of its binaries.
#ifndef ERPROF_TARGET_MAPPINGS_H
#define ERPROF_TARGET_MAPPINGS_H

#include "collector/engine/target/image.h"

// The path may still have the kernel's " (deleted)".
void mappings_add(struct target_process *process,
		  const struct kernel_mapping *mapping, uint64_t time_ns);

// Writes the mapping records that the recording lacks, and has the binaries
// kept. This is put off until a sample needs them, because most short processes
// never get a sample.
void mappings_write_new(struct target_process *process);

// For a word filter. The context is the process.
bool mappings_is_code(void *context, uint64_t address);

#endif

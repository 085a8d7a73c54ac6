// collector/tracers/io.h: timing a call, for the wrappers of descriptors and of
// stdio. Nothing is held between the two steps, so the call may be cancelled.
#ifndef ERPROF_TRACERS_IO_H
#define ERPROF_TRACERS_IO_H

#include <sys/types.h>

#include "collector/tracers/wrapper.h"

// Its `start_ns` is 0 if it is not traced.
struct io_call io_begin(int fd);
struct io_call io_begin_close(int fd);

// `result` is a count of bytes, or negative for a failure.
void io_end(struct io_call *call, enum io_type type, ssize_t result);
void io_end_open(struct io_call *call, const char *path, int fd);
void io_end_close(struct io_call *call, int result);

#endif

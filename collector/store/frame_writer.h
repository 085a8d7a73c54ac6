// collector/store/frame_writer.h: a recording's chunks, as compressed frames.
#ifndef ERPROF_FRAME_WRITER_H
#define ERPROF_FRAME_WRITER_H

#include <stdio.h>

#include "common/format/scan.h"

struct frame_writer;

struct frame_writer *frame_writer_create(void);
void frame_writer_destroy(struct frame_writer *writer);

// Writes CHUNK_PACKEDs, those of meta records first. False if memory ran out;
// the caller checks `out` for errors.
bool frame_writer_write(struct frame_writer *writer, const struct chunk *chunks,
			size_t count, FILE *out);

#endif

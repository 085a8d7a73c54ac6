// analyzer/input/erprof/recordings.h: the recording files of a directory.
//
// They are the `format_state` of its experiment, and hold no descriptor open.
#ifndef ERPROF_RECORDINGS_H
#define ERPROF_RECORDINGS_H

#include "analyzer/input/experiment.h"

struct recordings *recordings_create(void);
void recordings_destroy(void *recordings); // Accepts NULL.

// Adds a file's images and batches to the experiment. Damage becomes a note.
void recordings_add(struct experiment *experiment, int dir_fd, const char *name,
		    bool header_has_changed);

// Call after the last recordings_add(). Decodes the traced events, sorts each
// image's records by time, and divides the samples into batches.
void recordings_finish(struct experiment *experiment);

// As in struct experiment_format.
void recordings_read_batch(const struct experiment *experiment, size_t batch,
			   void **scratch, struct sample_sink *sink);
void recordings_destroy_scratch(void *scratch);

#endif

// common/safe/recording/recording.h: appending records to a recording.
//
// Each stream fills its own chunk of a shared mapping, whose blocks are
// allocated first; so writers need no lock, a crash loses nothing that was
// committed, and a full disk raises no signal. A forked process may go on with
// the same recording, under a new image and new streams. Async-signal-safe.
#ifndef ERPROF_RECORDING_H
#define ERPROF_RECORDING_H

#include <limits.h>

#include "common/safe/recording/layout.h"
#include "common/safe/recording/meta.h"
#include "common/safe/recording/sample_encoder.h"

struct recording {
	// Holds a shared flock() for as long as anyone can write: pack the file
	// only under the exclusive lock.
	int fd;
	uint64_t device, inode; // To notice that `fd` became another file.
	// Optional: called when it has; returns a new descriptor for `path`.
	int (*reopen)(struct recording *recording);
	struct recording_header *header;
	size_t page_size;
	// With a limit, the bytes that the whole experiment has claimed so far.
	uint64_t *experiment_size;
	uint64_t size_limit;
	char path[PATH_MAX];
};

// Makes a new file in `directory`. `size_limit` (0 for none) is in bytes, for
// all the recordings there. Returns 0 or a negative errno: -EMSGSIZE if the
// limit has been reached.
int recording_create(struct recording *recording, const char *directory,
		     uint64_t size_limit);
void recording_close(struct recording *recording);

// Maps a word, 0 at first, that all the writers in `directory` share. Returns 0
// or a negative errno.
int recording_map_shared_word(const char *directory, const char *name,
			      uint64_t **ret);

uint32_t recording_new_image(struct recording *recording);
void recording_count_lost(struct recording *recording, uint64_t samples);
bool recording_stopped(const struct recording *recording);

// For one writer at a time. Start with { .recording = R, .image = I }. A stream
// carries meta records or samples, not both.
struct stream {
	struct recording *recording;
	uint32_t image;
	uint8_t *chunk;
	size_t size, used;
};

// Both return false, having written nothing, once the recording has stopped.
bool stream_write_meta(struct stream *stream, const struct meta_record *record);
bool stream_write_sample(struct stream *stream, struct sample_encoder *encoder,
			 const struct sample *sample,
			 const struct word_filter *filter);

// For a writer that fills the chunk itself. False if the recording has to stop.
bool stream_start_chunk(struct stream *stream, enum chunk_kind kind);

// Leaves the current chunk. The stream can be used again.
void stream_close(struct stream *stream);

#endif

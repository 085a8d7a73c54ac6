// collector/engine/binary_keeper.h: how an engine hands a binary to the
// archive.
//
// By the end of the run a mapped file may have been deleted or replaced, and
// one in a container never had a path that leads to it from `collect`.
#ifndef ERPROF_BINARY_KEEPER_H
#define ERPROF_BINARY_KEEPER_H

#include <stdbool.h>

struct binary_identity;

// The functions are NULL if nothing is archived. `path` is the one in the
// binary's mapping records.
struct binary_keeper {
	// Takes over `fd`, in case samples will need the file.
	void (*keep)(void *context, int fd,
		     const struct binary_identity *identity, const char *path);
	// Says that samples need the file. Returns false if it was not kept.
	bool (*use)(void *context, const struct binary_identity *identity,
		    const char *path);
	void *context;
};

#endif

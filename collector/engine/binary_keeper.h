// collector/engine/binary_keeper.h: how an engine hands a binary to the
// archive.
#ifndef ERPROF_BINARY_KEEPER_H
#define ERPROF_BINARY_KEEPER_H

struct binary_identity;

// A mapped file may have been deleted, or may lie in a container, so that its
// path does not lead to it from `collect`. keep() takes over `fd`, which is
// such a file, and holds it open until it can be archived.
struct binary_keeper {
	void (*keep)(void *context, int fd,
		     const struct binary_identity *identity);
	void *context;
};

#endif

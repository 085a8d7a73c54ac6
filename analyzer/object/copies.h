// analyzer/object/copies.h: an archive's files, checked before they are used.
#ifndef ERPROF_COPIES_H
#define ERPROF_COPIES_H

#include <pthread.h>
#include <stdbool.h>

#include "common/base/vector.h"

// Those that were found damaged. Threads may share it.
struct damaged_copies {
	pthread_mutex_t lock;
	VECTOR(char *) paths;
};

struct damaged_copies *damaged_copies_create(void);
void damaged_copies_destroy(struct damaged_copies *damaged); // Accepts NULL.

// False for a file of an archive that differs from its checksum, which is then
// added to `damaged`. True for any other path, even one of no file.
bool copy_is_sound(struct damaged_copies *damaged, const char *path);

// NULL past the last.
const char *damaged_copy_at(struct damaged_copies *damaged, size_t index);

#endif

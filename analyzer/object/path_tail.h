// analyzer/object/path_tail.h: as much of a path as tells files apart.
#ifndef ERPROF_PATH_TAIL_H
#define ERPROF_PATH_TAIL_H

#include <stdbool.h>
#include <stddef.h>

// The last `count` components, or all that there are.
const char *path_tail(const char *path, size_t count);

// Whether `tail` is the last whole components of `path`.
bool path_has_tail(const char *path, const char *tail);

// The fewest components in which two paths differ; 0 if they are equal or
// either is NULL.
size_t path_tail_needed(const char *a, const char *b);

#endif

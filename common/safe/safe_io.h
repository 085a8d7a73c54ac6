// common/safe/safe_io.h: clocks and files, where libc must not be called.
//
// Failures are negative errno values. Async-signal-safe.
#ifndef ERPROF_SAFE_IO_H
#define ERPROF_SAFE_IO_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#include "common/safe/affix.h"
#include "common/safe/macros.h"

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline uint64_t timeval_to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

// By a system call, so slower than clock_gettime(). 0 on failure.
uint64_t raw_clock_ns(clockid_t clock);

// The soft limit, or UINT64_MAX.
uint64_t raw_limit(int resource);

int raw_stat(const char *path, struct stat *ret);
int raw_fstat(int fd, struct stat *ret);

// Opens /proc/self/task/TID/NAME to read.
int raw_open_thread_file(pid_t tid, const char *name);

// "DIRECTORY/NAME"; false if that is too long.
bool path_join(const char *directory, const char *name, char ret[PATH_MAX]);

// Cuts off the " (deleted)" that the kernel adds to the path of a removed file.
// Returns whether it was there.
bool path_cut_deleted_mark(char *path);

static inline bool path_has_deleted_mark(const char *path)
{
	return ends_with(path, " (deleted)");
}

#endif

// common/base/error.h: failures as values. NULL is success.
//
// A function that fails returns an error and does not print it. Each caller may
// add what it knows with error_wrap(), and the one that deals with the failure
// reports it.
#ifndef ERPROF_ERROR_H
#define ERPROF_ERROR_H

#include "common/safe/macros.h"

struct error;

#define NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

NEW_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);

// An error in what the user typed, for which a program exits with status 2.
NEW_ERROR struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);

// "CONTEXT: No such file or directory".
NEW_ERROR struct error *error_from_errno(int number, const char *format, ...)
	PRINTF_LIKE(2, 3);

// "CONTEXT: MESSAGE". Consumes `err`.
NEW_ERROR struct error *error_wrap(struct error *err, const char *format, ...)
	PRINTF_LIKE(2, 3);

const char *error_message(const struct error *err);
int error_errno(const struct error *err); // 0 unless it came from an errno.
int error_exit_status(const struct error *err); // 1, or 2 for wrong usage.
void error_destroy(struct error *err); // Accepts NULL.

// Prints "PROGRAM: MESSAGE" on standard error, consumes `err`, and returns its
// exit status.
int error_report(const char *program, struct error *err);

#endif

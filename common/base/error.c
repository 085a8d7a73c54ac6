#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

struct error {
	char *message;
	int number;
	int exit_status;
};

static struct error *error_create(char *message, int number, int exit_status)
{
	struct error *err = XNEW(struct error);
	*err = (struct error){ message, number, exit_status };
	return err;
}

// Formats the variable arguments that follow `format` in the calling function.
#define FORMAT_ARGUMENTS(format)                         \
	({                                               \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = xvasprintf(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

struct error *error_new(const char *format, ...)
{
	return error_create(FORMAT_ARGUMENTS(format), 0, 1);
}

struct error *error_usage(const char *format, ...)
{
	return error_create(FORMAT_ARGUMENTS(format), 0, 2);
}

struct error *error_from_errno(int number, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	return error_create(xasprintf("%s: %s", context, strerror(number)),
			    number, 1);
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = err->message;
	err->message = xasprintf("%s: %s", context, cause);
	return err;
}

const char *error_message(const struct error *err)
{
	return err->message;
}

int error_errno(const struct error *err)
{
	return err->number;
}

int error_exit_status(const struct error *err)
{
	return err->exit_status;
}

void error_destroy(struct error *err)
{
	if (err)
		free(err->message);
	free(err);
}

int error_report(const char *program, struct error *err)
{
	AUTO_FREE char *shown = text_printable_lines(err->message);
	fprintf(stderr, "%s: %s\n", program, shown);
	int status = err->exit_status;
	error_destroy(err);
	return status;
}

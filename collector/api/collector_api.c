// The functions of collectorAPI.h. They are built into liberprof, and into the
// preload library too. There they take the place of the same functions in
// gprofng's library, so a program that was linked with that one can control us.
#include "collector/api/collectorAPI.h"

#include <stddef.h>

#include "collector/api/collector_request.h"

enum {
	MAX_FORTRAN_LABEL = 255
};

static void request(enum collector_request what, const char *label)
{
	if (erprof_collector_request)
		erprof_collector_request(what, label);
}

void collector_pause(void)
{
	request(REQUEST_PAUSE, NULL);
}

void collector_resume(void)
{
	request(REQUEST_RESUME, NULL);
}

void collector_sample(const char *label)
{
	request(REQUEST_SAMPLE, label);
}

void collector_terminate_expt(void)
{
	request(REQUEST_TERMINATE, NULL);
}

// The names that Fortran compilers call.
#pragma GCC visibility push(default)
void collector_pause_(void) __attribute__((alias("collector_pause")));
void collector_resume_(void) __attribute__((alias("collector_resume")));
void collector_terminate_expt_(void)
	__attribute__((alias("collector_terminate_expt")));
void collector_sample_(const char *label, size_t length);
#pragma GCC visibility pop

// A Fortran string is padded with blanks, and has no NUL.
void collector_sample_(const char *label, size_t length)
{
	char copy[MAX_FORTRAN_LABEL + 1] = "";
	while (length && label[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length && i < MAX_FORTRAN_LABEL; i++)
		copy[i] = label[i];
	request(REQUEST_SAMPLE, copy);
}

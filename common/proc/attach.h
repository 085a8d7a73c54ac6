// common/proc/attach.h: opening inherited perf events on every thread of a
// running process.
#ifndef ERPROF_ATTACH_H
#define ERPROF_ATTACH_H

#include "common/base/error.h"
#include "common/proc/process.h"

struct attach_steps {
	struct error *(*open)(void *context, const struct id_list *threads);
	void (*close)(void *context); // Undoes open().
	void *context;
};

// A thread that starts while the events are being opened may or may not inherit
// them, and opening a second set could count it twice. So if there is a new
// thread afterwards, this closes everything and tries again. If threads keep
// starting, it leaves the last set open and sets `*may_miss_threads_ret`. The
// caller must then tell the user.
struct error *attach_to_threads(pid_t pid, const struct attach_steps *steps,
				bool *may_miss_threads_ret);

#endif

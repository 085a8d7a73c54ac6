// Wraps the functions that end or fork a process without running our destructor
// or fork handler, and the one that unloads code.
#include "collector/preload/code_map.h"
#include "collector/preload/process.h"
#include "collector/preload/support/next.h"

EXPORT_SINCE(_Fork, "2.34");

EXPORT void _exit(int status)
{
	process_record_end();
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

// Unlike fork(), _Fork() runs no pthread_atfork() handlers, so call ours here.
EXPORT pid_t _Fork(void)
{
	pid_t pid = NEXT(_Fork)();
	if (pid == 0)
		process_after_fork();
	return pid;
}

EXPORT int dlclose(void *handle)
{
	int result = NEXT(dlclose)(handle);
	code_map_invalidate_all();
	return result;
}

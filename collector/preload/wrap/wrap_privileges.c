// Wraps the functions by which a daemon gives up its root directory or its
// user. After either it cannot reach the experiment's directory, so the
// connection on which it hands its binaries to `collect` must be opened before.
#include "collector/preload/process.h"
#include "collector/preload/support/courier.h"
#include "collector/preload/support/next.h"
#include "collector/preload/thread.h"

static void connect_early(void)
{
	if (!process_is_ours())
		return;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	courier_connect_early();
}

// Some programs, such as make, set the user that they already are.
static void before_becoming(uid_t user)
{
	if (process_is_active() && user != (uid_t)-1 &&
	    user != (uid_t)raw_syscall(SYS_getuid))
		connect_early();
}

EXPORT int chroot(const char *path)
{
	connect_early();
	return NEXT(chroot)(path);
}

EXPORT int setuid(uid_t user)
{
	before_becoming(user);
	return NEXT(setuid)(user);
}

EXPORT int seteuid(uid_t user)
{
	before_becoming(user);
	return NEXT(seteuid)(user);
}

EXPORT int setreuid(uid_t real, uid_t effective)
{
	before_becoming(effective);
	return NEXT(setreuid)(real, effective);
}

EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	before_becoming(effective);
	return NEXT(setresuid)(real, effective, saved);
}

#include "collector/preload/support/next.h"

#include "common/arch/host.h"
#include "common/safe/affix.h"
#include "common/safe/macros.h"
#include "common/safe/safe_io.h"

#define NEXT_NAME(name) #name,
static const char *const names[] = { WRAPPED_FUNCTIONS(NEXT_NAME) };
static void *functions[NEXT_COUNT];

// The glibc that introduced each function that 2.28 lacks.
static const char first_versions[NEXT_COUNT][sizeof("2.34")] = {
	[NEXT__Fork] = "2.34",	     [NEXT_close_range] = "2.34",
	[NEXT_closefrom] = "2.34",   [NEXT_execveat] = "2.34",
	[NEXT_pidfd_spawn] = "2.39", [NEXT_pidfd_spawnp] = "2.39",
};

long (*next_syscall)(long, long, long, long, long, long, long);
int (*next_prctl)(long, long, long, long, long);

static __typeof__(&clock_gettime) real_clock_gettime;
static __typeof__(&sigaction) real_sigaction;

// The old version of posix_spawn() hands a file that cannot be executed to the
// shell, and the new one fails. Which of them dlsym() finds depends on the
// glibc. Another library's wrapper stands in for both.
static void *look_up_spawn(const char *name, UNUSED bool wants_old)
{
	void *found = dlsym(RTLD_NEXT, name);
#ifdef HOST_NEW_SPAWN_GLIBC
	void *older = dlvsym(RTLD_NEXT, name, HOST_FIRST_GLIBC);
	void *newer = dlvsym(RTLD_NEXT, name, HOST_NEW_SPAWN_GLIBC);
	if (found == older || found == newer)
		return wants_old ? older : newer;
#endif
	return found;
}

static void *look_up(enum next_function function)
{
	if (function == NEXT_posix_spawn || function == NEXT_old_posix_spawn)
		return look_up_spawn("posix_spawn",
				     function == NEXT_old_posix_spawn);
	if (function == NEXT_posix_spawnp || function == NEXT_old_posix_spawnp)
		return look_up_spawn("posix_spawnp",
				     function == NEXT_old_posix_spawnp);
	return dlsym(RTLD_NEXT, names[function]);
}

// Looks the function up on first use, because a wrapper may be called before
// our constructor has run.
void *next_find(enum next_function function)
{
	void *found = __atomic_load_n(&functions[function], __ATOMIC_RELAXED);
	if (!found) {
		found = look_up(function);
		__atomic_store_n(&functions[function], found, __ATOMIC_RELAXED);
	}
	if (found)
		return found;
	return function == NEXT_pidfd_spawn || function == NEXT_pidfd_spawnp
		       ? (void *)absent_returns_error
		       : (void *)absent_sets_errno;
}

void next_init(void)
{
	for (int function = 0; function < NEXT_COUNT; function++) {
		const char *first = first_versions[function];
		if (!*first || libc_is_at_least(first))
			next_find(function);
	}
	// Asking for glibc's symbol version skips the wrappers of sanitizers
	// and time-faking libraries, which seldom have that version.
	real_clock_gettime = dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17");
	real_sigaction = dlvsym(RTLD_NEXT, "sigaction", HOST_FIRST_GLIBC);
	next_syscall = dlsym(RTLD_NEXT, "syscall");
	next_prctl = dlsym(RTLD_NEXT, "prctl");
}

bool next_is_absent(const char *name)
{
	for (int function = 0; function < NEXT_COUNT; function++) {
		if (!functions[function] && strcmp(names[function], name) == 0)
			return true;
	}
	return starts_with(name, "collector_") || starts_with(name, "erprof_");
}

bool next_is_newer(const char *name)
{
	for (int function = 0; function < NEXT_COUNT; function++) {
		if (*first_versions[function] &&
		    strcmp(names[function], name) == 0)
			return true;
	}
	return false;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;
	real_clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

uint64_t coarse_monotonic_ns(void)
{
	struct timespec now;
	real_clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return timespec_to_ns(now);
}

int libc_sigaction(int number, const struct sigaction *action,
		   struct sigaction *old)
{
	return real_sigaction(number, action, old);
}

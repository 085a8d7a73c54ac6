// Prints what its C library offers, as a portable program finds that out, and
// then does a little of everything that can be profiled.
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <unistd.h>

// clang-format off
#define NEWER_FUNCTIONS(X) \
	X(_Fork) X(close_range) X(closefrom) X(execveat) X(pidfd_spawn) \
	X(pidfd_spawnp) X(pthread_clockjoin_np) X(pthread_cond_clockwait) \
	X(pthread_mutex_clocklock) X(pthread_rwlock_clockrdlock) \
	X(pthread_rwlock_clockwrlock) X(sem_clockwait) X(__isoc23_fscanf) \
	X(__isoc23_scanf) X(__isoc23_vfscanf)
// clang-format on

#define DECLARE(name) \
	extern void weak_##name(void) __asm__(#name) __attribute__((weak));
NEWER_FUNCTIONS(DECLARE)

#define ASK(name)                                                  \
	printf(#name ": weak %d, dlsym %d\n", weak_##name != NULL, \
	       dlsym(RTLD_DEFAULT, #name) != NULL);

// The oldest version of posix_spawn() would hand this file to the shell.
static int spawn_plain_text(void)
{
	int fd = open("text", O_WRONLY | O_CREAT, 0755);
	CHECK(write(fd, "true\n", 5) == 5 && close(fd) == 0);
	pid_t pid;
	return posix_spawn(&pid, "./text", NULL, NULL,
			   (char *[]){ "text", NULL }, environ);
}

FRAME static void work(double ms)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	CHECK(pthread_mutex_lock(&mutex) == 0);
	KEEP(malloc(4321));
	CHECK(write(open("/dev/null", O_WRONLY), "twelve bytes", 12) == 12);
	BURN(ms);
}

int main(int argc, char **argv)
{
	printf("dlerror: %s\n", dlerror() ?: "none");
	NEWER_FUNCTIONS(ASK)
	printf("spawn: %d\n", spawn_plain_text());
	work(argc > 1 ? atof(argv[1]) : 0);
	return 0;
}

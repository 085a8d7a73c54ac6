// Asks dlvsym() for newer functions, before any constructor and again in
// main(). One that only the first look-up finds must fail with ENOSYS.
#include "burn.h"

#include <dlfcn.h>
#include <errno.h>

static struct {
	const char *name, *version;
	long (*early)(const void *, const void *, const void *, const void *,
		      const void *, const void *);
} functions[] = {
	{ "pidfd_spawn", "GLIBC_2.39" },
	{ "pidfd_spawnp", "GLIBC_2.39" },
	{ "__isoc23_scanf", "GLIBC_2.38" },
	{ "__isoc23_wscanf", "GLIBC_2.38" },
	{ "_Fork", "GLIBC_2.34" },
	{ "close_range", "GLIBC_2.34" },
	{ "sem_clockwait", "GLIBC_2.30" },
	{ "pthread_clockjoin_np", "GLIBC_2.31" },
};

enum {
	COUNT = sizeof(functions) / sizeof(*functions)
};

static void *find(int i)
{
	return dlvsym(RTLD_DEFAULT, functions[i].name, functions[i].version);
}

static void ask_early(void)
{
	for (int i = 0; i < COUNT; i++)
		functions[i].early = find(i);
}

__attribute__((section(".preinit_array"),
	       used)) static void (*first)(void) = ask_early;

int main(void)
{
	static long zeros[8];
	for (int i = 0; i < COUNT; i++) {
		const char *name = functions[i].name;
		printf("%s: %d\n", name, find(i) != NULL);
		if (find(i) || !functions[i].early)
			continue;
		errno = 0;
		int result = (int)functions[i].early(zeros, zeros, NULL, NULL,
						     zeros, zeros);
		// Of these, only pidfd_* and pthread_* return the error.
		CHECK(name[0] == 'p' ? result == ENOSYS
				     : result == -1 && errno == ENOSYS);
		fprintf(stderr, "%s: ENOSYS\n", name);
	}
	return 0;
}

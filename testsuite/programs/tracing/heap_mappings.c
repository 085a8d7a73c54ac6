// Maps memory for itself. Sizes are in units that are whole pages everywhere.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define UNIT 65536UL
#define WRITABLE (PROT_READ | PROT_WRITE)

static inline __attribute__((always_inline)) char *map(void *at, size_t units,
						       int protection)
{
	char *start =
		mmap(at, units * UNIT, protection,
		     MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
	if (start == MAP_FAILED)
		abort();
	return start;
}

FRAME static void trims(void)
{
	char *start = map(NULL, 10, WRITABLE);
	munmap(start, UNIT);
	munmap(start + 4 * UNIT, 2 * UNIT);
	munmap(start + 1, UNIT); // It fails.
	NO_TAIL_CALL();
}

FRAME static void unmaps_in_parts(void)
{
	char *start = map(NULL, 3, WRITABLE);
	munmap(start + UNIT, UNIT);
	munmap(start, 3 * UNIT);
	NO_TAIL_CALL();
}

FRAME static void reserves(void)
{
	char *start = map(NULL, 100000, PROT_NONE);
	mprotect(start, 3 * UNIT, WRITABLE);
	mprotect(start, 3 * UNIT, PROT_READ);
	mprotect(start, 5 * UNIT, WRITABLE);
	mprotect(start, UNIT, PROT_NONE);
	NO_TAIL_CALL();
}

FRAME static void maps_over(void)
{
	char *start = map(NULL, 4, WRITABLE);
	map(start, 1, WRITABLE);
	map(start + UNIT, 1, PROT_NONE);
	if (mmap(start + 2 * UNIT, UNIT, WRITABLE, MAP_PRIVATE | MAP_FIXED,
		 open("/proc/self/exe", O_RDONLY), 0) == MAP_FAILED)
		abort();
}

FRAME static void remaps(void)
{
	char *start = mremap(map(NULL, 2, WRITABLE), 2 * UNIT, 20 * UNIT,
			     MREMAP_MAYMOVE);
	if (mremap(start, UNIT, 2 * UNIT, 0) != MAP_FAILED)
		abort();
}

FRAME static void *races(void *unused)
{
	for (int i = 0; i < 1000; i++)
		munmap(map(NULL, 1, WRITABLE), UNIT);
	return unused;
}

FRAME static void in_child(void)
{
	map(NULL, 1, WRITABLE);
	_exit(0);
}

static void race_and_fork(void)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, races, NULL);
	for (int i = 0; i < 5; i++) {
		if (fork() == 0)
			in_child();
		wait(NULL);
	}
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

enum {
	ARENA_UNITS = 300
};

// The kernel puts nothing else so low.
static char *const arena = (char *)(1UL << 36);

FRAME static void at_random(void)
{
	map(arena, ARENA_UNITS, PROT_NONE);
	for (int i = 0; i < 3000; i++) {
		size_t units = 1 + rand() % 12;
		char *at = arena + rand() % (ARENA_UNITS - units) * UNIT;
		char *to = arena + rand() % (ARENA_UNITS - units) * UNIT;
		int protection = rand() % 3 ? WRITABLE : PROT_NONE;
		int choice = rand() % 4;
		// msync() fails if there is a hole.
		int is_whole = msync(at, units * UNIT, MS_ASYNC) == 0;
		if (choice == 0)
			munmap(at, units * UNIT);
		else if (choice == 1 || !is_whole)
			map(at, units, protection);
		else if (choice == 2)
			mprotect(at, units * UNIT, protection);
		else
			mremap(at, UNIT, units * UNIT,
			       MREMAP_MAYMOVE | MREMAP_FIXED, to);
	}
}

// Prints how much of the arena is writable, as the kernel has it.
static void print_writable(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, end, total = 0;
	char mode[5];
	while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, mode) == 3) {
		if (start - (unsigned long)arena < ARENA_UNITS * UNIT &&
		    mode[1] == 'w')
			total += end - start;
	}
	printf("%lu\n", total);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		size_t size = 100 << 20;
		memset(strcmp(argv[1], "sbrk")
			       ? map(NULL, size / UNIT, WRITABLE)
			       : sbrk(size),
		       1, size);
		return 0;
	}
	trims();
	unmaps_in_parts();
	reserves();
	maps_over();
	remaps();
	race_and_fork();
	at_random();
	print_writable();
	return 0;
}

// Preloaded into analyze or collect, so that tests need not race them.
//
// - While a file "hold-samples", "hold-symbols" or "hold-packing" exists, that
//   stage waits.
// - A command that ends in "#N" gets SIGINT at its Nth allocation.
// - MEDDLER_CPUS is the number of CPUs that analyze is told it has.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static atomic_long countdown;

static void count_allocation(void)
{
	if (--countdown == 0)
		raise(SIGINT);
}

void *malloc(size_t size)
{
	count_allocation();
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	count_allocation();
	return __libc_calloc(count, size);
}

char *readline(const char *prompt)
{
	countdown = 0;
	return NEXT(readline)(prompt);
}

static long next_countdown;

int add_history(const char *line)
{
	const char *mark = strrchr(line, '#');
	next_countdown = mark ? atol(mark + 1) : 0;
	return 0;
}

// analyze saves its history just before it runs a command, so this wrapper
// marks the start of one.
int write_history(const char *path)
{
	(void)path;
	countdown = next_countdown;
	return 0;
}

static void wait_while(const char *path)
{
	while (access(path, F_OK) == 0)
		usleep(5000);
}

void *dwarf_getcfi_elf(void *elf)
{
	wait_while("hold-samples");
	return NEXT(dwarf_getcfi_elf)(elf);
}

void *dwarf_begin_elf(void *elf, int command, void *group)
{
	wait_while("hold-symbols");
	return NEXT(dwarf_begin_elf)(elf, command, group);
}

void *ZSTD_createCCtx(void)
{
	wait_while("hold-packing");
	return NEXT(ZSTD_createCCtx)();
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpus)
{
	const char *count = getenv("MEDDLER_CPUS");
	if (!count)
		return NEXT(sched_getaffinity)(pid, size, cpus);
	CPU_ZERO_S(size, cpus);
	for (int cpu = 0; cpu < atoi(count); cpu++)
		CPU_SET_S(cpu, size, cpus);
	return 0;
}

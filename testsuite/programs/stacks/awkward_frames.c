// Spends an equal time under each kind of frame that is hard to unwind. With an
// argument, also under those that libdwfl cannot unwind.
#include "burn.h"
#include "host.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifndef MS
#define MS 60
#endif

enum {
	STACK_SIZE = 1 << 18
};

FRAME void leaf(void)
{
	BURN(MS);
}

FRAME void handler(int number)
{
	(void)number;
	leaf();
	NO_TAIL_CALL();
}

FRAME void in_signal(void)
{
	static char stack[STACK_SIZE];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) },
		    NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = handler,
				       .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

// The stack is realigned here, so GCC describes the frame with DWARF
// expressions.
FRAME void realigned(int size)
{
	char fixed[64] __attribute__((aligned(64))), variable[size];
	KEEP(fixed);
	KEEP(variable);
	leaf();
	NO_TAIL_CALL();
}

FRAME void through_plt(void)
{
	volatile int number = 1;
	FOR_CPU_MS(MS)
	for (int i = 0; i < 200000; i++)
		number = pthread_getconcurrency() + number;
}

FRAME void in_vdso(void)
{
	FOR_CPU_MS(MS)
	for (int i = 0; i < 20000; i++)
		clock_ns(CLOCK_MONOTONIC);
}

FRAME void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	else
		leaf();
	NO_TAIL_CALL();
}

FRAME void *in_thread(void *argument)
{
	recursive(300);
	return argument;
}

// without_cfi() calls its argument, and has neither CFI nor a frame pointer.
// The code from jit_start to jit_end is copied into anonymous memory, to
// imitate the output of a JIT compiler.
void without_cfi(void (*function)(void));
__attribute__((visibility("hidden"))) extern const char jit_start[], jit_end[];
__asm__(".text\n"
	".type without_cfi, @function\n"
	"without_cfi: " WITHOUT_CFI_CODE ".size without_cfi, . - without_cfi\n"
	"jit_start: " JIT_CODE "jit_end:");

static void nothing(void)
{
}

FRAME void in_jit(void)
{
	size_t size = jit_end - jit_start;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, jit_start, size);
	CHECK(mprotect(code, size, PROT_READ | PROT_EXEC) == 0);
	__builtin___clear_cache(code, code + size);

	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	CHECK(map);
	fprintf(map, "%lx %zx compiled script.js:1\n", (unsigned long)code,
		size);
	fclose(map);
	puts(path);
	void (*compiled)(void (*)(void), long) =
		(void (*)(void (*)(void), long))code;
	// The JIT code first appears as a caller, before any sample has landed
	// in it.
	compiled(leaf, 1);
	FOR_CPU_MS(MS)
	compiled(nothing, 700000);
	NO_TAIL_CALL();
}

FRAME void coroutine(void)
{
	leaf();
	NO_TAIL_CALL();
}

static void run_coroutine(void)
{
	static char stack[STACK_SIZE];
	ucontext_t caller, callee;
	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	callee.uc_link = &caller;
	makecontext(&callee, coroutine, 0);
	swapcontext(&caller, &callee);
}

int main(int argc, char **argv)
{
	(void)argv;
	in_signal();
	realigned(argc * 100);
	through_plt();
	in_vdso();
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (argc > 1) {
		without_cfi(leaf);
		in_jit();
		run_coroutine();
	}
}

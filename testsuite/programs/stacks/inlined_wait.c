// Stands for a libc.a that has DWARF: a public function with a reserved alias
// waits in a system call that was inlined into it. This is for x86-64.
#include "burn.h"

#include <sys/syscall.h>
#include <time.h>

static inline __attribute__((always_inline)) void enter_kernel(void)
{
	struct timespec length = { .tv_nsec = 300000000 };
	long result;
	// NOLINTNEXTLINE(bugprone-infinite-loop): the assembly sets `result`.
	do
		__asm__ volatile("syscall"
				 : "=a"(result)
				 : "0"((long)SYS_nanosleep), "D"(&length),
				   "S"(&length)
				 : "rcx", "r11", "memory");
	while (result);
}

void doze(void);
void reserved_name(void) __asm__("__doze") __attribute__((alias("doze")));

FRAME void doze(void)
{
	enter_kernel();
}

int main(void)
{
	doze();
	return 0;
}

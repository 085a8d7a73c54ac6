// Functions with identical code, and one function with two names.
#include "burn.h"

#ifndef LINKAGE
#define LINKAGE static
#endif

#ifdef THUNKS
#define KEPT // GCC makes no thunk of a function that may not be inlined.
#else
#define KEPT __attribute__((noinline))
#endif

LINKAGE KEPT void idle(int ms)
{
	BURN(ms);
	BURN(ms);
}

LINKAGE KEPT void busy(int ms)
{
	BURN(ms);
	BURN(ms);
}

FRAME void single(void)
{
	BURN(1);
}

void other_name(void) __attribute__((weak, alias("single")));
void __single(void) __attribute__((alias("single")));

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		idle(argc);
	busy(30 * argc);
	single();
	return 0;
}

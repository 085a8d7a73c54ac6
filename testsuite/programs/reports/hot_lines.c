// Spends known times on known lines. Tests find the lines by their comments.
#include "burn.h"

static inline __attribute__((always_inline)) void helper(void)
{
	BURN(100); // In the helper.
}

FRAME void busy(void)
{
	BURN(300); // The hottest.
	helper(); // The call site.
}

FRAME unsigned long divide(unsigned long value, unsigned long divisor)
{
	for (int i = 0; i < 100000; i++) {
		value = value / divisor; // The division.
		value = ~value;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

int main(int argc, char **argv)
{
	busy();
	if (argc > 5)
		puts(argv[5]); // Never run.
	FOR_CPU_MS(150)
	divide(-1UL, argc + 2);
}

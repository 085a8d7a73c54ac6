// One leaf is reached through two callers; the caller that makes fewer calls
// costs more.
//
// expect: main;few_long_calls;leaf 0.75
// expect: main;many_short_calls;leaf 0.25
// forbid: few_long_calls;many_short_calls
// forbid: many_short_calls;few_long_calls
#include "burn.h"

FRAME static void leaf(int ms)
{
	BURN(ms);
}

FRAME static void few_long_calls(void)
{
	leaf(150);
	NO_TAIL_CALL();
}

FRAME static void many_short_calls(void)
{
	for (int i = 0; i < 50; i++)
		leaf(1);
	NO_TAIL_CALL();
}

int main(void)
{
	for (int round = 0; round < 5; round++) {
		few_long_calls();
		many_short_calls();
	}
	puts("done");
	return 0;
}

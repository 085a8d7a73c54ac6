// A statically linked program: there is no dynamic loader, so LD_PRELOAD does
// nothing.
//
// build: -static
// expect: main;prepare;leaf 0.35
// expect: main;solve;leaf 0.65
#include "burn.h"

FRAME static void leaf(int ms)
{
	BURN(ms);
}
FRAME static void prepare(void)
{
	leaf(350);
	NO_TAIL_CALL();
}
FRAME static void solve(void)
{
	leaf(650);
	NO_TAIL_CALL();
}

int main(void)
{
	prepare();
	solve();
	puts("done");
	return 0;
}

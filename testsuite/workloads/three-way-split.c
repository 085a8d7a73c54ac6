// Three functions called from main share the time 5:3:2.
//
// expect: main;large 0.50
// expect: main;medium 0.30
// expect: main;small 0.20
// forbid: large;medium
// forbid: medium;small
#include "burn.h"

FRAME static void large(void)
{
	BURN(500);
}
FRAME static void medium(void)
{
	BURN(300);
}
FRAME static void small(void)
{
	BURN(200);
}

int main(void)
{
	large();
	medium();
	small();
	puts("done");
	return 0;
}

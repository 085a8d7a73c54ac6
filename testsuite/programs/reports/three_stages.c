// Three functions that take 150 ms each, one after the other.
#include "burn.h"

#define SOLVE_MS 150

FRAME static void parse(void)
{
	BURN(150);
}

FRAME static void solve(void)
{
	BURN(SOLVE_MS);
}

FRAME static void print(void)
{
	BURN(150);
}

FRAME static void compute(void)
{
	solve();
	NO_TAIL_CALL();
}

int main(void)
{
	parse();
	compute();
	print();
	return 0;
}

// Three functions that take 300 ms each, one after the other.
#include "burn.h"

FRAME static void parse(void)
{
	BURN(300);
}

FRAME static void solve(void)
{
	BURN(301);
}

FRAME static void print(void)
{
	BURN(300);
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

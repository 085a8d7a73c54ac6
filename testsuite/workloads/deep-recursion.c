// The work is done 2,000 calls deep, and only the outermost frames say whose
// work it is.
//
// expect: main;parse;descend;descend;bottom 0.60
// expect: main;print;descend;descend;bottom 0.40
// forbid: parse;print
#include "burn.h"

FRAME static void bottom(int ms)
{
	BURN(ms);
}

FRAME static int descend(int depth, int ms)
{
	char locals[40];
	KEEP(locals);
	if (depth == 0) {
		bottom(ms);
		return 0;
	}
	int below = descend(depth - 1, ms);
	NO_TAIL_CALL();
	return below + 1;
}

FRAME static void parse(void)
{
	printf("parsed %d levels\n", descend(2000, 600));
	NO_TAIL_CALL();
}
FRAME static void print(void)
{
	printf("printed %d levels\n", descend(2000, 400));
	NO_TAIL_CALL();
}

int main(void)
{
	parse();
	print();
	return 0;
}

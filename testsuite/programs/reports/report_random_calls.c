// random_calls SEED DEPTH MS: eight functions call each other at random, so
// that stacks of up to DEPTH frames are full of direct and mutual recursion.
#include "burn.h"

typedef void step_fn(int depth);
static step_fn *steps[8];

#define STEP(name)                                    \
	FRAME void name(int depth)                    \
	{                                             \
		SPIN(depth ? 200 : 20000);            \
		if (depth)                            \
			steps[rand() % 8](depth - 1); \
		NO_TAIL_CALL();                       \
	}

STEP(f0)
STEP(f1)
STEP(f2)
STEP(f3)
STEP(f4)
STEP(f5)
STEP(f6)
STEP(f7)

static step_fn *steps[8] = { f0, f1, f2, f3, f4, f5, f6, f7 };

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	srand(atoi(argv[1]));
	int depth = atoi(argv[2]);
	FOR_CPU_MS(atoi(argv[3]))
	{
		steps[rand() % 8](rand() % depth);
	}
	return 0;
}

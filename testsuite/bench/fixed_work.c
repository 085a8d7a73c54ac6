// Three functions with a fixed amount of work, about a second each, in ten
// rounds. The argument is the second one's work in percent.
#include "burn.h"

#define STEPS_PER_PERCENT 800000LL

FRAME static void first(int percent)
{
	SPIN(percent * STEPS_PER_PERCENT);
}

FRAME static void second(int percent)
{
	SPIN(percent * STEPS_PER_PERCENT);
}

FRAME static void third(int percent)
{
	SPIN(percent * STEPS_PER_PERCENT);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (int round = 0; round < 10; round++) {
		first(100);
		second((int)strtol(argv[1], NULL, 10));
		third(100);
	}
	return 0;
}

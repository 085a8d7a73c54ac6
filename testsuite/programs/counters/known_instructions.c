// usage: known_instructions N
// twice() runs 2N instructions and once() runs N, give or take a few.
#include "burn.h"

#include "host.h"

FRAME void twice(long instructions)
{
	RUN_INSTRUCTIONS(2 * instructions);
}

FRAME void once(long instructions)
{
	RUN_INSTRUCTIONS(instructions);
}

FRAME void inner(long instructions)
{
	twice(instructions);
	once(instructions);
	NO_TAIL_CALL();
}

FRAME void outer(long instructions)
{
	inner(instructions);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	outer(atol(argv[1]));
	return 0;
}

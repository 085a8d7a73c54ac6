// An executable linked at a fixed address calls into a position-independent
// library and back.
//
// build: -fno-pie -no-pie -Wl,--no-as-needed ./libvisit.so
// lib: libvisit.so -DLIBRARY
// expect: main;direct 0.30
// expect: main;visit 0.70
// expect: main;visit;visitor 0.45
#include "burn.h"

void visit(void (*callback)(void));

#ifdef LIBRARY
FRAME void visit(void (*callback)(void))
{
	callback();
	BURN(250);
}
#else
FRAME static void direct(void)
{
	BURN(300);
}
FRAME static void visitor(void)
{
	BURN(450);
}

int main(void)
{
	direct();
	visit(visitor);
	puts("done");
	return 0;
}
#endif

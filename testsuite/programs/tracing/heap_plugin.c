// Built twice, with another NAME, to make two libraries of the same layout.
#include <stdlib.h>

#include "burn.h"

static void *volatile seen;

FRAME static void NAME(void)
{
	seen = malloc(123);
}

int run(void);
int run(void)
{
	NAME();
	return 0;
}

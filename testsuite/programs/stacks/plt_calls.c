// Calls a short function of libc through the PLT. It is an IFUNC, so a static
// program has an entry for it too.
#include "burn.h"

#include <string.h>

FRAME void caller(const char *text)
{
	FOR_CPU_MS(100)
	for (int i = 0; i < 20000; i++)
		KEEP(strlen(text));
}

int main(void)
{
	caller("");
	return 0;
}

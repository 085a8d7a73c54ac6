// Frames of 256 KB: a fixed array, alloca, and a variable-length array in a
// realigned frame.
//
// expect: main;fixed_array;leaf 0.40
// expect: main;with_alloca;leaf 0.30
// expect: main;with_vla;fixed_array;leaf 0.10
// expect: main;with_vla;leaf 0.40
#include "burn.h"
#include <alloca.h>
#include <string.h>

enum {
	SIZE = 256 * 1024
};

FRAME static void leaf(int ms)
{
	BURN(ms);
}

FRAME static void fixed_array(int ms)
{
	char buffer[SIZE];
	memset(buffer, 1, sizeof buffer);
	leaf(ms);
	KEEP(buffer);
}

FRAME static void with_alloca(size_t size)
{
	char *buffer = alloca(size);
	memset(buffer, 2, size);
	leaf(300);
	KEEP(buffer);
}

FRAME static void with_vla(size_t size)
{
	_Alignas(64) char aligned[64];
	char buffer[size];
	memset(buffer, 3, size);
	leaf(300);
	fixed_array(100);
	KEEP(buffer);
	KEEP(aligned);
}

int main(void)
{
	fixed_array(300);
	with_alloca(SIZE);
	with_vla(SIZE);
	puts("done");
	return 0;
}

// The time goes to callbacks from qsort, so every stack passes through the C
// library.
//
// expect: main;sort_up;compare_up 0.65
// expect: main;sort_down;compare_down 0.35
// forbid: sort_up;compare_down
// forbid: sort_down;compare_up
#include "burn.h"

enum {
	COUNT = 101
};
static int keys[COUNT];

FRAME static int compare_up(const void *a, const void *b)
{
	SPIN(5000);
	return *(const int *)a - *(const int *)b;
}

FRAME static int compare_down(const void *a, const void *b)
{
	SPIN(5000);
	return *(const int *)b - *(const int *)a;
}

static void shuffle(void)
{
	for (int i = 0; i < COUNT; i++)
		keys[i] = i * 37 % COUNT;
}

FRAME static void sort_up(void)
{
	FOR_CPU_MS(650)
	{
		shuffle();
		qsort(keys, COUNT, sizeof *keys, compare_up);
	}
}

FRAME static void sort_down(void)
{
	FOR_CPU_MS(350)
	{
		shuffle();
		qsort(keys, COUNT, sizeof *keys, compare_down);
	}
}

int main(void)
{
	sort_up();
	printf("first key going up: %d\n", keys[0]);
	sort_down();
	printf("first key going down: %d\n", keys[0]);
	return 0;
}

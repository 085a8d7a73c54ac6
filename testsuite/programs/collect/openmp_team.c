// Three OpenMP threads do equal work.
#include "burn.h"

FRAME static void work(void)
{
	BURN(60);
}

int main(void)
{
#pragma omp parallel num_threads(3)
	work();
	return 0;
}

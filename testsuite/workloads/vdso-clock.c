// Most of the time is spent reading the clock in the vDSO, code that has no
// file on disk.
//
// expect: main;watch_clock;read_clock 0.70
// expect: main;compute 0.30
#include "burn.h"

FRAME static void read_clock(void)
{
	long long last = 0;
	for (int i = 0; i < 20000; i++) {
		long long now = clock_ns(CLOCK_MONOTONIC);
		CHECK(now >= last);
		last = now;
	}
}

FRAME static void watch_clock(void)
{
	FOR_CPU_MS(700)
	read_clock();
}

FRAME static void compute(void)
{
	BURN(300);
}

int main(void)
{
	watch_clock();
	compute();
	puts("the clock never ran backwards");
	return 0;
}

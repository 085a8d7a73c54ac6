// Work locked to a 1 ms and then a 4 ms cycle, so a timer of that period always
// sees one phase.
//
// expect: main;every_1_ms;on_beat 0.125
// expect: main;every_1_ms;off_beat 0.375
// expect: main;every_4_ms;on_beat 0.125
// expect: main;every_4_ms;off_beat 0.375
#include "burn.h"

FRAME static void on_beat(long long deadline)
{
	while (clock_ns(CLOCK_MONOTONIC) < deadline)
		SPIN(2000);
}

FRAME static void off_beat(long long deadline)
{
	while (clock_ns(CLOCK_MONOTONIC) < deadline)
		SPIN(2000);
}

// on_beat() runs in the first quarter of each wall-clock period, and off_beat()
// in the rest. Each also has a budget of CPU time, which keeps the shares exact
// even if the scheduler favours one of them.
static void keep_time(long long period)
{
	long long on_left = 200000000, off_left = 600000000;
	while (on_left > 0 || off_left > 0) {
		long long cpu = CPU_NS(), now = clock_ns(CLOCK_MONOTONIC),
			  start = now - now % period;
		if (on_left > 0 &&
		    (off_left <= 0 || now - start < period / 4)) {
			on_beat(start + (off_left > 0 ? period / 4 : period));
			on_left -= CPU_NS() - cpu;
		} else {
			off_beat(start + period);
			off_left -= CPU_NS() - cpu;
		}
	}
}

FRAME static void every_1_ms(void)
{
	keep_time(1000000);
	NO_TAIL_CALL();
}
FRAME static void every_4_ms(void)
{
	keep_time(4000000);
	NO_TAIL_CALL();
}

int main(void)
{
	every_1_ms();
	every_4_ms();
	puts("done");
	return 0;
}

// usage: sample_cost MILLISECONDS [EMPTY-HANDLER-PERIOD-NS]
// Reads the time-stamp counter in a tight loop, under about 7 KB of stack, and
// prints the nanoseconds lost to interruptions and to other tasks. Given a
// period, it samples itself with an empty handler, and prints the number of
// samples too.
#include "burn.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

// A shorter gap is the loop itself. A longer one is another task's turn on the
// CPU, and is reported apart.
#define MIN_GAP_NS 500
#define MAX_GAP_NS 1000000
#define FRAME_COUNT 28
#define FRAME_WORDS 30

static volatile sig_atomic_t sample_count;
static double ticks_per_ns;
static uint64_t lost_ticks, descheduled_ticks;

static inline uint64_t ticks(void)
{
#ifdef __aarch64__
	uint64_t now;
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(now));
	return now;
#else
	return __builtin_ia32_rdtsc();
#endif
}

static void calibrate(void)
{
	long long start_ns = clock_ns(CLOCK_MONOTONIC), elapsed_ns;
	uint64_t start = ticks();
	while ((elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns) < 500000)
		;
	ticks_per_ns = (double)(ticks() - start) / elapsed_ns;
}

FRAME void watch_gaps(long long duration_ns)
{
	uint64_t min_gap = MIN_GAP_NS * ticks_per_ns;
	uint64_t max_gap = MAX_GAP_NS * ticks_per_ns;
	uint64_t last = ticks(), end = last + duration_ns * ticks_per_ns;
	while (last < end) {
		uint64_t now = ticks();
		if (now - last > max_gap)
			descheduled_ticks += now - last;
		else if (now - last > min_gap)
			lost_ticks += now - last;
		last = now;
	}
}

// Each frame holds a mix of numbers and addresses, as real ones do.
FRAME void descend(int depth, long long duration_ns)
{
	uintptr_t words[FRAME_WORDS];
	for (int i = 0; i < FRAME_WORDS; i++)
		words[i] = i % 4 ? (uintptr_t)i * depth : (uintptr_t)&words[i];
	KEEP(words);
	if (depth > 1)
		descend(depth - 1, duration_ns);
	else
		watch_gaps(duration_ns);
	NO_TAIL_CALL();
}

static void count_sample(int signal_number)
{
	(void)signal_number;
	sample_count++;
}

// The same kind of event, and the same delivery, as the collector's.
static void start_empty_handler(long period_ns)
{
	struct sigaction action = { .sa_handler = count_sample };
	CHECK(sigaction(SIGURG, &action, NULL) == 0);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period_ns,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	CHECK(fd >= 0 && fcntl(fd, F_SETOWN_EX, &owner) == 0);
	CHECK(fcntl(fd, F_SETSIG, SIGURG) == 0);
	CHECK(fcntl(fd, F_SETFL, O_ASYNC) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc >= 2);
	calibrate();
	if (argc > 2)
		start_empty_handler(atol(argv[2]));
	descend(FRAME_COUNT, atol(argv[1]) * 1000000LL);
	printf("%.0f %.0f %d\n", lost_ticks / ticks_per_ns,
	       descheduled_ticks / ticks_per_ns, (int)sample_count);
	return 0;
}

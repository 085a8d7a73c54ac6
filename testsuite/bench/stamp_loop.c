// usage: stamp_loop STACK [SIGNAL PERIOD-NS]
// Reads the time-stamp counter every few dozen nanoseconds, so that every
// interruption shows as a gap. For each number of milliseconds on its input it
// runs that long, and prints its CPU time, and the part of it outside the gaps,
// in nanoseconds. Given a signal, "urg" or "trap", it samples itself with an
// empty handler, and ends by printing the number of samples.
#include "burn.h"
#include "host.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	// A shorter gap between two readings is the loop's own work, and not an
	// interruption.
	MIN_GAP_NS = 700,
	FRAME_WORDS = 30,
	STEADY_FRAMES = 28,
	OUTER_FRAMES = 16,
	CHANGING_FRAMES = 20,
	MEGABYTES = 4 << 20,
	HEAP_SIZE = 64 << 20,
};

static volatile sig_atomic_t sample_count;
static double ticks_per_ns;
static uint64_t min_gap, last_tick, end_tick, useful_ticks;
static uint64_t random_state = 1;
static char *heap, *stack_top;

static void calibrate(void)
{
	clock_ns(CLOCK_MONOTONIC_RAW); // The first call is slow.
	long long start_ns = clock_ns(CLOCK_MONOTONIC_RAW), elapsed_ns;
	uint64_t start = read_timestamp();
	while ((elapsed_ns = clock_ns(CLOCK_MONOTONIC_RAW) - start_ns) < 2e6)
		;
	ticks_per_ns = (double)(read_timestamp() - start) / (double)elapsed_ns;
	min_gap = (uint64_t)(MIN_GAP_NS * ticks_per_ns);
}

// Reads the counter, and adds the time since the last reading unless that was
// an interruption. Returns false once the turn is over.
static inline bool stamp(void)
{
	uint64_t now = read_timestamp();
	if (now - last_tick < min_gap)
		useful_ticks += now - last_tick;
	last_tick = now;
	return now < end_tick;
}

static uint64_t next_random(void)
{
	random_state = random_state * 0x5851f42d4c957f2dULL + 11;
	return random_state >> 24;
}

// Fills a frame like a real one: a third of it with numbers, a third with heap
// pointers, a few words with pointers to the stack and to code, and the rest
// with zeros.
static inline void fill_frame(uintptr_t words[FRAME_WORDS])
{
	for (int i = 0; i < FRAME_WORDS; i += 3) {
		words[i] = next_random() % 1000;
		words[i + 1] = (uintptr_t)heap + next_random() % HEAP_SIZE;
		words[i + 2] = 0;
	}
	words[2] = (uintptr_t)&words[next_random() % FRAME_WORDS];
	words[5] = (uintptr_t)calibrate + next_random() % 64;
	KEEP(words);
}

FRAME static void stay(void)
{
	while (stamp())
		;
}

// Between any two samples, all of these frames have been written anew.
FRAME static void change_frames(int depth)
{
	uintptr_t words[FRAME_WORDS];
	fill_frame(words);
	stamp();
	if (depth > 1)
		change_frames(depth - 1);
	NO_TAIL_CALL();
}

FRAME static void keep_changing(void)
{
	while (stamp())
		change_frames(CHANGING_FRAMES);
}

// Builds a stack that is mostly return addresses, like that of a parser of
// deeply nested input.
FRAME static void recurse(void (*innermost)(void))
{
	if (stack_top - (char *)__builtin_dwarf_cfa() < MEGABYTES) {
		stamp();
		recurse(innermost);
	} else {
		innermost();
	}
	stamp();
}

FRAME static void do_nothing(void)
{
}

FRAME static void keep_recursing(void)
{
	while (stamp())
		recurse(do_nothing);
}

static void (*turn)(void) = stay;

FRAME static void serve_turns(void)
{
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		long long start_ns = CPU_NS();
		useful_ticks = 0;
		last_tick = read_timestamp();
		end_tick = last_tick +
			   (uint64_t)(strtod(line, NULL) * 1e6 * ticks_per_ns);
		turn();
		long long cpu_ns = CPU_NS() - start_ns;
		printf("%lld %.0f\n", cpu_ns,
		       (double)useful_ticks / ticks_per_ns);
		fflush(stdout);
	}
}

FRAME static void under_frames(int depth)
{
	uintptr_t words[FRAME_WORDS];
	fill_frame(words);
	if (depth > 1)
		under_frames(depth - 1);
	else
		serve_turns();
	NO_TAIL_CALL();
}

static void run_under(const char *stack)
{
	if (strcmp(stack, "steady") == 0) {
		under_frames(STEADY_FRAMES);
	} else if (strcmp(stack, "changing") == 0) {
		turn = keep_changing;
		under_frames(OUTER_FRAMES);
	} else if (strcmp(stack, "large-frames") == 0) {
		under_frames(MEGABYTES / (FRAME_WORDS * 8 + 16));
	} else if (strcmp(stack, "recursion") == 0) {
		recurse(serve_turns);
	} else {
		CHECK(strcmp(stack, "up-and-down") == 0);
		turn = keep_recursing;
		serve_turns();
	}
}

static void count_sample(int signal_number)
{
	(void)signal_number;
	sample_count++;
}

// Opens the same kind of perf event as the collector does, with a handler that
// only counts. The signal arrives as the collector's does, or else as SIGTRAP.
static void start_empty_handler(bool by_trap, long period_ns)
{
	struct sigaction action = { .sa_handler = count_sample,
				    .sa_flags = SA_RESTART };
	CHECK(sigaction(by_trap ? SIGTRAP : SIGURG, &action, NULL) == 0);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period_ns,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sigtrap = by_trap,
		.remove_on_exec = by_trap,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	CHECK(fd >= 0);
	if (by_trap)
		return;
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	CHECK(fcntl(fd, F_SETOWN_EX, &owner) == 0);
	CHECK(fcntl(fd, F_SETSIG, SIGURG) == 0);
	CHECK(fcntl(fd, F_SETFL, O_ASYNC) == 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 || argc == 4);
	heap = malloc(HEAP_SIZE);
	stack_top = __builtin_dwarf_cfa();
	calibrate();
	if (argc == 4)
		start_empty_handler(strcmp(argv[2], "trap") == 0,
				    strtol(argv[3], NULL, 10));
	run_under(argv[1]);
	printf("%d\n", (int)sample_count);
	return 0;
}

// Sums a matrix by rows and then by columns, and counts what each costs.
//
//	cc -O2 sum_orders.c $(pkg-config --cflags --libs erprof)
#include <erprof.h>
#include <stdio.h>

#define SIDE 1024
#define RUNS 10

static int matrix[SIDE][SIDE];
static volatile long result;

static void sum_by_rows(void)
{
	long sum = 0;
	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			sum += matrix[row][column];
	result = sum;
}

static void sum_by_columns(void)
{
	long sum = 0;
	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			sum += matrix[row][column];
	result = sum;
}

static void measure(struct erprof_counters *counters, const char *title,
		    void (*work)(void))
{
	erprof_counters_reset(counters);
	for (int run = 0; run < RUNS; run++) {
		erprof_counters_start(counters);
		work();
		erprof_counters_stop(counters);
	}
	printf("%s: %.2f ns an element at best\n", title,
	       1e9 * erprof_counters_seconds(counters, ERPROF_BEST) /
		       (SIDE * SIDE));
	erprof_counters_print(counters, stdout);
}

// The one argument is optional: a list of events, such as "cycles,page-faults".
int main(int argc, char **argv)
{
	struct erprof_counters *counters =
		erprof_counters_open(argc > 1 ? argv[1] : NULL);
	if (!counters) {
		fprintf(stderr, "%s\n", erprof_last_error());
		return 1;
	}
	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			matrix[row][column] = row ^ column;
	measure(counters, "By rows", sum_by_rows);
	measure(counters, "By columns", sum_by_columns);
	erprof_counters_close(counters);
	return 0;
}

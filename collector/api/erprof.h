/*
 * erprof.h: counts what a region of code costs.
 *
 *	struct erprof_counters *c = erprof_counters_open("cycles,insts");
 *	erprof_counters_start(c);
 *	work();
 *	erprof_counters_stop(c);	(repeat these three at will)
 *	erprof_counters_print(c, stdout);
 *	erprof_counters_close(c);
 *
 * Link with `pkg-config --cflags --libs erprof`. A handle counts the thread
 * that opened it, so give each thread its own. Every function accepts the NULL
 * of a failed open.
 */
#ifndef ERPROF_H
#define ERPROF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct erprof_counters;

/*
 * `events` is a list as for `collect -h`; "" only times, and NULL means cycles,
 * instructions, branch-misses, cache-references and cache-misses. An event that
 * this machine cannot count is no failure: see erprof_counters_works(). Returns
 * NULL for a list that makes no sense, or for lack of memory.
 */
struct erprof_counters *erprof_counters_open(const char *events);
void erprof_counters_close(struct erprof_counters *counters);

/* Why this thread's last erprof_counters_open() returned NULL. */
const char *erprof_last_error(void);

/*
 * A run lasts from the latest start to the next stop. Neither allocates, takes
 * a lock or changes errno.
 */
void erprof_counters_start(struct erprof_counters *counters);
void erprof_counters_stop(struct erprof_counters *counters);

/* Forgets the runs so far, such as those that warmed the caches. */
void erprof_counters_reset(struct erprof_counters *counters);
uint64_t erprof_counters_runs(const struct erprof_counters *counters);

/* Events are numbered from 0, in the order of the list. */
size_t erprof_counters_size(const struct erprof_counters *counters);
const char *erprof_counters_name(const struct erprof_counters *counters,
				 size_t event);
int erprof_counters_works(const struct erprof_counters *counters, size_t event);

/* Why the event does not work, or NULL if it does. */
const char *erprof_counters_problem(const struct erprof_counters *counters,
				    size_t event);

enum erprof_statistic {
	ERPROF_LAST,
	ERPROF_TOTAL,
	ERPROF_MEAN,
	ERPROF_BEST, /* Of the run that took the least time. */
	ERPROF_WORST, /* Of the run that took the most. */
	ERPROF_OVERHEAD /* Of an empty run. It is part of every other run. */
};

/* Both return NaN for what was not measured, never 0. */
double erprof_counters_seconds(const struct erprof_counters *counters,
			       enum erprof_statistic statistic);
double erprof_counters_value(const struct erprof_counters *counters,
			     size_t event, enum erprof_statistic statistic);

/*
 * The share of the runs' time in which the event was counted. Below 1 it took
 * turns with others, and its values are scaled estimates.
 */
double erprof_counters_coverage(const struct erprof_counters *counters,
				size_t event);

/* Prints all of the above as a table. Returns 0, or -1 on failure. */
int erprof_counters_print(const struct erprof_counters *counters, FILE *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

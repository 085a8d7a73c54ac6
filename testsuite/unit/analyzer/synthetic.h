// testsuite/unit/analyzer/synthetic.h: experiments with known contents.
//
// A stack is a word of lower-case letters, outermost first, and each letter is
// a function of that name. Times are milliseconds from the start.
#ifndef ERPROF_SYNTHETIC_H
#define ERPROF_SYNTHETIC_H

#include "analyzer/query/call_tree.h"
#include "common/safe/recording/meta.h"
#include "testsuite/unit/unit.h"

#define CLOCK_ONLY "p:4000;F:3;"
#define CYCLES_AND_INSTS                      \
	"h:1:0:0::cycles:-1:1000:m0:0:1:0x0," \
	"1:0:1:insts:instructions:-1:1000:m0:1:0:0x0;F:3;"

// Makes the tests of a suite run in an empty folder each.
void synthetic_add_fixture(TCase *tests);

// What follows goes into this experiment, and into its latest image.
void begin_experiment(const char *path, const char *descriptor);
void begin_image(uint32_t pid, enum image_origin origin, double time_ms);

void add_meta(struct meta_record record, double time_ms);
void add_usage(double time_ms, double cpu_ms);
void add_weighted(double time_ms, uint32_t tid, const char *stack,
		  uint32_t source, uint64_t weight);

// `count` samples of the main thread, one each 4 ms from `time_ms` on.
void add_samples(double time_ms, size_t count, const char *stack);

// What collect would learn from wait4().
void add_waited_time(double cpu_ms);

// Ends the experiment, and reads inputs with blanks between. Returns a query on
// the profile; both last until the next call.
struct query *load_profile(const char *paths);
struct query *load_with(const char *paths, struct profile_options options);

// INDEX_NONE if the tree has no function of that name.
uint32_t site_named(const struct call_tree *tree, const char *name);

// 0 if there is no such function.
uint64_t exclusive_of(struct query *query, const char *metric,
		      const char *function);

bool has_note(const struct query *query, const char *part);

#define assert_ms(query, function, ms)                               \
	ck_assert_uint_eq(exclusive_of(query, "totalcpu", function), \
			  (ms)*NS_PER_MS)

#endif

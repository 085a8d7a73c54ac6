// collector/cli/options.h: the command line of `collect`.
#ifndef ERPROF_OPTIONS_H
#define ERPROF_OPTIONS_H

#include <stdio.h>
#include <sys/types.h>

#include "collector/run/count.h"
#include "collector/store/archive.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/descriptor/descriptor.h"
#include "hwctables/study/study.h"

enum {
	DEFAULT_CLOCK_PERIOD_US = 4000,
	DEFAULT_HEAP_SAMPLE_BYTES = 64 << 10,
};

enum action {
	ACTION_SAMPLE,
	ACTION_PRINT_ENVIRONMENT,
	ACTION_LIST_COUNTERS,
	ACTION_LIST_STUDIES,
	ACTION_HELP,
	ACTION_VERSION,
};

enum engine_choice {
	ENGINE_AUTO,
	ENGINE_PRELOAD,
	ENGINE_RING
};

DEFINE_VECTOR(word_list, const char *);

// Strings are borrowed from the command line.
struct options {
	enum action action;
	char **command; // Ends with NULL; may be empty.
	pid_t attach_pid;
	enum engine_choice engine;
	struct descriptor descriptor; // All but the counters.
	struct word_list counters; // The argument of each -h.
	bool is_counting; // --count.
	struct count_options count;
	struct word_list study_names, formulas;
	struct study_list studies; // The studies that those two lists name.
	bool strict, verbose;
	const char *follow_pattern;

	const char *experiment_name; // NULL for the next free one.
	bool replace;
	const char *parent_directory, *group_name;
	enum archive_mode archive;
	struct word_list comments;
};

// `words` is argv without the program's own name.
struct error *options_parse(char **words, struct options *ret);
void options_deinit(struct options *options);

// The parts of the options that the launcher and the store need. The results
// borrow from the arguments. `program_path` is NULL if no program is started.
struct launch_request options_target(const struct options *options,
				     const char *program_path);
struct destination_request options_destination(const struct options *options);

void options_print_help(FILE *out);

#endif

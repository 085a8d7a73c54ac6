#include "collector/cli/option_table.h"

#include <limits.h>
#include <regex.h>

#include "collector/cli/option_values.h"
#include "common/base/text.h"
#include "common/safe/pattern.h"

static struct error *set_clock(struct options *options, const char *value)
{
	return parse_clock_period(value, &options->descriptor.clock_period_us);
}

static struct error *add_counters(struct options *options, const char *value)
{
	vector_push(&options->counters, value);
	return NULL;
}

static struct error *set_strict(struct options *options, UNUSED const char *_)
{
	options->strict = true;
	return NULL;
}

static struct error *set_verbose(struct options *options, UNUSED const char *_)
{
	options->verbose = true;
	return NULL;
}

static struct error *set_wall(struct options *options, UNUSED const char *_)
{
	options->descriptor.wall = true;
	return NULL;
}

static struct error *set_unfiltered(struct options *options,
				    UNUSED const char *_)
{
	options->descriptor.unfiltered = true;
	return NULL;
}

static struct error *check_suffix(const char *name, const char *suffix)
{
	size_t length = strlen(name), suffix_length = strlen(suffix);
	while (length && name[length - 1] == '/')
		length--;
	if (length <= suffix_length ||
	    strncmp(name + length - suffix_length, suffix, suffix_length) != 0)
		return error_usage("the name must end in %s", suffix);
	return NULL;
}

static struct error *set_name(struct options *options, const char *value)
{
	options->experiment_name = value;
	options->replace = false;
	return check_suffix(value, ".er");
}

static struct error *set_replaced_name(struct options *options,
				       const char *value)
{
	struct error *err = set_name(options, value);
	options->replace = true;
	return err;
}

static struct error *set_directory(struct options *options, const char *value)
{
	options->parent_directory = value;
	return *value ? NULL : error_usage("expected a directory");
}

static struct error *set_group(struct options *options, const char *value)
{
	options->group_name = value;
	return check_suffix(value, ".erg");
}

static struct error *add_study(struct options *options, const char *value)
{
	if (strcmp(value, "list") == 0)
		options->action = ACTION_LIST_STUDIES;
	else
		vector_push(&options->study_names, value);
	return NULL;
}

static struct error *add_formula(struct options *options, const char *value)
{
	vector_push(&options->formulas, value);
	return NULL;
}

static struct error *add_comment(struct options *options, const char *value)
{
	vector_push(&options->comments, value);
	return NULL;
}

static struct error *set_archive(struct options *options, const char *value)
{
	static const struct choice modes[] = {
		{ "on", ARCHIVE_OWN },
		{ "off", ARCHIVE_NOTHING },
		{ "ldobjects", ARCHIVE_ALL },
		{ "usedldobjects", ARCHIVE_ALL },
		{ "src", ARCHIVE_SOURCES },
		{ "usedsrc", ARCHIVE_SOURCES },
		{ 0 },
	};
	int mode = 0;
	struct error *err = parse_choice(value, modes, &mode);
	options->archive = mode;
	snprintf(options->descriptor.archive,
		 sizeof(options->descriptor.archive), "%s", value);
	return err;
}

static struct error *set_size_limit(struct options *options, const char *value)
{
	uint64_t *limit_mb = &options->descriptor.size_limit_mb;
	*limit_mb = 0;
	if (strcmp(value, "unlimited") == 0 || strcmp(value, "none") == 0)
		return NULL;
	return parse_integer(value, 1, INT_MAX, "megabytes, or unlimited",
			     limit_mb);
}

static struct error *set_follow(struct options *options, const char *value)
{
	options->follow_pattern = NULL;
	if (*value != '=') {
		static const struct choice modes[] = { { "on", FOLLOW_ON },
						       { "all", FOLLOW_ON },
						       { "off", FOLLOW_OFF },
						       { "=REGEX", 0 },
						       { 0 } };
		int mode = 0;
		struct error *err = parse_choice(value, modes, &mode);
		options->descriptor.follow = mode;
		return err;
	}
	regex_t regex;
	struct pattern_fault fault;
	if (!pattern_compile(value + 1, REG_NOSUB, &regex, &fault))
		return error_usage("not a regular expression: %s",
				   fault.reason);
	regfree(&regex);
	options->descriptor.follow = FOLLOW_MATCHING;
	options->follow_pattern = value + 1;
	return NULL;
}

static struct error *set_window(struct options *options, const char *value)
{
	return parse_window(value, &options->descriptor.window_start_ms,
			    &options->descriptor.window_end_ms);
}

static struct error *set_pause_signal(struct options *options,
				      const char *value)
{
	const char *flag = strchrnul(value, ',');
	if (*flag && strcmp(flag, ",r") != 0)
		return error_usage("only ,r may follow the signal");
	options->descriptor.start_paused = !*flag;
	AUTO_FREE char *name = xstrndup(value, flag - value);
	return parse_signal(name, &options->descriptor.pause_signal);
}

static struct error *set_sample_signal(struct options *options,
				       const char *value)
{
	return parse_signal(value, &options->descriptor.sample_signal);
}

static struct error *set_usage_period(struct options *options,
				      const char *value)
{
	uint64_t seconds = strcmp(value, "on") == 0;
	struct error *err = NULL;
	if (!seconds && strcmp(value, "off") != 0)
		err = parse_integer(value, 1, INT_MAX,
				    "on, off, or whole seconds", &seconds);
	options->descriptor.usage_period_s = seconds;
	return err;
}

// The value of a choice is 0 for no tracing, 1 for every allocation, and
// otherwise the bytes between samples.
static struct error *set_heap(struct options *options, const char *value)
{
	static const struct choice modes[] = {
		{ "on", 1 },
		{ "off", 0 },
		{ "sample", DEFAULT_HEAP_SAMPLE_BYTES },
		{ "sample=BYTES", DEFAULT_HEAP_SAMPLE_BYTES },
		{ 0 }
	};
	const char prefix[] = "sample=";
	int mode = 1;
	uint64_t bytes = 0;
	struct error *err =
		starts_with(value, prefix)
			? parse_integer(
				  value + strlen(prefix), 1,
				  MAX_HEAP_SAMPLE_BYTES,
				  "bytes between samples, from 1 to 268435456",
				  &bytes)
			: parse_choice(value, modes, &mode);
	options->descriptor.trace_heap = mode;
	options->descriptor.heap_sample_bytes =
		mode > 1 ? (uint64_t)mode : bytes;
	return err;
}

static struct error *set_locks(struct options *options, const char *value)
{
	// As in gprofng, letters after a comma say which locks to trace: "n"
	// for native ones, "j" for Java's. Only native locks are traced, so the
	// "n" must be there.
	const char *scope = strchrnul(value, ',');
	if (*scope &&
	    (!strchr(scope, 'n') || scope[1 + strspn(scope + 1, "nj")]))
		return error_usage(
			"only native locks are traced, so only ,n or "
			",nj may follow");
	AUTO_FREE char *word = xstrndup(value, scope - value);
	struct descriptor *descriptor = &options->descriptor;
	descriptor->trace_locks = strcmp(word, "off") != 0;
	descriptor->lock_scope = 1;
	descriptor->lock_threshold_us = -1;
	if (!descriptor->trace_locks || strcmp(word, "on") == 0 ||
	    strcmp(word, "calibrate") == 0)
		return NULL;
	uint64_t threshold_us = 0;
	struct error *err =
		strcmp(word, "all") == 0
			? NULL
			: parse_integer(word, 0, INT_MAX,
					"on, off, all, or whole microseconds",
					&threshold_us);
	descriptor->lock_threshold_us = (int32_t)threshold_us;
	return err;
}

static struct error *set_io(struct options *options, const char *value)
{
	static const struct choice modes[] = { { "on", 1 },
					       { "off", 0 },
					       { 0 } };
	int mode = 0;
	struct error *err = parse_choice(value, modes, &mode);
	options->descriptor.trace_io = mode;
	return err;
}

static struct error *set_engine(struct options *options, const char *value)
{
	static const struct choice engines[] = { { "auto", ENGINE_AUTO },
						 { "preload", ENGINE_PRELOAD },
						 { "ring", ENGINE_RING },
						 { 0 } };
	int engine = 0;
	struct error *err = parse_choice(value, engines, &engine);
	options->engine = engine;
	return err;
}

static struct error *set_pid(struct options *options, const char *value)
{
	uint64_t pid = 0;
	struct error *err =
		parse_integer(value, 1, INT_MAX, "a process id", &pid);
	options->attach_pid = (pid_t)pid;
	return err;
}

// Accepts gprofng's switch for Java, and ignores it. A JVM is profiled like any
// other program.
static struct error *accept_java(UNUSED struct options *options,
				 const char *value)
{
	static const struct choice words[] = { { "on", 0 },
					       { "off", 0 },
					       { 0 } };
	int ignored;
	return parse_choice(value, words, &ignored);
}

static struct error *set_count(struct options *options, UNUSED const char *_)
{
	options->is_counting = true;
	return NULL;
}

static struct error *set_per_cpu(struct options *options, UNUSED const char *_)
{
	options->count.per_cpu = true;
	return NULL;
}

static struct error *set_system_wide(struct options *options,
				     UNUSED const char *_)
{
	options->count.system_wide = true;
	return NULL;
}

static struct error *set_interval(struct options *options, const char *value)
{
	return parse_integer(value, 1, INT_MAX, "whole milliseconds",
			     &options->count.interval_ms);
}

static struct error *set_repeat(struct options *options, const char *value)
{
	return parse_integer(value, 1, INT_MAX, "a number of runs",
			     &options->count.repeat);
}

const struct option option_table[] = {
#define OPTION(name, value_name, set, help)    \
	{                                      \
		name, value_name, set, help, 0 \
	}
#define ACTION(name, action, help)             \
	{                                      \
		name, NULL, NULL, help, action \
	}
#define HEADING(text) OPTION(NULL, NULL, NULL, text)
	HEADING("What to collect"),
	OPTION("-p", "on|hi|lo|off|MS", set_clock,
	       "CPU clock: 4 ms (default), 1 ms, 100 ms, none, MS"),
	OPTION("-h", "COUNTER[,RATE]...", add_counters,
	       "sample counters too; -h alone lists them"),
	OPTION("--study", "NAME|all|list", add_study,
	       "measure a canned formula, such as ipc or topdown"),
	OPTION("--formula", "NAME=EXPRESSION", add_formula,
	       "measure a formula of your own"),
	OPTION("--strict", NULL, set_strict,
	       "fail if a counter cannot be opened"),
	OPTION("--wall", NULL, set_wall,
	       "elapsed time too: where threads wait"),
	OPTION("-H", "on|sample[=BYTES]", set_heap,
	       "trace the heap: every allocation, or a sample"),
	OPTION("-s", "on|all|MICROSECONDS", set_locks,
	       "trace lock waits: real ones, all calls, long ones"),
	OPTION("-i", "on|off", set_io, "trace reads, writes and other I/O"),
	OPTION("-S", "on|off|SECONDS", set_usage_period,
	       "record resource use (default: every second)"),
	OPTION("--unfiltered", NULL, set_unfiltered, NULL),
	OPTION("-j", "on|off", accept_java, NULL),

	HEADING("From what, and when"),
	OPTION("-F", "on|off|=REGEX", set_follow,
	       "follow descendants: all (default), none, by name"),
	OPTION("--pid", "PID", set_pid,
	       "profile a running process, until Ctrl-C or -t"),
	OPTION("-P", "PID", set_pid, NULL),
	OPTION("--engine", "auto|preload|ring", set_engine,
	       "sample from inside the process, or from outside"),
	OPTION("-t", "[START-]END", set_window,
	       "record only between these seconds"),
	OPTION("-y", "SIGNAL[,r]", set_pause_signal,
	       "SIGNAL pauses and resumes; starts paused unless ,r"),
	OPTION("-l", "SIGNAL", set_sample_signal,
	       "SIGNAL records resource use"),

	HEADING("Counting"),
	OPTION("--count", NULL, set_count,
	       "print exact counts instead of sampling"),
	OPTION("--interval", "MS", set_interval, "also those of each interval"),
	OPTION("--per-cpu", NULL, set_per_cpu, "also those of each CPU"),
	OPTION("--system-wide", NULL, set_system_wide,
	       "of everything on the machine"),
	OPTION("--repeat", "N", set_repeat,
	       "run N times, for the mean and the spread"),

	HEADING("Where it goes"),
	OPTION("-o", "NAME.er", set_name,
	       "the experiment (default: test.N.er)"),
	OPTION("-O", "NAME.er", set_replaced_name,
	       "the same, replacing an earlier experiment"),
	OPTION("-d", "DIRECTORY", set_directory, "put the experiment there"),
	OPTION("-g", "NAME.erg", set_group, "add the experiment to a group"),
	OPTION("-a", "on|off|ldobjects|src", set_archive,
	       "archive what stacks need (default), none, all, sources"),
	OPTION("-A", "on|off", set_archive, NULL),
	OPTION("-L", "MB", set_size_limit, "stop recording at this size"),
	OPTION("-C", "TEXT", add_comment, "a comment, for analyze -header"),

	HEADING("Other"),
	ACTION("-n", ACTION_PRINT_ENVIRONMENT,
	       "print the environment to set, and run nothing"),
	OPTION("-v", NULL, set_verbose, NULL),
	OPTION("--verbose", NULL, set_verbose, "print the settings first"),
	ACTION("--help", ACTION_HELP, "print this"),
	ACTION("-V", ACTION_VERSION, NULL),
	ACTION("--version", ACTION_VERSION, "print the version"),
	{ 0 },
};

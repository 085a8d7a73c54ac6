#include "collector/cli/option_conflicts.h"

static struct error *check_counting(const struct options *options)
{
	const struct count_options *count = &options->count;
	const struct descriptor *descriptor = &options->descriptor;
	if (!options->is_counting && (count->per_cpu || count->system_wide ||
				      count->interval_ms || count->repeat))
		return error_usage("--interval, --per-cpu, --system-wide and "
				   "--repeat need --count");
	if (!options->is_counting)
		return NULL;
	if (descriptor->pause_signal || descriptor->sample_signal ||
	    descriptor->size_limit_mb || options->follow_pattern ||
	    descriptor_traces(descriptor) ||
	    options->engine == ENGINE_PRELOAD ||
	    options->action == ACTION_PRINT_ENVIRONMENT)
		return error_usage(
			"-y, -l, -L, -n, -F =REGEX, --engine preload "
			"and tracing are for sampling; leave them "
			"or --count out");
	if (count->repeat && !options->command[0])
		return error_usage("--repeat needs a program to run");
	if (count->repeat && count->interval_ms)
		return error_usage("give --repeat or --interval, not both");
	if (count->system_wide && options->attach_pid)
		return error_usage("give --system-wide or --pid, not both");
	return NULL;
}

struct error *options_check_combination(const struct options *options)
{
	const struct descriptor *descriptor = &options->descriptor;
	if (descriptor->pause_signal &&
	    descriptor->pause_signal == descriptor->sample_signal)
		return error_usage("-y and -l need different signals");
	if (options->attach_pid && options->command[0])
		return error_usage("give --pid or a program, not both");
	if (options->attach_pid && options->engine == ENGINE_PRELOAD)
		return error_usage("--pid needs the ring engine; leave out "
				   "--engine preload");
	if (options->action == ACTION_PRINT_ENVIRONMENT &&
	    (options->attach_pid || options->engine == ENGINE_RING))
		return error_usage("-n is for the preload engine: the ring "
				   "engine has no environment to print");
	if (descriptor_traces(descriptor) &&
	    (options->attach_pid || options->engine == ENGINE_RING))
		return error_usage(
			"-H, -s and -i need the preload engine; leave "
			"them out, or else --pid and --engine ring");
	if (options->action == ACTION_SAMPLE && !options->attach_pid &&
	    !options->command[0] && !options->count.system_wide)
		return error_usage("name a program to run, as in `collect "
				   "./app`; or try --help");
	return check_counting(options);
}

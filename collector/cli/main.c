// collect: runs a program and records where its time goes.
#include "collector/cli/count_plan.h"
#include "collector/cli/plan.h"
#include "collector/cli/studies.h"
#include "collector/launch/launch.h"
#include "collector/run/count.h"
#include "collector/run/dry_run.h"
#include "collector/run/sampling.h"
#include "common/base/file.h"
#include "common/safe/perf/perf_event.h"
#include "config.h"

static int wait_status_for(struct error *err)
{
	return err ? launch_report_failure(err) : 0;
}

static int count(const struct options *options, const char *program_path)
{
	struct count_plan *plan;
	struct error *err = count_plan_create(options, program_path, &plan);
	if (err)
		return launch_report_failure(err);
	int wait_status = count_run(plan);
	count_plan_destroy(plan);
	return wait_status;
}

static int sample(const struct options *options, const char *program_path)
{
	struct sampling_plan *plan;
	struct error *err = plan_create(options, program_path, &plan);
	if (err)
		return launch_report_failure(err);
	int wait_status = options->action == ACTION_PRINT_ENVIRONMENT
				  ? dry_run(plan)
				  : sampling_run(plan);
	plan_destroy(plan);
	return wait_status;
}

static int measure(const struct options *options)
{
	launch_init();
	const char *name = options->command[0];
	char path[PATH_MAX];
	struct error *err = name ? launch_find(name, path) : NULL;
	if (err)
		return launch_report_cannot_run(err);
	const char *program_path = name ? path : NULL;
	return options->is_counting ? count(options, program_path)
				    : sample(options, program_path);
}

// -n runs nothing, so the program need not exist yet.
static int print_environment(const struct options *options)
{
	const char *name = options->command[0];
	char path[PATH_MAX];
	struct error *missing = name ? launch_find(name, path) : NULL;
	bool is_found = name && !missing;
	error_destroy(missing);
	return sample(options, is_found ? path : NULL);
}

// Like the functions above, this returns the wait status to end with.
static int act(const struct options *options)
{
	switch (options->action) {
	case ACTION_SAMPLE:
		return measure(options);
	case ACTION_PRINT_ENVIRONMENT:
		return print_environment(options);
	case ACTION_LIST_COUNTERS:
		return wait_status_for(plan_list_counters(stdout));
	case ACTION_LIST_STUDIES:
		return wait_status_for(plan_list_studies(stdout));
	case ACTION_HELP:
		options_print_help(stdout);
		break;
	case ACTION_VERSION:
		puts("collect (erprof) " PACKAGE_VERSION);
		break;
	}
	return 0;
}

int main(int argc, char **argv)
{
	xmalloc_set_program_name("collect");
	perf_event_forbid_if_fatal();
	static struct options options;
	struct error *err = options_parse(argv + (argc > 0), &options);
	if (!err)
		err = studies_choose(&options);
	int wait_status = err ? wait_status_for(err) : act(&options);
	err = stream_flush(stdout, "the output");
	if (err)
		wait_status = wait_status_for(err);
	options_deinit(&options);
	launch_exit_like(wait_status);
}

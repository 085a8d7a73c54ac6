// collect: runs a program and records where its time goes.
#include <errno.h>
#include <sys/wait.h>

#include "collector/cli/count.h"
#include "collector/cli/plan.h"
#include "collector/cli/sampling.h"
#include "collector/cli/studies.h"
#include "collector/launch/launch.h"
#include "common/safe/perf/perf_event.h"
#include "config.h"

static int wait_status_for(struct error *err)
{
	return err ? W_EXITCODE(launch_report_failure(err), 0) : 0;
}

// Returns a wait status.
static int act(const struct options *options)
{
	switch (options->action) {
	case ACTION_SAMPLE:
		launch_init();
		return options->count.is_on ? count_run(options)
					    : sampling_run(options);
	case ACTION_PRINT_ENVIRONMENT:
		return sampling_print_environment(options);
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
	options_deinit(&options);
	if (fflush(stdout) != 0 || ferror(stdout))
		wait_status = wait_status_for(
			error_from_errno(errno, "cannot write the output"));
	launch_exit_like(wait_status);
}

#include "collector/run/dry_run.h"

#include <stdio.h>
#include <unistd.h>

#include "collector/engine/preload/preload.h"
#include "collector/store/notes.h"

int dry_run(const struct sampling_plan *plan)
{
	AUTO_FREE char *libraries = NULL;
	AUTO(destination_deinit) struct destination destination = { .fd = -1 };
	struct error *err =
		preload_find_libraries(&plan->settings.descriptor, &libraries);
	if (!err)
		err = destination_choose(&plan->destination, &destination);
	if (err)
		return launch_report_failure(err);
	if (access(destination.path, F_OK) == 0)
		inform("-n removes nothing: delete %s before you use these",
		       destination.name);

	AUTO(variable_list_deinit) struct variable_list variables = { 0 };
	preload_add_variables(libraries, &plan->settings, destination.path,
			      &variables);
	vector_for_each(variable, &variables)
		puts(*variable);
	return 0;
}

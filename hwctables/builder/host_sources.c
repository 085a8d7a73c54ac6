// The sources that describe the running machine: sysfs and libpfm4.
#include <glob.h>
#include <linux/perf_event.h>

#include "hwctables/builder/draft.h"
#include "hwctables/lookup/pfm.h"
#include "hwctables/lookup/sysfs_pmu.h"

static void read_pmu_events(struct draft *draft, const char *directory)
{
	AUTO(globfree) glob_t found = { 0 };
	glob(draft_format(draft, "%s/events/*", directory), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct item event = { .name = lbasename(found.gl_pathv[i]) };
		// A file such as NAME.scale describes an event, and is not one.
		if (strchr(event.name, '.'))
			continue;
		struct problem problem;
		if (sysfs_pmu_event(directory, event.name, event.config,
				    &problem))
			draft_add(draft, event);
		else
			draft_skip(draft, event.name, problem.text);
	}
}

struct error *draft_read_sysfs(struct draft *draft, const char *root)
{
	struct cpu_id cpu;
	cpu_id_read(root, &cpu);
	if (!cpu.kinds[0].pmu[0])
		return error_new(
			"the kernel offers no core PMU in " PMU_DIRECTORY
			", as in many virtual machines; build from the "
			"vendor's files");
	for (size_t i = 0; i < cpu.kind_count; i++) {
		const struct core_kind *kind = &cpu.kinds[i];
		AUTO_FREE char *model = model_of_id(kind->id);
		draft->cpu_pattern = i ? draft_format(draft, "%s|%s",
						      draft->cpu_pattern, model)
				       : draft_format(draft, "%s", model);
		draft->pmu = cpu.kind_count > 1
				     ? draft_format(draft, "%s", kind->pmu)
				     : NULL;
		read_pmu_events(draft,
				draft_format(draft, "%s" PMU_DIRECTORY "/%s",
					     root, kind->pmu));
	}
	return NULL;
}

static void add_pfm_event(void *context, const struct pfm_event *found)
{
	struct item event = {
		.name = found->name,
		.description = found->description,
		.precision =
			found->precise ? PRECISION_OFFERED : PRECISION_NONE,
	};
	memcpy(event.config, found->config, sizeof(event.config));
	if (found->type == PERF_TYPE_RAW)
		draft_add(context, event);
	else
		draft_skip(context, found->name,
			   "libpfm4 gives no raw code for it alone");
}

struct error *draft_read_libpfm(struct draft *draft)
{
	struct cpu_id cpu;
	cpu_id_read("", &cpu);
	if (cpu.kind_count > 1)
		return error_new(
			"libpfm4 does not say which cores of a hybrid CPU have "
			"an event; build from the vendor's files");
	struct problem problem;
	if (!pfm_for_each(add_pfm_event, draft, &problem))
		return error_new("%s", problem.text);
	return NULL;
}

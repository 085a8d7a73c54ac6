#include "hwctables/lookup/pfm.h"

#include "config.h"

#ifdef HAVE_PERFMON_PFMLIB_PERF_EVENT_H

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>

#include "common/arch/host.h"

static struct {
	bool ready;
	__typeof__(pfm_get_os_event_encoding) *encode;
	__typeof__(pfm_get_pmu_info) *pmu_info;
	__typeof__(pfm_get_event_info) *event_info;
	__typeof__(pfm_get_event_attr_info) *attr_info;
	__typeof__(pfm_get_event_next) *next_event;
} pfm;

static void load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);
	if (!library)
		return;
	__typeof__(pfm_initialize) *initialize =
		dlsym(library, "pfm_initialize");
	pfm.encode = dlsym(library, "pfm_get_os_event_encoding");
	pfm.pmu_info = dlsym(library, "pfm_get_pmu_info");
	pfm.event_info = dlsym(library, "pfm_get_event_info");
	pfm.attr_info = dlsym(library, "pfm_get_event_attr_info");
	pfm.next_event = dlsym(library, "pfm_get_event_next");
	pfm.ready = initialize && pfm.encode && pfm.pmu_info &&
		    pfm.event_info && pfm.attr_info && pfm.next_event &&
		    initialize() == PFM_SUCCESS;
}

static bool is_ready(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return pfm.ready;
}

bool pfm_encode(const char *name, struct pfm_event *ret)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
	if (!is_ready() || pfm.encode(name, PFM_PLM0 | PFM_PLM3,
				      PFM_OS_PERF_EVENT, &arg) != PFM_SUCCESS)
		return false;
	ret->type = attr.type;
	ret->config[0] = attr.config;
	ret->config[1] = attr.config1;
	ret->config[2] = attr.config2;
	ret->count_user = attr.exclude_kernel && !attr.exclude_user;
	ret->count_kernel = attr.exclude_user && !attr.exclude_kernel;
	if (attr.type == PERF_TYPE_RAW)
		ret->config[0] &= ~HOST_KERNEL_CONFIG_BITS;
	return true;
}

struct visitor {
	void (*visit)(void *context, const struct pfm_event *event);
	void *context;
	const char *pmu;
};

// `mask` is NULL for an event that has none.
static void visit_one(const struct visitor *visitor,
		      const pfm_event_info_t *info,
		      const pfm_event_attr_info_t *mask)
{
	char name[256], full_name[512];
	snprintf(name, sizeof(name), "%s%s%s", info->name, mask ? "." : "",
		 mask ? mask->name : "");
	snprintf(full_name, sizeof(full_name), "%s::%s", visitor->pmu, name);
	struct pfm_event event = {
		.name = name,
		.description = mask ? mask->desc : info->desc,
		.precise = mask ? mask->is_precise : info->is_precise,
	};
	if (!pfm_encode(full_name, &event))
		event.type = PERF_TYPE_MAX;
	visitor->visit(visitor->context, &event);
}

static void visit_event(const struct visitor *visitor, int index)
{
	pfm_event_info_t info = { .size = sizeof(info) };
	if (pfm.event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return;
	bool has_masks = false;
	for (int i = 0; i < info.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (pfm.attr_info(index, i, PFM_OS_NONE, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		visit_one(visitor, &info, &mask);
	}
	if (!has_masks)
		visit_one(visitor, &info, NULL);
}

bool pfm_for_each(void (*visit)(void *context, const struct pfm_event *event),
		  void *context, struct problem *problem)
{
	if (!is_ready())
		return problem_set(problem,
				   "cannot load libpfm.so.4; install libpfm4");
	// libpfm4 also lists the few architectural events as a core PMU. The
	// one with the most events is the CPU's own.
	pfm_pmu_info_t fullest = { 0 };
	for (int pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };
		if (pfm.pmu_info(pmu, &info) == PFM_SUCCESS &&
		    info.is_present && info.type == PFM_PMU_TYPE_CORE &&
		    info.nevents > fullest.nevents)
			fullest = info;
	}
	if (!fullest.nevents)
		return problem_set(problem, "libpfm4 does not know this CPU; "
					    "build from the vendor's files");
	struct visitor visitor = { visit, context, fullest.name };
	for (int i = fullest.first_event; i >= 0; i = pfm.next_event(i))
		visit_event(&visitor, i);
	return true;
}

#else

bool pfm_encode(const char *name, struct pfm_event *ret)
{
	(void)name;
	(void)ret;
	return false;
}

bool pfm_for_each(void (*visit)(void *context, const struct pfm_event *event),
		  void *context, struct problem *problem)
{
	(void)visit;
	(void)context;
	return problem_set(problem, "this erprof was built without libpfm4; "
				    "install libpfm4-dev and configure again");
}

#endif

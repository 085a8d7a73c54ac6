#include "collector/engine/count/pmu_cpus.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <stdlib.h>

#include "common/safe/perf/cpu_id.h"

// Whether a list of CPUs such as "0,4-7" includes `number`.
static bool list_has(const char *list, long number)
{
	for (char *end;; list = end + 1) {
		long first = strtol(list, &end, 10), last = first;
		if (*end == '-')
			last = strtol(end + 1, &end, 10);
		if (first <= number && number <= last)
			return true;
		if (*end != ',')
			return false;
	}
}

bool pmu_is_read_on_cpu(const char *directory, uint32_t type, int cpu)
{
	DIR *pmus = type >= PERF_TYPE_MAX ? opendir(directory) : NULL;
	if (!pmus)
		return true;
	char text[4096];
	const struct dirent *pmu;
	while ((pmu = readdir(pmus)))
		if (read_short_file(text, sizeof(text), "%s/%s/type", directory,
				    pmu->d_name) &&
		    strtoul(text, NULL, 10) == type)
			break;
	bool has_list =
		pmu && read_short_file(text, sizeof(text), "%s/%s/cpumask",
				       directory, pmu->d_name);
	closedir(pmus);
	return !has_list || list_has(text, cpu);
}

// collector/engine/count/pmu_cpus.h: on which CPUs to open an event that counts
// the whole machine.
#ifndef ERPROF_PMU_CPUS_H
#define ERPROF_PMU_CPUS_H

#include <stdbool.h>
#include <stdint.h>

// An event of a PMU that cores share, such as a memory controller's, opens on
// any of them and gives each the same count, so a sum over all CPUs would be
// too large. The PMU's `cpumask` lists one CPU for each instance, and only
// those are used. `directory` is PMU_DIRECTORY, and `type` is the event's.
bool pmu_is_read_on_cpu(const char *directory, uint32_t type, int cpu);

#endif

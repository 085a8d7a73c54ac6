// collector/engine/count/pmu_cpus.h: on which CPUs to open an event of the
// machine.
#ifndef ERPROF_PMU_CPUS_H
#define ERPROF_PMU_CPUS_H

#include <stdbool.h>
#include <stdint.h>

// A PMU that cores share, such as a memory controller's, opens on any of them
// and gives each the same count. It lists those to use, one for each instance.
// `directory` is PMU_DIRECTORY; `type` is that of the event.
bool pmu_is_read_on_cpu(const char *directory, uint32_t type, int cpu);

#endif

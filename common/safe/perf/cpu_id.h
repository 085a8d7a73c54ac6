// common/safe/perf/cpu_id.h: which CPU this is, and which PMUs its cores have.
//
// It uses stdio and allocates, so the preloaded libraries must not call it.
#ifndef ERPROF_CPU_ID_H
#define ERPROF_CPU_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define MIDR_FORMAT "0x%016llx"

enum {
	MAX_CORE_KINDS = 4,
	MAX_CPU_ID = 64,
	MIDR_VERSION_BITS = 0xf0000f, // Variant and revision.
};

struct core_kind {
	char id[MAX_CPU_ID]; // "GenuineIntel-6-55-4", a MIDR, or "unknown".
	char pmu[MAX_CPU_ID]; // Its name in sysfs; empty without a PMU.
	uint32_t pmu_type; // For perf_event_attr.type.
};

// At least one kind; more on a hybrid CPU, with Intel's large cores first.
struct cpu_id {
	struct core_kind kinds[MAX_CORE_KINDS];
	size_t kind_count;
};

// `root` goes before "/proc" and "/sys": "" for this machine.
void cpu_id_read(const char *root, struct cpu_id *ret);

// Reads the start of a small file, without its final line feed.
bool read_short_file(char *buffer, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

#endif

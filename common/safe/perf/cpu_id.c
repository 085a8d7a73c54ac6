#include "common/safe/perf/cpu_id.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The lines of /proc/cpuinfo that identify one processor.
enum cpuinfo_key {
	X86_FAMILY,
	X86_MODEL,
	X86_STEPPING,
	ARM_IMPLEMENTER,
	ARM_VARIANT,
	ARM_PART,
	ARM_REVISION,
	KEY_COUNT,
};

static const char *const key_names[KEY_COUNT] = {
	"cpu family",  "model",	   "stepping",	   "CPU implementer",
	"CPU variant", "CPU part", "CPU revision",
};

struct cpuinfo {
	char vendor[16];
	bool is_arm;
	unsigned long long values[KEY_COUNT];
};

bool read_short_file(char *buffer, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, buffer, size - 1);
	close(fd);
	if (length <= 0)
		return false;
	buffer[length - (buffer[length - 1] == '\n')] = '\0';
	return true;
}

static void note_line(struct cpuinfo *info, const char *key, const char *value)
{
	if (strcmp(key, "vendor_id") == 0)
		sscanf(value, "%15s", info->vendor);
	for (size_t i = 0; i < KEY_COUNT; i++) {
		if (strcmp(key, key_names[i]) != 0)
			continue;
		info->values[i] = strtoull(value, NULL, 0);
		info->is_arm |= i == ARM_PART;
	}
}

// Reads the entry of one CPU, or the first entry if `cpu` is negative. It stops
// there, because the kernel generates /proc/cpuinfo one CPU at a time, which is
// slow on a large machine.
static void read_cpuinfo(const char *root, long cpu, struct cpuinfo *ret)
{
	char path[PATH_MAX], line[4096];
	snprintf(path, sizeof(path), "%s/proc/cpuinfo", root);
	FILE *file = fopen(path, "re");
	if (!file)
		return;
	bool wanted = false;
	while (fgets(line, sizeof(line), file)) {
		if (wanted && line[0] == '\n')
			break;
		char *colon = strchr(line, ':');
		if (!colon)
			continue;
		char *end = colon;
		while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
			end--;
		*end = '\0';
		if (strcmp(line, "processor") == 0)
			wanted = cpu < 0 || strtol(colon + 1, NULL, 10) == cpu;
		else if (wanted)
			note_line(ret, line, colon + 1);
	}
	fclose(file);
}

static void identify(const char *root, long cpu, char id[MAX_CPU_ID])
{
	char text[32];
	if (read_short_file(text, sizeof(text),
			    "%s/sys/devices/system/cpu/cpu%ld"
			    "/regs/identification/midr_el1",
			    root, cpu < 0 ? 0 : cpu)) {
		snprintf(id, MAX_CPU_ID, MIDR_FORMAT, strtoull(text, NULL, 16));
		return;
	}
	struct cpuinfo info = { 0 };
	read_cpuinfo(root, cpu, &info);
	const unsigned long long *v = info.values;
	if (info.is_arm)
		snprintf(id, MAX_CPU_ID, MIDR_FORMAT,
			 v[ARM_IMPLEMENTER] << 24 | v[ARM_VARIANT] << 20 |
				 0xf << 16 | v[ARM_PART] << 4 |
				 v[ARM_REVISION]);
	else if (info.vendor[0])
		snprintf(id, MAX_CPU_ID, "%s-%llu-%llX-%llX", info.vendor,
			 v[X86_FAMILY], v[X86_MODEL], v[X86_STEPPING]);
	else
		snprintf(id, MAX_CPU_ID, "unknown");
}

// Returns false unless the PMU `name` belongs to CPU cores. In sysfs such a PMU
// is called "cpu" or has a "cpus" file, whereas an uncore PMU has a "cpumask".
static bool read_core_pmu(const char *root, const char *name,
			  struct core_kind *ret)
{
	char cpus[32] = "-1", type[32];
	if (strlen(name) >= sizeof(ret->pmu))
		return false;
	if (strcmp(name, "cpu") != 0 &&
	    !(read_short_file(cpus, sizeof(cpus), "%s" PMU_DIRECTORY "/%s/cpus",
			      root, name) &&
	      cpus[0]))
		return false;
	if (!read_short_file(type, sizeof(type), "%s" PMU_DIRECTORY "/%s/type",
			     root, name))
		return false;
	memcpy(ret->pmu, name, strlen(name) + 1);
	ret->pmu_type = strtoul(type, NULL, 10);
	identify(root, strtol(cpus, NULL, 10), ret->id);
	return true;
}

static int compare_types(const void *left, const void *right)
{
	const struct core_kind *a = left, *b = right;
	return (a->pmu_type > b->pmu_type) - (a->pmu_type < b->pmu_type);
}

void cpu_id_read(const char *root, struct cpu_id *ret)
{
	memset(ret, 0, sizeof(*ret));
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s" PMU_DIRECTORY, root);
	DIR *devices = opendir(path);
	for (const struct dirent *entry; devices &&
					 ret->kind_count < MAX_CORE_KINDS &&
					 (entry = readdir(devices));)
		ret->kind_count += read_core_pmu(root, entry->d_name,
						 &ret->kinds[ret->kind_count]);
	if (devices)
		closedir(devices);
	qsort(ret->kinds, ret->kind_count, sizeof(ret->kinds[0]),
	      compare_types);
	if (ret->kind_count == 0) {
		ret->kind_count = 1;
		identify(root, -1, ret->kinds[0].id);
	}
	if (ret->kind_count == 1)
		ret->kinds[0].pmu_type = PERF_TYPE_RAW;
}

#include "analyzer/input/perf/perf_facts.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/perf/mapping_kind.h"
#include "common/proc/process.h"
#include "common/safe/recording/manifest.h"

enum {
	// How far into /proc/kallsyms to look for the start of the kernel's
	// code. Only the per-CPU variables are listed before it.
	MAX_LINES_TO_FIRST_SYMBOL = 4096,
};

// Returns the index in perf's own command line at which the profiled command
// starts, or 0 if it cannot be found.
static size_t find_target(const struct perf_header *header,
			  const struct experiment *experiment)
{
	// At an exec, the kernel names the thread after the first 15 bytes of
	// the program's file name.
	const char *name = NULL;
	vector_for_each(image, &experiment->images)
		if (!name && image->record.origin == IMAGE_EXECUTED)
			name = image->threads.items[0].name;
	const char *const *words = header->command_line.items;
	// Skip "perf record". In "perf record -p PID sleep 5" nothing matches,
	// rightly: sleep only sets the duration, and its exec is not recorded.
	for (size_t i = 2; name && i < header->command_line.count; i++)
		if (strncmp(lbasename(words[i]), name, 15) == 0)
			return i;
	return 0;
}

static void add_fact(struct experiment *experiment, const char *key,
		     char *value)
{
	vector_push(&experiment->facts,
		    (struct fact){ key, experiment_own(experiment, value) });
}

void perf_add_facts(const struct perf_header *header,
		    struct experiment *experiment)
{
	vector_for_each(fact, &header->facts)
		add_fact(experiment, fact->key,
			 strcmp(fact->key, MANIFEST_WRITER) == 0
				 ? xasprintf("perf %s", fact->value)
				 : xstrdup(fact->value));
	add_fact(experiment, MANIFEST_VERSION, xstrdup("perf.data"));
	if (header->cpu_count)
		add_fact(experiment, MANIFEST_CPU_COUNT,
			 xasprintf("%u", header->cpu_count));
	for (size_t i = find_target(header, experiment);
	     i < header->command_line.count; i++)
		add_fact(experiment, MANIFEST_ARGUMENT,
			 xstrdup(header->command_line.items[i]));
}

static uint64_t modified_ns(const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0)
		return 0;
	return st.st_mtim.tv_sec * NS_PER_S + st.st_mtim.tv_nsec;
}

static bool has_our_kernel(const struct experiment *experiment)
{
	struct utsname host;
	const char *release = experiment_fact(experiment, MANIFEST_KERNEL);
	const char *arch = experiment_fact(experiment, MANIFEST_ARCH);
	return release && arch && uname(&host) == 0 &&
	       strcmp(release, host.release) == 0 &&
	       strcmp(arch, host.machine) == 0;
}

void perf_identify_binaries(struct perf_header *header,
			    struct experiment *experiment)
{
	uint64_t recorded_ns = modified_ns(experiment->path);
	struct bytes vdso = has_our_kernel(experiment) ? process_own_vdso()
						       : (struct bytes){ 0 };
	size_t known = header->build_ids.count;
	// For each binary after the `known` ones, whether it was modified after
	// the recording.
	VECTOR(bool) is_newer = { 0 };
	vector_for_each(image, &experiment->images) {
		vector_for_each(mapping, &image->mappings) {
			if (mapping->build_id.size ||
			    mapping->file_mtime_ns == MTIME_OF_NO_FILE)
				continue;
			uint32_t index = string_table_intern(&header->binaries,
							     mapping->path);
			if (index < known) {
				mapping->build_id =
					header->build_ids.items[index];
				continue;
			}
			if (strcmp(mapping->path, VDSO_PATH) == 0)
				mapping->contents = vdso;
			// With -z or a pipe, perf stores no build-ids. The only
			// sign that a binary was rebuilt is then that it is
			// newer than the recording.
			while (is_newer.count <= index - known)
				vector_push(&is_newer,
					    modified_ns(mapping->path) >
						    recorded_ns);
			if (is_newer.items[index - known])
				mapping->file_mtime_ns = MTIME_OF_NO_FILE;
		}
	}
	vector_deinit(&is_newer);
}

// The kernel is loaded at a random address at each boot. So /proc/kallsyms fits
// the recording only if the symbol that perf noted is still at the same
// address.
void perf_find_kernel_symbols(const struct perf_tasks *tasks,
			      struct experiment *experiment)
{
	if (!tasks->kernel_symbol || !tasks->kernel_symbol_address ||
	    !has_our_kernel(experiment))
		return;
	FILE *symbols = fopen("/proc/kallsyms", "re");
	if (!symbols)
		return;
	char line[256];
	for (int i = 0; i < MAX_LINES_TO_FIRST_SYMBOL &&
			fgets(line, sizeof(line), symbols);
	     i++) {
		line[strcspn(line, "\n")] = '\0';
		const char *blank = strrchr(line, ' ');
		if (blank && strcmp(blank + 1, tasks->kernel_symbol) == 0) {
			experiment->ran_on_this_kernel =
				strtoull(line, NULL, 16) ==
				tasks->kernel_symbol_address;
			break;
		}
	}
	fclose(symbols);
}

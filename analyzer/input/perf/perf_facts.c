#include "analyzer/input/perf/perf_facts.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/perf/mapping_kind.h"
#include "common/proc/process.h"
#include "common/safe/recording/manifest.h"

enum {
	// perf's events get the weight sources from here on. These lie above
	// the sources of our own counters, so the analyzer does not look for an
	// exact total to scale them to.
	FIRST_SOURCE = 1000,
	// How far into /proc/kallsyms to look for the start of the kernel's
	// code. Only the per-CPU variables are listed before it.
	MAX_LINES_TO_FIRST_SYMBOL = 4096,
};

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static bool has_channel(const struct experiment *experiment, const char *name)
{
	vector_for_each(channel, &experiment->channels)
		if (strcasecmp(channel->name, name) == 0)
			return true;
	return false;
}

enum mode {
	MODE_USER = 1,
	MODE_KERNEL = 2,
};

static unsigned modes_of(const struct perf_event_attr *attr)
{
	return (attr->exclude_user ? 0 : MODE_USER) |
	       (attr->exclude_kernel ? 0 : MODE_KERNEL);
}

// Whether the same event was recorded in other modes too.
static bool has_other_modes(const struct perf_header *header,
			    const struct perf_event_attr *attr)
{
	vector_for_each(other, &header->events)
		if (other->attr.type == attr->type &&
		    other->attr.config == attr->config &&
		    modes_of(&other->attr) != modes_of(attr))
			return true;
	return false;
}

// Makes a unique metric name from perf's name for the event; a new string. It
// can have no colon, because colons separate the items of a list of metrics.
static char *metric_name(const struct perf_header *header,
			 const struct experiment *experiment,
			 const struct perf_event *event)
{
	size_t index = event - header->events.items;
	char *name = xstrdup(event->name ?: "");
	// Drop the terms of a generic event, as in "cycles/period=1000/u". For
	// a raw event or a named PMU they say what is counted, so they stay.
	char *slash = strchr(name, '/');
	if (slash && strchr(slash, '=') && event->attr.type != PERF_TYPE_RAW &&
	    event->attr.type < PERF_TYPE_MAX)
		*slash = '\0';
	// Drop modifiers such as ":u", unless they tell two events apart.
	char *colon = strrchr(name, ':');
	if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")]) {
		*colon = '\0';
		if (has_channel(experiment, name) ||
		    has_other_modes(header, &event->attr))
			*colon = '_';
	}
	while ((colon = strchr(name, ':')))
		*colon = '_';
	if (*name && !has_channel(experiment, name))
		return name;
	AUTO_FREE char *taken = name;
	return xasprintf("%s%zu", *taken ? taken : "event", index + 1);
}

// Tells the user what the way in which the event was recorded leaves out.
static void note_event(const struct perf_event_attr *attr,
		       struct experiment *experiment)
{
	if ((attr->sample_type & PERF_SAMPLE_READ) &&
	    (attr->read_format & PERF_FORMAT_GROUP))
		notes_add(&experiment->notes,
			  "Counters that perf only read at a group leader's "
			  "samples (:S) are left out.");
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		notes_add(
			&experiment->notes,
			"perf recorded no callers; for those, use 'perf record "
			"--call-graph dwarf'.");
	else if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
		notes_add(
			&experiment->notes,
			"perf followed frame pointers, so callers are missing "
			"or wrong where code was built without them.");
}

// Whether the event's weights are nanoseconds. A clock that was sampled by
// frequency has a known period only if each sample states it.
static bool is_timed(const struct perf_event_attr *attr)
{
	return is_clock(attr) &&
	       (!attr->freq || (attr->sample_type & PERF_SAMPLE_PERIOD));
}

// Chooses the events that make up CPU time. Clocks of different modes, as in
// "cpu-clock:k,cpu-clock:u", are added together. A further clock of a mode that
// is already covered would count the time twice, so it becomes a metric of its
// own.
static void add_clock(struct perf_header *header, struct experiment *experiment)
{
	unsigned modes = 0;
	bool has_samples = false;
	vector_for_each(event, &header->events) {
		if (!is_timed(&event->attr) || (modes & modes_of(&event->attr)))
			continue;
		modes |= modes_of(&event->attr);
		has_samples |= event->has_samples;
		event->source = WEIGHT_USER_NS;
		event->is_cpu_time = true;
	}
	if (!has_samples)
		return;
	experiment_add_clock(experiment, modes & MODE_KERNEL);
	if (modes == MODE_USER)
		notes_add(&experiment->notes,
			  "perf did not sample the kernel, so CPU time is user "
			  "time alone.");
	if (modes == MODE_KERNEL)
		notes_add(&experiment->notes,
			  "perf sampled only the kernel, so CPU time is system "
			  "time alone.");
}

void perf_add_channels(struct perf_header *header,
		       struct experiment *experiment)
{
	add_clock(header, experiment);
	vector_for_each(event, &header->events) {
		if (!event->has_samples)
			continue;
		note_event(&event->attr, experiment);
		if (event->is_cpu_time)
			continue;
		bool is_time = is_timed(&event->attr);
		event->source = FIRST_SOURCE + (event - header->events.items);
		char *name = metric_name(header, experiment, event);
		struct channel channel = {
			.source = event->source,
			.name = experiment_own(experiment, name),
			.title = is_time ? name : NULL,
			.unit = is_time ? UNIT_NS : UNIT_EVENTS,
		};
		vector_push(&experiment->channels, channel);
	}
}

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

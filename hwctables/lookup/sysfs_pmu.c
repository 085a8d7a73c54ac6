#include "hwctables/lookup/sysfs_pmu.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/affix.h"
#include "common/safe/number.h"
#include "common/safe/perf/cpu_id.h"

enum {
	ARM_CPU_CYCLES = 0x11
};

// Reads "config:0-7,32-35".
static bool parse_format(char *text, struct event_field *ret)
{
	const struct event_field *word =
		layout_field(&layout_raw, strsep(&text, ":"));
	if (!word || !text)
		return false;
	ret->word = word->word;
	for (char *range; (range = strsep(&text, ","));) {
		uint64_t low, high;
		if (!number_parse_prefixed(strsep(&range, "-"), &low))
			return false;
		high = low;
		if ((range && !number_parse_prefixed(range, &high)) ||
		    high > 63 || low > high)
			return false;
		ret->mask |= UINT64_MAX >> (63 - high + low) << low;
	}
	return true;
}

static bool set_field(const char *directory,
		      const struct event_layout *fallback, const char *name,
		      uint64_t value, uint64_t config[CONFIG_WORDS],
		      struct problem *problem)
{
	char text[128];
	if (!read_short_file(text, sizeof(text), "%s/format/%s", directory,
			     name))
		return layout_set(fallback, name, value, config, problem);
	struct event_field field = { .name = name };
	if (!parse_format(text, &field))
		return problem_set(problem, "cannot use %s/format/%s",
				   directory, name);
	return field_set(&field, value, config, problem);
}

bool sysfs_pmu_event(const char *directory, const char *name,
		     uint64_t config[CONFIG_WORDS], struct problem *problem)
{
	char text[512], *rest = text;
	if (!read_short_file(text, sizeof(text), "%s/events/%s", directory,
			     name))
		return problem_set(problem, "%s has no event or field '%s'",
				   directory, name);
	if (strstr(text, "=?"))
		return problem_set(problem, "needs a value for '?' in %s",
				   text);
	for (char *term; (term = strsep(&rest, ","));) {
		uint64_t value;
		if (!parse_term(term, &value, problem))
			return false;
		if (strcmp(term, "period") != 0 &&
		    !set_field(directory, &layout_raw, term, value, config,
			       problem))
			return false;
	}
	return true;
}

bool sysfs_pmu_set(const char *directory, const struct event_layout *fallback,
		   const char *name, uint64_t value,
		   uint64_t config[CONFIG_WORDS], struct problem *problem)
{
	char text[2];
	if (read_short_file(text, sizeof(text), "%s/events/%s", directory,
			    name))
		return sysfs_pmu_event(directory, name, config, problem);
	return set_field(directory, fallback, name, value, config, problem);
}

uint64_t sysfs_pmu_unlisted_codes(const char *pmu)
{
	static const char prefix[] = "event=";
	char path[sizeof(PMU_DIRECTORY "//events") + MAX_CPU_ID], text[32];
	snprintf(path, sizeof(path), PMU_DIRECTORY "/%s/events", pmu);
	DIR *events = opendir(path);
	if (!events)
		return 0;
	uint64_t listed = 0, code;
	for (const struct dirent *entry; (entry = readdir(events));) {
		if (read_short_file(text, sizeof(text), "%s/%s", path,
				    entry->d_name) &&
		    starts_with(text, prefix) &&
		    number_parse_prefixed(text + strlen(prefix), &code) &&
		    code < 64)
			listed |= 1ULL << code;
	}
	closedir(events);
	// Trust the list only if it has Arm's standard cycles event. Apple's
	// PMUs use other codes and list only two events, so nothing follows
	// from what they leave out.
	return listed >> ARM_CPU_CYCLES & 1 ? ~listed : 0;
}

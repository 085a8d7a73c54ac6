#include "hwctables/lookup/resolve.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/descriptor/counter_item.h"
#include "common/safe/descriptor/generic_event.h"
#include "common/safe/number.h"
#include "common/safe/suggest.h"
#include "hwctables/lookup/pfm.h"
#include "hwctables/lookup/sysfs_pmu.h"

#define MODIFIERS "ukhpP"

enum {
	MAX_ALIAS_DEPTH = 8,
	MAX_ATTRIBUTES = 16,
	// The precise_ip that requests zero skid. Level 3 would demand it,
	// which fewer of the hardware's counters can do.
	ZERO_SKID = 2,
	PMU_TYPE_SHIFT = 32, // In the config of a generic event.
	NOT_GIVEN = -1,
};

// An event on one kind of core.
struct event {
	const char *name;
	size_t kind;
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
	uint64_t period;
	uint8_t precise_ip;
	bool is_generic, is_from_table;
};

struct resolver {
	const struct catalog *catalog;
	struct problem *problem;
	struct event events[MAX_CORE_KINDS];
	size_t count;
	const struct item *absence; // Why some kind of core has no such event.
	enum event_modes modes;
	int user, kernel, precise_ip; // As typed, or NOT_GIVEN.
	const char *label; // From a `name=` term.
	uint64_t period; // From a `period=` term.
};

size_t pmu_form_length(const char *text)
{
	const char *open = text + strcspn(text, "/,~ \t");
	if (open == text || *open != '/')
		return 0;
	// A digit after the slash means gprofng's form NAME/REGISTER, and not
	// perf's PMU/TERMS/.
	if (isdigit((unsigned char)open[1]))
		return 0;
	const char *close = strchr(open + 1, '/');
	return close ? (size_t)(close + 1 - text) : 0;
}

static struct event *add_event(struct resolver *r, size_t kind,
			       const char *name)
{
	struct event *event = &r->events[r->count++];
	*event = (struct event){ .name = name,
				 .kind = kind,
				 .type = r->catalog->cpu.kinds[kind].pmu_type,
				 .period = DEFAULT_EVENT_PERIOD };
	return event;
}

static void add_generic(struct resolver *r, size_t kind,
			const struct generic_event *generic)
{
	bool on_core = generic->type != PERF_TYPE_SOFTWARE;
	if (!on_core && r->count > 0)
		return;
	struct event *event = add_event(r, kind, generic->name);
	event->config[0] = generic->config;
	const struct catalog *catalog = r->catalog;
	if (on_core && catalog->is_this_machine && catalog->cpu.kind_count > 1)
		event->config[0] |= (uint64_t)event->type << PMU_TYPE_SHIFT;
	event->type = generic->type;
	event->period = generic->period;
	event->precise_ip = counter_default_precision(generic->type);
	event->is_generic = true;
	r->modes = generic->modes;
}

static bool parse_raw(const char *name, uint64_t *ret)
{
	if (name[0] != 'r' && name[0] != 'R')
		return number_parse_prefixed(name, ret);
	name += strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1;
	size_t digits = strspn(name, "0123456789abcdefABCDEF");
	*ret = strtoull(name, NULL, 16);
	return digits > 0 && digits <= 16 && !name[digits];
}

static bool find_on_kind(struct resolver *r, size_t kind, const char *name)
{
	const struct item *item = catalog_find(r->catalog, kind, true, name);
	for (int depth = 0; item && item->kind == ITEM_ALIAS; depth++) {
		if (depth == MAX_ALIAS_DEPTH)
			return false;
		name = item->text;
		item = catalog_find(r->catalog, kind, true, name);
	}
	const struct generic_event *generic =
		generic_event_find(name, strlen(name));
	uint64_t code;
	if (item && item->kind == ITEM_ABSENT) {
		r->absence = item;
		return false;
	}
	if (item) {
		struct event *event = add_event(r, kind, item->name);
		memcpy(event->config, item->config, sizeof(event->config));
		event->period = item->period;
		event->is_from_table = true;
		event->precise_ip = item->precision ? ZERO_SKID : 0;
	} else if (generic) {
		add_generic(r, kind, generic);
	} else if (parse_raw(name, &code)) {
		add_event(r, kind, name)->config[0] = code;
	} else {
		return false;
	}
	return true;
}

static bool find_known(struct resolver *r, const char *name)
{
	for (size_t kind = 0; kind < r->catalog->cpu.kind_count; kind++)
		find_on_kind(r, kind, name);
	// If one kind of core lacks the event, refuse it: a count from only
	// some cores would look like the whole program's.
	if (r->absence)
		r->count = 0;
	return r->count > 0;
}

static bool find_in_libpfm(struct resolver *r, const char *name)
{
	struct pfm_event found;
	if (r->absence || !r->catalog->is_this_machine ||
	    !pfm_encode(name, &found))
		return false;
	struct event *event = add_event(r, 0, name);
	event->type = found.type;
	memcpy(event->config, found.config, sizeof(event->config));
	if (found.count_user || found.count_kernel) {
		r->user = found.count_user;
		r->kernel = found.count_kernel;
	}
	// libpfm4 has names of its own for software events and tracepoints.
	// Those that happen in the kernel need kernel mode, or they would read
	// zero.
	for (const struct generic_event *e = generic_events; e->name; e++) {
		if (e->type == found.type && e->config == found.config[0] &&
		    e->modes == MODES_BOTH)
			r->modes = MODES_BOTH;
	}
	if (found.type == PERF_TYPE_TRACEPOINT)
		r->modes = MODES_BOTH;
	return true;
}

static bool refuse_name(struct resolver *r, const char *name)
{
	const struct catalog *catalog = r->catalog;
	if (r->absence)
		return problem_set(r->problem, "%s cannot count '%s': %s",
				   catalog_cpu(catalog), name,
				   r->absence->description);
	struct suggestion nearest = { .typed = name };
	for (const struct generic_event *e = generic_events; e->name; e++)
		suggestion_offer(&nearest, e->name);
	for (const struct generic_alias *a = generic_aliases; a->name; a++)
		suggestion_offer(&nearest, a->name);
	struct catalog_walk walk = { 0 };
	for (const struct item *item; (item = catalog_next(catalog, &walk));) {
		if (item_is_counter(item) && strcasecmp(item->name, name) != 0)
			suggestion_offer(&nearest, item->name);
	}
	if (nearest.best)
		return problem_set(r->problem,
				   "unknown counter '%s'; did you mean '%s'?",
				   name, nearest.best);
	return problem_set(r->problem,
			   "unknown counter '%s' on %s; 'hwctable list' shows "
			   "the names, and 'hwctable build' adds the vendor's",
			   name, catalog_cpu(catalog));
}

static bool is_modifiers(const char *text)
{
	return text[0] && !text[strspn(text, MODIFIERS)];
}

static void apply_modifiers(struct resolver *r, const char *letters)
{
	if (strpbrk(letters, "ukh")) {
		r->user = strchr(letters, 'u') != NULL;
		r->kernel = strchr(letters, 'k') != NULL;
	}
	int precise_ip = strchr(letters, 'P') ? 3 : 0;
	for (; *letters; letters++)
		precise_ip += *letters == 'p';
	if (precise_ip)
		r->precise_ip = MIN(precise_ip, 3);
}

static void cut_modifiers(struct resolver *r, char *text)
{
	char *colon = strrchr(text, ':');
	if (colon && is_modifiers(colon + 1)) {
		apply_modifiers(r, colon + 1);
		*colon = '\0';
	}
}

static bool resolve_name(struct resolver *r, char *name)
{
	if (find_known(r, name))
		return true;
	cut_modifiers(r, name);
	if (find_known(r, name) || find_in_libpfm(r, name))
		return true;
	char *colon = strchr(name, ':');
	if (colon) {
		*colon = '\0';
		if (find_known(r, name))
			return problem_set(
				r->problem,
				"unknown modifier ':%s' on %s; use u (user), k "
				"(kernel) or p (precise)",
				colon + 1, name);
		*colon = ':';
	}
	return refuse_name(r, name);
}

// The kind of core that has this PMU, or the number of kinds.
static size_t find_core_pmu(const struct cpu_id *cpu, const char *pmu)
{
	if (cpu->kind_count == 1 && strcasecmp(pmu, "cpu") == 0)
		return 0;
	size_t kind = 0;
	while (kind < cpu->kind_count &&
	       strcasecmp(cpu->kinds[kind].pmu, pmu) != 0)
		kind++;
	return kind;
}

static bool apply_pmu_term(struct resolver *r, const char *directory,
			   const struct event_layout *layout, char *term)
{
	if (strncasecmp(term, "name=", strlen("name=")) == 0) {
		r->label = strchr(term, '=') + 1;
		return true;
	}
	uint64_t value;
	if (!parse_term(term, &value, r->problem))
		return false;
	if (strcasecmp(term, "period") == 0) {
		r->period = value;
		return (value > 0 && value <= INT32_MAX) ||
		       problem_set(r->problem, "a period is from 1 to %d",
				   INT32_MAX);
	}
	if (r->events[0].is_generic)
		return problem_set(r->problem,
				   "a generic event has no attribute '%s'",
				   term);
	if (!r->catalog->is_this_machine)
		return layout_set(layout, term, value, r->events[0].config,
				  r->problem);
	return sysfs_pmu_set(directory, layout, term, value,
			     r->events[0].config, r->problem);
}

// Tracepoints, context switches and migrations happen only in the kernel. This
// goes by the event's code, so it holds however the user named the event.
static bool happens_in_kernel(const struct event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT ||
	       (event->type == PERF_TYPE_SOFTWARE &&
		(event->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 event->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS));
}

// `text` is "pmu/terms/modifiers".
static bool resolve_pmu_form(struct resolver *r, char *text, const char *typed)
{
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/");
	text += *text == ':';
	if (*text && !is_modifiers(text))
		return problem_set(r->problem,
				   "unknown modifier '%s'; use u (user), k "
				   "(kernel) or p (precise)",
				   text);
	apply_modifiers(r, text);

	const struct cpu_id *cpu = &r->catalog->cpu;
	size_t kind = find_core_pmu(cpu, pmu);
	bool on_core = kind < cpu->kind_count;
	char directory[sizeof(PMU_DIRECTORY) + MAX_COUNTER_NAME], type[16];
	snprintf(directory, sizeof(directory), PMU_DIRECTORY "/%s",
		 on_core && cpu->kinds[kind].pmu[0] ? cpu->kinds[kind].pmu
						    : pmu);
	if (!on_core &&
	    !read_short_file(type, sizeof(type), "%s/type", directory))
		return problem_set(r->problem,
				   "there is no PMU '%s' in " PMU_DIRECTORY,
				   pmu);
	if (!terms[0])
		return problem_set(r->problem,
				   "nothing is between the slashes");

	char *term = strsep(&terms, ",");
	if (on_core && find_on_kind(r, kind, term))
		term = strsep(&terms, ",");
	else
		add_event(r, on_core ? kind : 0, typed);
	struct event *event = &r->events[0];
	if (!on_core)
		event->type = strtoul(type, NULL, 10);
	for (; term; term = strsep(&terms, ",")) {
		event->name = typed;
		term += strspn(term, " ");
		if (!apply_pmu_term(r, directory,
				    on_core ? r->catalog->layout : &layout_raw,
				    term))
			return false;
	}
	if (happens_in_kernel(event))
		r->modes = MODES_BOTH;
	return true;
}

static bool apply_attribute(struct resolver *r, const char *name,
			    uint64_t value)
{
	const struct {
		const char *name;
		int *place;
		unsigned max;
	} settings[] = {
		{ "user", &r->user, 1 },
		{ "system", &r->kernel, 1 },
		{ "precise", &r->precise_ip, 3 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (strcasecmp(settings[i].name, name) != 0)
			continue;
		*settings[i].place = (int)value;
		return value <= settings[i].max ||
		       problem_set(r->problem, "~%s is from 0 to %u", name,
				   settings[i].max);
	}
	for (size_t i = 0; i < r->count; i++) {
		if (r->events[i].is_generic)
			return problem_set(r->problem,
					   "a generic event takes ~user, "
					   "~system and ~precise, not ~%s",
					   name);
		if (!layout_set(r->catalog->layout, name, value,
				r->events[i].config, r->problem))
			return false;
	}
	return true;
}

// `text` is "name=value~name=value".
static bool apply_attributes(struct resolver *r, char *text)
{
	const char *seen[MAX_ATTRIBUTES];
	size_t count = 0;
	for (char *term; (term = strsep(&text, "~")); seen[count++] = term) {
		cut_modifiers(r, term);
		uint64_t value;
		if (!strchr(term, '=') || count == MAX_ATTRIBUTES)
			return problem_set(r->problem,
					   "write an attribute as ~NAME=VALUE");
		if (!parse_term(term, &value, r->problem) ||
		    !apply_attribute(r, term, value))
			return false;
		for (size_t i = 0; i < count; i++) {
			if (strcasecmp(seen[i], term) == 0)
				return problem_set(r->problem,
						   "~%s is given twice", term);
		}
	}
	return true;
}

static bool choose_modes(struct resolver *r)
{
	if (r->user == NOT_GIVEN)
		r->user = r->modes != MODES_KERNEL;
	if (r->kernel == NOT_GIVEN)
		r->kernel = r->modes == MODES_KERNEL ||
			    r->modes == MODES_BOTH || !r->user;
	if (!r->user && !r->kernel)
		return problem_set(
			r->problem,
			"would count in neither user nor kernel mode");
	if (r->modes == MODES_BOTH && !r->kernel)
		return problem_set(r->problem, "happens only in the kernel, so "
					       "user mode alone would read 0");
	return true;
}

static void fill_entry(const struct resolver *r, const struct event *event,
		       struct counter_entry *entry)
{
	snprintf(entry->int_name, sizeof(entry->int_name), "%s", event->name);
	entry->use_perf_event_type = true;
	entry->type = event->type;
	entry->config = event->config[0];
	entry->config1 = event->config[1];
	entry->config2 = event->config[2];
	entry->count_user = r->user;
	entry->count_kernel = r->kernel;
	entry->precise_ip =
		r->precise_ip == NOT_GIVEN ? event->precise_ip : r->precise_ip;
	entry->period = r->period ? r->period : event->period;
	entry->timecvt = event->type == PERF_TYPE_HARDWARE &&
			 (uint32_t)entry->config == PERF_COUNT_HW_CPU_CYCLES;
}

// Takes a final "/N" off `text`. -1 without one.
static int32_t cut_register(char *text)
{
	char *slash = strrchr(text, '/');
	uint64_t number;
	if (!slash || !number_parse_prefixed(slash + 1, &number) ||
	    number > INT32_MAX)
		return -1;
	*slash = '\0';
	return (int32_t)number;
}

bool resolve_counter(const struct catalog *catalog, const char *typed,
		     struct resolved *ret, struct problem *problem)
{
	char name[MAX_COUNTER_NAME], work[MAX_COUNTER_NAME];
	if (snprintf(name, sizeof(name), "%s", typed) >= MAX_COUNTER_NAME)
		return problem_set(problem,
				   "counter '%.40s...' is longer than %d bytes",
				   typed, MAX_COUNTER_NAME - 1);
	size_t pmu_length = pmu_form_length(name);
	int32_t reg = cut_register(name + pmu_length);
	memcpy(work, name, sizeof(work));
	char *attributes = work + pmu_length;
	strsep(&attributes, "~");

	struct resolver r = { .catalog = catalog,
			      .problem = problem,
			      .user = NOT_GIVEN,
			      .kernel = NOT_GIVEN,
			      .precise_ip = NOT_GIVEN };
	if (!pmu_length && strchr(work, '/'))
		return problem_set(problem,
				   "%s: write PMU/TERMS/ with both slashes, or "
				   "NAME/REGISTER",
				   typed);
	if (!pmu_length && !resolve_name(&r, work))
		return false;
	if ((pmu_length && !resolve_pmu_form(&r, work, name)) ||
	    !apply_attributes(&r, attributes))
		return problem_wrap(problem, "%s", typed);
	*ret = (struct resolved){
		.count = r.count,
		.fixed_modes = r.modes != MODES_ANY || r.user != NOT_GIVEN ||
			       r.kernel != NOT_GIVEN,
		.fixed_period = r.period,
	};
	if (!choose_modes(&r))
		return problem_wrap(problem, "%s", typed);
	for (size_t i = 0; i < r.count; i++) {
		struct counter_entry *entry = &ret->entries[i];
		// Attributes can change the code into another event's, so the
		// entry takes the name as typed and not the table's.
		if (attributes && !r.events[i].is_generic)
			r.events[i].name = name;
		fill_entry(&r, &r.events[i], entry);
		snprintf(entry->name, sizeof(entry->name), "%s",
			 r.label && r.label[0] ? r.label : name);
		entry->reg = reg;
		ret->kinds[i] = r.events[i].kind;
		ret->is_unimplemented |=
			r.events[i].is_from_table && entry->config < 64 &&
			catalog->unimplemented[ret->kinds[i]] >> entry->config &
				1;
	}
	return true;
}

bool resolve_to_open(const struct catalog *catalog, const char *typed,
		     struct resolved *ret, struct problem *problem)
{
	if (!resolve_counter(catalog, typed, ret, problem))
		return false;
	if (ret->is_unimplemented) {
		ret->count = 1;
		ret->entries[0].type = PMU_TYPE_NONE;
	}
	return true;
}

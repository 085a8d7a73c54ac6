#include "analyzer/input/perf/perf_events.h"

#include "common/safe/affix.h"
#include "common/safe/perf/cpu_id.h"

enum {
	// perf's events get the weight sources from here on. These lie above
	// the sources of our own counters, so the analyzer does not look for an
	// exact total to scale them to.
	FIRST_SOURCE = 1000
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

// Makes a unique metric name from `perf_name`, which may be NULL; a new string.
// It can have no colon, because colons separate the items of a list of metrics.
static char *metric_name(const struct perf_header *header,
			 const struct experiment *experiment,
			 const struct perf_event *event, const char *perf_name)
{
	size_t index = event - header->events.items;
	char *name = xstrdup(perf_name ?: "");
	// Drop the terms of a generic event, as in "cycles/period=1000/u". For
	// a raw event or a named PMU they say what is counted, so they stay.
	char *slash = strchr(name, '/');
	if (slash && slash[strcspn(slash, ",=")] == '=' &&
	    event->attr.type != PERF_TYPE_RAW &&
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
static void note_event(const struct perf_event *event,
		       struct experiment *experiment)
{
	const struct perf_event_attr *attr = &event->attr;
	if ((attr->sample_type & PERF_SAMPLE_READ) &&
	    (attr->read_format & PERF_FORMAT_GROUP))
		notes_add(&experiment->notes,
			  "Counters that perf only read at a group leader's "
			  "samples (:S) are left out.");
	if (perf_event_has_lbr_stacks(event))
		notes_add(&experiment->notes,
			  "The callers come from the CPU's last branch "
			  "records, which hold only the innermost 16 or 32.");
	else if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
		 !perf_event_is_off_cpu(event))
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

// On a hybrid CPU, perf opens an event once for each kind of core, and puts
// that kind's PMU in its name: "cpu_atom/cycles/u". Returns the name without
// the PMU, "cycles", as a new string. Returns NULL for any other event. That
// includes one given by its code, which may mean something else on each kind.
static char *name_on_any_core(const struct perf_event *event)
{
	const char *slash = event->name ? strchr(event->name, '/') : NULL;
	if (!slash)
		return NULL;
	AUTO_FREE char *pmu = xstrndup(event->name, slash - event->name);
	if (!starts_with(pmu, "cpu_") && !starts_with(pmu, "armv") &&
	    !(starts_with(pmu, "apple_") && ends_with(pmu, "_pmu")))
		return NULL;
	const char *name = slash + 1;
	size_t length = strcspn(name, "/:,=");
	bool is_code = name[length] == '=' ||
		       (*name == 'r' &&
			strspn(name + 1, "0123456789abcdefx") + 1 == length);
	return length && !is_code ? xstrndup(name, length) : NULL;
}

// Whether `other` is the event `name` in the same modes, on another kind of
// core.
static bool is_counterpart(const struct perf_event *event, const char *name,
			   const struct perf_event *other)
{
	AUTO_FREE char *other_name = name_on_any_core(other);
	return other_name && strcasecmp(name, other_name) == 0 &&
	       modes_of(&event->attr) == modes_of(&other->attr) &&
	       strncmp(event->name, other->name,
		       strcspn(event->name, "/") + 1) != 0;
}

// If the event has counterparts on other kinds of core, adds a channel for
// their sum. It comes before their own channels, so that reports sort by it.
static void add_sum_of_cores(struct perf_header *header,
			     struct experiment *experiment,
			     struct perf_event *event)
{
	AUTO_FREE char *name = name_on_any_core(event);
	if (!name || event->sum_source)
		return;
	uint32_t source = FIRST_SOURCE + header->events.count +
			  (event - header->events.items);
	// An event that was recorded twice must not be added twice, so the sum
	// takes only one event from each kind of core.
	VECTOR(struct perf_event *) parts = { 0 };
	vector_push(&parts, event);
	vector_for_each(other, &header->events) {
		bool joins = !other->sum_source && parts.count < MAX_CORE_KINDS;
		vector_for_each(part, &parts)
			joins = joins && is_counterpart(*part, name, other);
		if (joins)
			vector_push(&parts, other);
	}
	if (parts.count > 1) {
		vector_for_each(part, &parts)
			(*part)->sum_source = source;
		static const char *const modifiers[] = { "", ":u", ":k", "" };
		AUTO_FREE char *perf_name =
			concat(name, modifiers[modes_of(&event->attr)], NULL);
		char *sum_name =
			metric_name(header, experiment, event, perf_name);
		struct channel channel = {
			.source = source,
			.name = experiment_own(experiment, sum_name),
			.unit = UNIT_EVENTS,
		};
		vector_push(&experiment->channels, channel);
	}
	vector_deinit(&parts);
}

void perf_add_channels(struct perf_header *header,
		       struct experiment *experiment)
{
	add_clock(header, experiment);
	vector_for_each(event, &header->events) {
		if (!event->has_samples)
			continue;
		note_event(event, experiment);
		if (event->is_cpu_time)
			continue;
		add_sum_of_cores(header, experiment, event);
		bool is_time =
			is_timed(&event->attr) || perf_event_is_off_cpu(event);
		event->source = FIRST_SOURCE + (event - header->events.items);
		char *name =
			metric_name(header, experiment, event, event->name);
		struct channel channel = {
			.source = event->source,
			.name = experiment_own(experiment, name),
			.title = is_time ? name : NULL,
			.unit = is_time ? UNIT_NS : UNIT_EVENTS,
			.hidden = event->sum_source,
		};
		vector_push(&experiment->channels, channel);
	}
}

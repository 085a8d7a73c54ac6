#include "collector/cli/plan.h"

#include <errno.h>

#include "collector/engine/offcpu/offcpu.h"
#include "collector/engine/preload/preload.h"
#include "collector/engine/ring/ring.h"
#include "collector/store/notes.h"
#include "common/safe/perf/perf_refusal.h"
#include "common/safe/program_kind.h"
#include "hwctables/listing/listing.h"

struct error *plan_look_up_counters(const struct options *options,
				    struct counter_list *list)
{
	if (!options->counters.count)
		return NULL;
	struct catalog *catalog;
	struct problem problem;
	if (!catalog_open(NULL, &catalog, &problem))
		return error_new("%s", problem.text);
	list->has_studies = options->studies.count;
	bool understood = true;
	vector_for_each(argument, &options->counters)
		understood =
			understood &&
			counter_list_add(list, catalog, *argument, &problem);
	catalog_close(catalog);
	return understood ? NULL : error_usage("%s", problem.text);
}

static struct perf_event_attr sampling_attr(const struct counter_entry *entry)
{
	struct perf_event_attr attr;
	counter_entry_to_attr(entry, &attr);
	attr.sample_period = entry->period;
	return attr;
}

static bool can_sample(const struct counter_entry *entry)
{
	return perf_event_probe(sampling_attr(entry)) == 0;
}

struct error *plan_list_counters(FILE *out)
{
	struct catalog *catalog;
	struct problem problem;
	if (!catalog_open(NULL, &catalog, &problem))
		return error_new("%s", problem.text);
	listing_print_counters(out, catalog, can_sample);
	catalog_close(catalog);
	return NULL;
}

struct error *plan_list_studies(FILE *out)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct problem problem;
	if (!catalog_open(NULL, &catalog, &problem))
		return error_new("%s", problem.text);
	return listing_print_studies(out, catalog, can_sample);
}

// Returns why the task clock cannot be sampled, or NULL if it can.
static const char *clock_refusal(bool in_kernel, char cause[PERF_REFUSAL_SIZE])
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = NS_PER_MS,
					.exclude_kernel = !in_kernel,
					.exclude_hv = 1 };
	int number = perf_event_probe(attr);
	return number ? perf_refusal_explain(&attr, 0, number, cause) : NULL;
}

// Returns why this counter cannot be sampled, or NULL if it can.
static const char *counter_refusal(const struct options *options,
				   const struct counter_entry *entry,
				   char cause[PERF_REFUSAL_SIZE])
{
	struct perf_event_attr attr = sampling_attr(entry);
	int number = perf_event_probe(attr);
	if (number)
		return perf_refusal_explain(&attr, 0, number, cause);
	if (entry->count_kernel &&
	    (options->engine == ENGINE_PRELOAD ||
	     options->action == ACTION_PRINT_ENVIRONMENT))
		return "events in the kernel need the ring engine (leave out "
		       "--engine preload or -n)";
	return NULL;
}

void plan_add_refusal(struct refusal_list *refusals, const char *name,
		      const char *cause)
{
	vector_for_each(refusal, refusals) {
		if (strcmp(refusal->cause, cause) == 0) {
			refusal->names =
				reconcat(refusal->names, refusal->names, ", ",
					 name, NULL);
			return;
		}
	}
	vector_push(refusals,
		    (struct refusal){ xstrdup(cause), xstrdup(name) });
}

struct error *plan_report_refusals(const struct options *options,
				   struct refusal_list *refusals,
				   const char *outcome)
{
	struct error *err = NULL;
	vector_for_each(refusal, refusals) {
		if (!options->strict)
			note("cannot count %s: %s%s", refusal->names,
			     refusal->cause, outcome);
		else if (!err)
			err = error_new("cannot count %s: %s", refusal->names,
					refusal->cause);
		free(refusal->names);
		free(refusal->cause);
	}
	vector_deinit(refusals);
	return err;
}

// Returns the set of counters that cannot be sampled. On a hybrid CPU, a
// counter that is refused on one kind of core is dropped on all, since a count
// from only some cores would be a wrong number.
static uint64_t find_refused_tags(const struct options *options,
				  const struct descriptor *descriptor,
				  struct refusal_list *refusals)
{
	uint64_t tags = 0;
	for (size_t i = 0; i < descriptor->counter_count; i++) {
		const struct counter_entry *entry = &descriptor->counters[i];
		char buffer[PERF_REFUSAL_SIZE];
		const char *cause = counter_refusal(options, entry, buffer);
		if (cause && !(tags >> entry->tag & 1)) {
			tags |= 1ULL << entry->tag;
			plan_add_refusal(refusals, entry->name, cause);
		}
	}
	return tags;
}

static void remove_tags(struct descriptor *descriptor, uint64_t tags)
{
	size_t kept = 0;
	for (size_t i = 0; i < descriptor->counter_count; i++)
		if (!(tags >> descriptor->counters[i].tag & 1))
			descriptor->counters[kept++] = descriptor->counters[i];
	descriptor->counter_count = kept;
}

static struct error *drop_refused_counters(const struct options *options,
					   struct descriptor *descriptor)
{
	struct refusal_list refusals = { 0 };
	uint64_t tags = find_refused_tags(options, descriptor, &refusals);
	const char *outcome = "";
	// The variables that -n prints may be meant for another machine, so
	// they keep the counters that this one refuses.
	if (tags && options->action != ACTION_PRINT_ENVIRONMENT) {
		remove_tags(descriptor, tags);
		outcome = descriptor->counter_count
				  ? "; going on with the other counters"
				  : "; profiling by the clock instead";
		if (!descriptor->counter_count && !descriptor->clock_period_us)
			descriptor->clock_period_us = DEFAULT_CLOCK_PERIOD_US;
	}

	return plan_report_refusals(options, &refusals, outcome);
}

static const char *first_kernel_counter(const struct descriptor *descriptor)
{
	for (size_t i = 0; i < descriptor->counter_count; i++)
		if (descriptor->counters[i].count_kernel)
			return descriptor->counters[i].name;
	return NULL;
}

// Returns why the preload library cannot do this run, or NULL if it can.
static char *reason_for_ring(const struct sampling_plan *plan,
			     const char *program_path)
{
	enum program_kind kind =
		program_path ? program_kind_of(program_path) : PROGRAM_UNKNOWN;
	if (kind == PROGRAM_PRIVILEGED)
		note("%s is %s, so the kernel lets no user profile it; run "
		     "collect as its owner, or on a plain copy",
		     program_path, program_kind_phrase(kind));
	else if (kind != PROGRAM_UNKNOWN && kind != PROGRAM_DYNAMIC)
		return xasprintf("%s is %s", lbasename(program_path),
				 program_kind_phrase(kind));
	const char *counter = first_kernel_counter(&plan->settings.descriptor);
	if (counter)
		return xasprintf("%s counts in the kernel", counter);
	return plan->settings.clock_has_kernel_frames
		       ? xstrdup("the clock stands in for a kernel counter")
		       : NULL;
}

// Returns why the ring engine is used, for messages, or NULL if the preload
// engine is.
static char *choose_engine(const struct options *options,
			   const char *program_path,
			   const struct sampling_plan *plan)
{
	if (options->attach_pid)
		return xstrdup("the process runs already");
	if (options->engine == ENGINE_RING)
		return xstrdup("as asked");

	AUTO_FREE char *reason = reason_for_ring(plan, program_path);
	char buffer[PERF_REFUSAL_SIZE];
	const char *obstacle =
		!reason ? NULL
		: options->engine == ENGINE_PRELOAD ||
				options->action == ACTION_PRINT_ENVIRONMENT
			? "it was ruled out (by --engine preload or -n)"
			: clock_refusal(false, buffer);
	if (reason && !obstacle)
		return TAKE(reason);
	if (reason)
		note("%s, so it is not sampled: that takes the ring engine, "
		     "and %s",
		     reason, obstacle);
	return NULL;
}

// Has the ring engine sample kernel mode too, if that is allowed. This applies
// to the clock, and to each counter whose modes the user did not name.
static void choose_modes(struct sampling_plan *plan, uint64_t fixed_modes,
			 const char *reason)
{
	char buffer[PERF_REFUSAL_SIZE];
	// Nothing can be sampled at all. The engine reports why when it opens
	// its events.
	if (clock_refusal(false, buffer))
		return;
	const char *cause = clock_refusal(true, buffer);
	if (cause) {
		note("using the ring engine (%s), in user mode only, so system "
		     "time is <unsampled>: %s",
		     reason, cause);
		return;
	}
	note("using the ring engine (%s), in user and kernel mode", reason);
	plan->settings.clock_sees_kernel = true;
	for (size_t i = 0; i < plan->settings.descriptor.counter_count; i++) {
		struct counter_entry *entry =
			&plan->settings.descriptor.counters[i];
		entry->count_kernel |= !(fixed_modes >> entry->tag & 1);
	}
}

// The tracers run inside the process, and the ring engine loads nothing there.
// So they are dropped, or under --strict the run fails.
static struct error *drop_tracers(const struct options *options,
				  struct descriptor *descriptor,
				  const char *reason)
{
	if (options->strict)
		return error_new("cannot trace the heap, locks or I/O: %s",
				 reason);
	note("the heap, locks and I/O are not traced: that takes the preload "
	     "engine, and %s",
	     reason);
	descriptor->trace_heap = descriptor->trace_locks =
		descriptor->trace_io = false;
	descriptor->heap_sample_bytes = 0;
	if (!descriptor->clock_period_us && !descriptor->counter_count)
		descriptor->clock_period_us = DEFAULT_CLOCK_PERIOD_US;
	return NULL;
}

static struct error *fill_plan(const struct options *options,
			       const char *program_path,
			       struct sampling_plan *plan)
{
	struct descriptor *descriptor = &plan->settings.descriptor;
	AUTO_FREE struct counter_list *list = xcalloc(1, sizeof(*list));
	if (descriptor->wall && !descriptor->clock_period_us)
		return error_usage(
			"--wall needs the CPU clock; leave out -p off");
	if (descriptor->wall && options->action == ACTION_PRINT_ENVIRONMENT)
		return error_usage("--wall needs collect itself to watch the "
				   "program; leave out -n");
	list->clock_period_us = descriptor->clock_period_us;
	struct error *err = plan_look_up_counters(options, list);
	if (err)
		return err;
	counter_list_to_descriptor(list, descriptor);

	// A user who names a counter of kernel mode wants to see the kernel's
	// frames. The clock's samples get them too, so that they appear even if
	// that counter is refused.
	char buffer[PERF_REFUSAL_SIZE];
	plan->settings.clock_has_kernel_frames =
		first_kernel_counter(descriptor) &&
		options->engine != ENGINE_PRELOAD &&
		options->action != ACTION_PRINT_ENVIRONMENT &&
		!clock_refusal(true, buffer);
	err = drop_refused_counters(options, descriptor);
	if (err)
		return err;
	if (!descriptor->clock_period_us && !descriptor->counter_count &&
	    !descriptor_traces(descriptor))
		note("the clock is off and no counter is named, so only "
		     "resource use is recorded");

	AUTO_FREE char *reason = choose_engine(options, program_path, plan);
	if (reason && descriptor_traces(descriptor)) {
		err = drop_tracers(options, descriptor, reason);
		if (err)
			return err;
	}
	if (reason)
		choose_modes(plan, list->fixed_modes, reason);
	plan->engines[plan->engine_count++] =
		reason ? &ring_engine : &preload_engine;
	if (descriptor->wall)
		plan->engines[plan->engine_count++] = &offcpu_engine;
	plan->settings.is_preloaded = !reason;
	struct writer text = writer_of(plan->settings.descriptor_text,
				       sizeof(plan->settings.descriptor_text));
	descriptor_print(descriptor, &text);
	return writer_string(&text) ? NULL
				    : error_usage("the counters' names are "
						  "too long; name fewer");
}

struct error *plan_create(const struct options *options,
			  const char *program_path, struct sampling_plan **ret)
{
	struct sampling_plan *plan = xcalloc(1, sizeof(*plan));
	plan->settings.descriptor = options->descriptor;
	plan->target = options_target(options, program_path);
	plan->destination = options_destination(options);
	plan->archive = options->archive;
	plan->verbose = options->verbose;
	if (options->follow_pattern)
		plan->settings.follow_pattern =
			concat("^(", options->follow_pattern, ")$", NULL);
	struct error *err = fill_plan(options, program_path, plan);
	if (err)
		plan_destroy(plan);
	else
		*ret = plan;
	return err;
}

void plan_destroy(struct sampling_plan *plan)
{
	free(plan->settings.follow_pattern);
	free(plan);
}

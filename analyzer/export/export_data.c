#include "analyzer/export/export_data.h"

#include <inttypes.h>

#include "analyzer/export/export.h"
#include "analyzer/object/source.h"
#include "analyzer/query/selection.h"
#include "analyzer/views/naming.h"
#include "analyzer/views/run_facts.h"
#include "common/base/text.h"
#include "common/safe/recording/manifest.h"

const char *export_data_text(struct export_data *data, const char *text)
{
	if (!text)
		return NULL;
	char *copy = text_printable(text);
	vector_push(&data->strings.strings, copy);
	return copy;
}

const char *export_data_redacted(struct export_data *data, enum text_kind kind,
				 const char *text)
{
	AUTO_FREE char *redacted =
		text ? redact(&data->redaction, kind, text) : NULL;
	return export_data_text(data, redacted);
}

const char *export_data_command(struct export_data *data, const struct run *run)
{
	if (data->has_arguments)
		return export_data_text(data, run_command(&data->strings, run));
	return export_data_redacted(data, TEXT_NOTE,
				    run_program(data->profile, run));
}

static uint32_t number_object(struct export_data *data,
			      struct index_map *numbers, struct object *object)
{
	if (!object)
		return INDEX_NONE;
	uint32_t number = index_map_intern(numbers, (uintptr_t)object,
					   data->objects.count);
	if (number == data->objects.count)
		vector_push(&data->objects, object);
	return number;
}

static bool is_first_program(const struct profile *profile,
			     const struct object *object)
{
	return object && profile->processes.count &&
	       strcmp(object_name(object), profile->processes.items[0].name) ==
		       0;
}

// Names the functions and numbers their objects. `each` has one site for each
// function. The program's executable is numbered first, because pprof takes the
// first mapping for the main binary; the user's other objects follow.
static void name_functions(struct export_data *data,
			   const struct analysis *analysis,
			   const struct call_tree *each)
{
	AUTO(labeller_deinit) struct labeller labeller;
	labeller_init(&labeller, analysis, each, PER_FUNCTION, &data->strings);
	AUTO(index_map_deinit) struct index_map objects = { 0 };
	vector_for_each(site, &each->sites)
		if (is_first_program(analysis->profile, site->function->object))
			number_object(data, &objects, site->function->object);
	vector_for_each(site, &each->sites)
		if (function_code_kind(site->function) == CODE_PROGRAM)
			number_object(data, &objects, site->function->object);

	for (size_t i = 0; i < each->sites.count; i++) {
		const struct function *function = each->sites.items[i].function;
		struct named_function named = {
			.function = function,
			.name = export_data_text(data,
						 site_label(&labeller, i)),
			.brief_name = export_data_text(
				data, site_brief_label(&labeller, i)),
			.file = export_data_text(data, function->file),
			.object =
				number_object(data, &objects, function->object),
		};
		if (!named.brief_name || analysis->settings.has_chosen_names)
			named.brief_name = named.name;
		vector_push(&data->functions, named);
	}
}

void export_data_name_tree(struct export_data *data,
			   const struct analysis *analysis,
			   const struct call_tree *tree)
{
	data->profile = analysis->profile;
	data->query = analysis->query;
	data->tree = tree;
	data->function_of_site = XNEWVEC(uint32_t, tree->sites.count);
	AUTO(index_map_deinit) struct index_map numbers = { 0 };
	struct call_tree each = { 0 };
	for (size_t i = 0; i < tree->sites.count; i++) {
		const struct site *site = &tree->sites.items[i];
		uint32_t number = index_map_intern(
			&numbers, site->function_index, each.sites.count);
		if (number == each.sites.count)
			vector_push(&each.sites,
				    (struct site){ .function = site->function,
						   .function_index = number });
		data->function_of_site[i] = number;
	}
	name_functions(data, analysis, &each);
	vector_deinit(&each.sites);
}

// Adds a note for each selection in force. Whoever receives the export has not
// seen the command line, and could take it for the whole profile.
static void add_selection_notes(struct export_data *data)
{
	static const char *const phrases[SELECTOR_COUNT] = {
		[SELECT_THREADS] = "threads",
		[SELECT_LWPS] = "thread ids",
		[SELECT_CPUS] = "CPUs",
		[SELECT_SAMPLES] = "intervals",
		[SELECT_PROCESSES] = "processes",
		[SELECT_PIDS] = "process ids",
		[SELECT_RANKS] = "ranks",
		[SELECT_EXPERIMENTS] = "experiments",
		[SELECT_TIME] = "seconds",
		[SELECT_LABELS] = "labels",
		[SELECT_FILTER] = "events that pass",
		[SELECT_FOCUS] = "stacks with",
		[SELECT_IGNORE] = "stacks without",
	};
	for (size_t i = 0; i < SELECTOR_COUNT; i++) {
		const char *text = query_selection(data->query, i);
		if (text)
			vector_push(
				&data->notes,
				report_format(&data->strings,
					      "Only a part was exported: "
					      "%s %s.",
					      phrases[i] ?: "selection",
					      export_data_text(data, text)));
	}
}

struct error *export_data_init(struct export_data *data,
			       struct analysis *analysis,
			       enum granularity granularity)
{
	struct error *err = analysis_export_metric(analysis, &data->weight);
	if (err)
		return err;
	struct profile *profile = analysis->profile;
	export_data_name_tree(data, analysis,
			      query_tree(analysis->query, granularity));
	vector_for_each(metric, &profile->metrics)
		if (!(*metric)->formula)
			vector_push(&data->metrics, *metric);
	data->has_arguments = analysis->settings.exports_arguments;
	if (!data->has_arguments)
		redaction_init(&data->redaction, profile);
	data->command = export_data_command(data, profile->runs.items);
	add_selection_notes(data);
	vector_for_each(note, &profile->notes)
		vector_push(&data->notes,
			    export_data_redacted(data, TEXT_NOTE, *note));
	return NULL;
}

void export_data_deinit(struct export_data *data)
{
	vector_deinit(&data->metrics);
	vector_deinit(&data->functions);
	vector_deinit(&data->objects);
	vector_deinit(&data->notes);
	redaction_deinit(&data->redaction);
	free(data->function_of_site);
	report_deinit(&data->strings);
}

enum code_kind function_code_kind(const struct function *function)
{
	if (!function->object)
		return CODE_NONE;
	if (strcmp(object_path(function->object), "[kernel]") == 0)
		return CODE_KERNEL;
	return source_is_library(function->object, function->file ?: "")
		       ? CODE_SYSTEM
		       : CODE_PROGRAM;
}

const char *export_data_thread_name(struct export_data *data,
				    const struct thread *thread)
{
	const struct profile *profile = data->profile;
	uint32_t run = profile->processes.items[thread->process].run;
	int64_t rank = profile->runs.items[run].experiment->rank;
	const char *name = export_data_redacted(data, TEXT_NAME, thread->name);
	return rank < 0 ? name
			: report_format(&data->strings, "rank %" PRId64 ": %s",
					rank, name);
}

const char *export_data_build_id(struct export_data *data,
				 const struct object *object)
{
	struct bytes id = object_build_id(object);
	char *text = xcalloc(2 * id.size + 1, 1);
	for (size_t i = 0; i < id.size; i++)
		sprintf(text + 2 * i, "%02x", ((const uint8_t *)id.data)[i]);
	vector_push(&data->strings.strings, text);
	return text;
}

uint64_t export_data_duration_ns(const struct export_data *data)
{
	uint64_t duration_ns = 0;
	vector_for_each(run, &data->profile->runs)
		duration_ns = MAX(duration_ns, run->duration_ns);
	return duration_ns;
}

uint64_t export_data_start_date_ns(const struct export_data *data)
{
	uint64_t date_ns;
	return experiment_number(data->profile->runs.items[0].experiment,
				 MANIFEST_START_DATE_NS, &date_ns)
		       ? date_ns
		       : 0;
}

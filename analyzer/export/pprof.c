// pprof's format: a gzipped profile.proto message. It has one sample for each
// pair of a stack and a thread.
#include "analyzer/export/export.h"
#include "analyzer/export/export_data.h"
#include "analyzer/export/gzip.h"
#include "analyzer/query/events.h"
#include "common/base/activity.h"
#include "common/base/string_table.h"

// Field numbers, by message.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_TEXT = 2,

	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

enum {
	WIRE_VARINT = 0,
	WIRE_SIZED = 2,
};

struct stack_in_thread {
	uint32_t node, thread;
};

struct pprof {
	struct export_data data;
	struct buffer out;
	struct string_table strings;
	struct index_map file_strings; // By the pointer to a site's file.
	struct index_map function_ids; // By function and file.
	bool *has_location; // By the innermost site at an address.

	struct index_map sample_indexes;
	VECTOR(struct stack_in_thread) samples;
	VECTOR(uint64_t) values; // By sample and metric.
	const char *(*thread_labels)[3];
};

static void pprof_deinit(struct pprof *pprof)
{
	export_data_deinit(&pprof->data);
	buffer_deinit(&pprof->out);
	string_table_deinit(&pprof->strings);
	index_map_deinit(&pprof->file_strings);
	index_map_deinit(&pprof->function_ids);
	index_map_deinit(&pprof->sample_indexes);
	vector_deinit(&pprof->samples);
	vector_deinit(&pprof->values);
	free(pprof->has_location);
	free(pprof->thread_labels);
}

static void put_number(struct buffer *message, unsigned field, uint64_t value)
{
	buffer_varint(message, field << 3 | WIRE_VARINT);
	buffer_varint(message, value);
}

static void put_string(struct pprof *pprof, struct buffer *message,
		       unsigned field, const char *text)
{
	put_number(message, field, string_table_intern(&pprof->strings, text));
}

// Adds a length-delimited field, which holds a nested message or packed
// numbers. It empties `part`, which can then be used again.
static void put_part(struct buffer *message, unsigned field,
		     struct buffer *part)
{
	buffer_varint(message, field << 3 | WIRE_SIZED);
	buffer_sized(message, part->items, part->count);
	buffer_deinit(part);
}

static void put_sample_types(struct pprof *pprof)
{
	vector_for_each(metric, &pprof->data.metrics) {
		struct buffer type = { 0 };
		const char *name =
			export_data_text(&pprof->data, (*metric)->name);
		put_string(pprof, &type, VALUE_TYPE_NAME, name);
		put_string(pprof, &type, VALUE_TYPE_UNIT,
			   (*metric)->unit == UNIT_NS	   ? "nanoseconds"
			   : (*metric)->unit == UNIT_BYTES ? "bytes"
							   : "count");
		put_part(&pprof->out, PROFILE_SAMPLE_TYPE, &type);
		if (*metric == pprof->data.weight)
			put_string(pprof, &pprof->out,
				   PROFILE_DEFAULT_SAMPLE_TYPE, name);
	}
}

// Our addresses are link-time ones. Each mapping starts at 0 and covers
// everything, so that pprof uses them as they are and subtracts no load
// address.
static void put_mappings(struct pprof *pprof)
{
	struct export_data *data = &pprof->data;
	for (size_t i = 0; i < data->objects.count; i++) {
		const struct object *object = data->objects.items[i];
		struct buffer mapping = { 0 };
		put_number(&mapping, MAPPING_ID, i + 1);
		put_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
		put_string(pprof, &mapping, MAPPING_FILE,
			   export_data_text(data, object_path(object)));
		put_string(pprof, &mapping, MAPPING_BUILD_ID,
			   export_data_build_id(data, object));
		for (unsigned field = MAPPING_HAS_FUNCTIONS;
		     field <= MAPPING_HAS_INLINE_FRAMES; field++)
			put_number(&mapping, field, true);
		put_part(&pprof->out, PROFILE_MAPPING, &mapping);
	}
}

static uint32_t file_string(struct pprof *pprof, const char *file)
{
	uint32_t index = index_map_find(&pprof->file_strings, (uintptr_t)file);
	if (index != INDEX_NONE)
		return index;
	const char *text = export_data_text(&pprof->data, file ?: "");
	return index_map_intern(&pprof->file_strings, (uintptr_t)file,
				string_table_intern(&pprof->strings, text));
}

// Returns the id of a site's Function message, and writes that on first use. In
// pprof the file belongs to the function and not to the line, so a function
// with lines in two files needs two messages.
static uint32_t function_id(struct pprof *pprof, uint32_t site)
{
	struct export_data *data = &pprof->data;
	uint32_t number = data->function_of_site[site];
	const struct named_function *named = &data->functions.items[number];
	uint32_t file = file_string(pprof, data->tree->sites.items[site].file);
	uint32_t new_id = pprof->function_ids.count + 1;
	uint32_t id = index_map_intern(&pprof->function_ids,
				       (uint64_t)number << 32 | file, new_id);
	if (id != new_id)
		return id;

	struct buffer function = { 0 };
	put_number(&function, FUNCTION_ID, id);
	put_string(pprof, &function, FUNCTION_NAME, named->name);
	// If the system name equals the name, pprof tries to simplify it, and
	// strips whatever is in <> or (). So it is written only if it differs.
	const char *mangled =
		export_data_text(data, named->function->names[NAME_MANGLED]);
	if (strcmp(mangled, named->name) != 0)
		put_string(pprof, &function, FUNCTION_SYSTEM_NAME, mangled);
	put_number(&function, FUNCTION_FILE, file);
	put_number(&function, FUNCTION_START_LINE, named->function->line);
	put_part(&pprof->out, PROFILE_FUNCTION, &function);
	return id;
}

// Writes a Location: one address, with a Line for each function that is inlined
// there and one for the function that holds them. `node` is the innermost of
// those frames, and its site serves as the id.
static void put_location(struct pprof *pprof, uint32_t node)
{
	const struct call_tree *tree = pprof->data.tree;
	uint32_t site = tree->nodes.items[node].site;
	uint32_t object = export_data_function_at(&pprof->data, node)->object;
	struct buffer location = { 0 };
	put_number(&location, LOCATION_ID, site);
	if (object != INDEX_NONE)
		put_number(&location, LOCATION_MAPPING, object + 1);
	put_number(&location, LOCATION_ADDRESS,
		   tree->sites.items[site].elf_addr);
	do {
		site = tree->nodes.items[node].site;
		node = tree->nodes.items[node].parent;
		struct buffer line = { 0 };
		put_number(&line, LINE_FUNCTION, function_id(pprof, site));
		put_number(&line, LINE_NUMBER, tree->sites.items[site].line);
		put_part(&location, LOCATION_LINE, &line);
	} while (tree->sites.items[site].inlined);
	put_part(&pprof->out, PROFILE_LOCATION, &location);
}

// Returns the ids of a stack's locations, leaf first, and writes those that are
// new.
static struct buffer stack_locations(struct pprof *pprof, uint32_t leaf)
{
	const struct call_tree *tree = pprof->data.tree;
	struct buffer ids = { 0 };
	bool is_innermost = true;
	for (uint32_t at = leaf; at; at = tree->nodes.items[at].parent) {
		uint32_t site = tree->nodes.items[at].site;
		if (is_innermost) {
			buffer_varint(&ids, site);
			if (!pprof->has_location[site])
				put_location(pprof, at);
			pprof->has_location[site] = true;
		}
		is_innermost = !tree->sites.items[site].inlined;
	}
	return ids;
}

static void put_labels(struct pprof *pprof, struct buffer *sample,
		       uint32_t index)
{
	static const char *const keys[] = { "thread", "tid", "pid" };
	struct export_data *data = &pprof->data;
	const char **texts = pprof->thread_labels[index];
	if (!texts[0]) {
		const struct profile *profile = data->profile;
		const struct thread *thread = &profile->threads.items[index];
		texts[0] = export_data_thread_name(data, thread);
		texts[1] = report_format(&data->strings, "%u", thread->tid);
		texts[2] = report_format(
			&data->strings, "%u",
			profile->processes.items[thread->process].pid);
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct buffer label = { 0 };
		put_string(pprof, &label, LABEL_KEY, keys[i]);
		put_string(pprof, &label, LABEL_TEXT, texts[i]);
		put_part(sample, SAMPLE_LABEL, &label);
	}
}

static void add_event(void *context, const struct event *event)
{
	struct pprof *pprof = context;
	const struct export_data *data = &pprof->data;
	size_t width = data->metrics.count;
	uint32_t node = data->tree->node_of_stack[event->stack];
	size_t index = index_map_intern(&pprof->sample_indexes,
					(uint64_t)node << 32 | event->thread,
					pprof->samples.count);
	if (index == pprof->samples.count) {
		vector_push(&pprof->samples,
			    (struct stack_in_thread){ node, event->thread });
		for (size_t i = 0; i < width; i++)
			vector_push(&pprof->values, 0);
	}
	for (size_t i = 0; i < width; i++)
		pprof->values.items[index * width + i] +=
			event->amounts[data->metrics.items[i]->slot].value;
}

static void put_samples(struct pprof *pprof)
{
	query_each_event(pprof->data.query, add_event, pprof);
	const uint64_t *value = pprof->values.items;
	vector_for_each(key, &pprof->samples) {
		if (activity_must_stop())
			return;
		struct buffer sample = { 0 };
		struct buffer part = stack_locations(pprof, key->node);
		put_part(&sample, SAMPLE_LOCATIONS, &part);
		for (size_t i = 0; i < pprof->data.metrics.count; i++)
			buffer_varint(&part, *value++);
		put_part(&sample, SAMPLE_VALUES, &part);
		if (key->thread != INDEX_NONE)
			put_labels(pprof, &sample, key->thread);
		put_part(&pprof->out, PROFILE_SAMPLE, &sample);
	}
}

struct error *export_pprof(struct analysis *analysis, FILE *out)
{
	AUTO(pprof_deinit) struct pprof pprof = { 0 };
	struct export_data *data = &pprof.data;
	struct error *err = export_data_init(data, analysis, PER_FRAME);
	if (err)
		return err;
	pprof.has_location = XCNEWVEC(bool, data->tree->sites.count);
	pprof.thread_labels = xcalloc(analysis->profile->threads.count,
				      sizeof(*pprof.thread_labels));
	string_table_intern(&pprof.strings, "");

	put_sample_types(&pprof);
	put_mappings(&pprof);
	put_samples(&pprof);
	put_number(&pprof.out, PROFILE_TIME_NANOS,
		   export_data_start_date_ns(data));
	put_number(&pprof.out, PROFILE_DURATION_NANOS,
		   export_data_duration_ns(data));
	vector_for_each(note, &data->notes)
		put_string(&pprof, &pprof.out, PROFILE_COMMENT, *note);
	vector_for_each(text, &pprof.strings.strings) {
		buffer_varint(&pprof.out, PROFILE_STRING << 3 | WIRE_SIZED);
		buffer_sized(&pprof.out, *text, strlen(*text));
	}

	err = activity_must_stop() ? error_new("interrupted")
				   : buffer_compress(&pprof.out);
	if (!err)
		fwrite(pprof.out.items, 1, pprof.out.count, out);
	return err;
}

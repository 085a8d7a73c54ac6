// The Firefox Profiler's processed format. The profiler upgrades a file of an
// older version when it loads one, so the version below need not follow its
// releases.
#include <assert.h>
#include <jansson.h>

#include "analyzer/export/export.h"
#include "analyzer/export/export_data.h"
#include "analyzer/query/events.h"
#include "common/base/activity.h"
#include "common/base/string_table.h"

#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

enum {
	PROCESSED_VERSION = 57,
	GECKO_VERSION = 31,
	RESOURCE_LIBRARY = 1,
};

struct timed_sample {
	uint32_t thread, node;
	uint64_t time_ns, weight;
};

struct firefox {
	struct export_data data;
	const struct metric *cpu_time; // Or NULL.
	struct string_table strings;
	VECTOR(struct timed_sample) samples;
};

// In this format each thread has its own tables, which hold only what its
// samples use. The maps give the row that a node, site, function or object
// already has.
struct tables {
	json_t *stacks, *frames, *functions, *resources;
	struct index_map stack_of_node, frame_of_site;
	struct index_map function_rows, resource_of_object;
	VECTOR(uint32_t) path;
};

static void firefox_deinit(struct firefox *firefox)
{
	export_data_deinit(&firefox->data);
	string_table_deinit(&firefox->strings);
	vector_deinit(&firefox->samples);
}

// Makes an empty table: an object with an array for each column, and a
// "length". `columns` holds their names, separated by spaces.
static json_t *new_table(const char *columns)
{
	json_t *table = json_object();
	AUTO_FREE char *copy = xstrdup(columns);
	for (char *rest = copy, *name; (name = strsep(&rest, " "));)
		json_object_set_new(table, name, json_array());
	json_object_set_new(table, "length", json_integer(0));
	return table;
}

// Appends a row and returns its index. `row` is an array in the order of the
// columns, and is consumed. jansson keeps keys in the order of insertion, so
// "length" comes after the last column.
static uint32_t add_row(json_t *table, json_t *row)
{
	assert(json_array_size(row) < json_object_size(table));
	void *column = json_object_iter(table);
	for (size_t i = 0; i < json_array_size(row); i++) {
		json_array_append(json_object_iter_value(column),
				  json_array_get(row, i));
		column = json_object_iter_next(table, column);
	}
	json_decref(row);
	json_t *length = json_object_iter_value(column);
	json_int_t index = json_integer_value(length);
	json_integer_set(length, index + 1);
	return index;
}

static json_t *index_or_null(uint32_t index)
{
	return index == INDEX_NONE ? json_null() : json_integer(index);
}

static json_t *string_index(struct firefox *firefox, const char *text)
{
	return text ? json_integer(string_table_intern(&firefox->strings, text))
		    : json_null();
}

static json_t *line_or_null(uint32_t line)
{
	return index_or_null(line ?: INDEX_NONE);
}

static double milliseconds(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_MS;
}

static int resource_row(struct firefox *firefox, struct tables *tables,
			uint32_t object)
{
	if (object == INDEX_NONE)
		return -1;
	uint32_t row = index_map_find(&tables->resource_of_object, object);
	if (row != INDEX_NONE)
		return (int)row;
	struct export_data *data = &firefox->data;
	const char *name = export_data_text(
		data, object_name(data->objects.items[object]));
	row = add_row(tables->resources,
		      json_pack("[ioni]", object, string_index(firefox, name),
				RESOURCE_LIBRARY));
	return (int)index_map_intern(&tables->resource_of_object, object, row);
}

static uint32_t function_row(struct firefox *firefox, struct tables *tables,
			     uint32_t number)
{
	uint32_t row = index_map_find(&tables->function_rows, number);
	if (row != INDEX_NONE)
		return row;
	const struct named_function *named =
		&firefox->data.functions.items[number];
	row = add_row(tables->functions,
		      json_pack("[obbioon]", string_index(firefox, named->name),
				false, false,
				resource_row(firefox, tables, named->object),
				string_index(firefox, named->file),
				line_or_null(named->function->line)));
	return index_map_intern(&tables->function_rows, number, row);
}

static uint32_t frame_row(struct firefox *firefox, struct tables *tables,
			  uint32_t node)
{
	const struct call_tree *tree = firefox->data.tree;
	const struct call_node *nodes = tree->nodes.items;
	uint32_t index = nodes[node].site;
	uint32_t row = index_map_find(&tables->frame_of_site, index);
	if (row != INDEX_NONE)
		return row;

	int inline_depth = 0;
	for (uint32_t at = node; tree->sites.items[nodes[at].site].inlined;
	     at = nodes[at].parent)
		inline_depth++;
	const struct site *site = &tree->sites.items[index];
	const struct function *function = site->function;
	// The Firefox Profiler stores an address as a signed 32-bit number, so
	// a larger one is left out.
	bool has_address = site->elf_addr && site->elf_addr <= INT32_MAX;
	// The format has a file only for each function. A line from any other
	// file is left out, since it would be shown in the wrong one.
	bool has_line = site->file && function->file &&
			strcmp(site->file, function->file) == 0;
	uint32_t number = firefox->data.function_of_site[index];
	row = add_row(tables->frames,
		      json_pack("[iiiiinion]",
				has_address ? (int)site->elf_addr : -1,
				inline_depth, function_code_kind(function), 0,
				function_row(firefox, tables, number), 0,
				line_or_null(has_line ? site->line : 0)));
	return index_map_intern(&tables->frame_of_site, index, row);
}

// Returns the row of the stack that ends at `node`. A row must come after its
// caller's, so this walks up to the first caller that has one, and adds the
// missing rows on the way back down.
static uint32_t stack_row(struct firefox *firefox, struct tables *tables,
			  uint32_t node)
{
	uint32_t row = INDEX_NONE;
	for (; node; node = firefox->data.tree->nodes.items[node].parent) {
		row = index_map_find(&tables->stack_of_node, node);
		if (row != INDEX_NONE)
			break;
		vector_push(&tables->path, node);
	}
	while (tables->path.count) {
		node = tables->path.items[--tables->path.count];
		row = add_row(tables->stacks,
			      json_pack("[io]",
					frame_row(firefox, tables, node),
					index_or_null(row)));
		index_map_intern(&tables->stack_of_node, node, row);
	}
	return row;
}

static json_t *sample_table(struct firefox *firefox, struct tables *tables,
			    const struct timed_sample *first,
			    const struct timed_sample *end)
{
	enum unit unit = firefox->data.weight->unit;
	json_t *table = new_table("stack time weight threadCPUDelta");
	for (const struct timed_sample *at = first;
	     at < end && !activity_must_stop(); at++)
		add_row(table,
			json_pack(
				"[ofoI]",
				index_or_null(
					stack_row(firefox, tables, at->node)),
				milliseconds(at->time_ns),
				unit == UNIT_NS
					? json_real(milliseconds(at->weight))
					: json_integer((json_int_t)at->weight),
				(json_int_t)at->weight));
	if (firefox->data.weight != firefox->cpu_time)
		json_object_del(table, "threadCPUDelta");
	json_object_set_new(table, "weightType",
			    json_string(unit == UNIT_NS	     ? "tracing-ms"
					: unit == UNIT_BYTES ? "bytes"
							     : "samples"));
	return table;
}

// Two runs can have the same process or thread id, and the profiler would merge
// them. So the ids of later runs get the run's number as a suffix.
static json_t *unique_id(uint32_t id, uint32_t run)
{
	return run ? json_sprintf("%u.%u", id, run + 1)
		   : json_sprintf("%u", id);
}

// Describes a thread. Costs that belong to no thread, for which `index` is
// INDEX_NONE, go to a made-up one called <unsampled>.
static json_t *thread_facts(struct export_data *data, uint32_t index)
{
	static const struct process nobody = { .name = "<unsampled>" };
	const struct thread unsampled = {
		.name = nobody.name, .end_ns = export_data_duration_ns(data)
	};
	const struct profile *profile = data->profile;
	bool is_real = index != INDEX_NONE;
	const struct thread *thread =
		is_real ? &profile->threads.items[index] : &unsampled;
	const struct process *process =
		is_real ? &profile->processes.items[thread->process] : &nobody;
	return json_pack(
		"{ss ss so so sb ss si sn sf sf s[]}", "name",
		is_real ? export_data_thread_name(data, thread) : nobody.name,
		"processName",
		export_data_redacted(data, TEXT_NAME, process->name), "pid",
		unique_id(process->pid, process->run), "tid",
		unique_id(thread->tid, process->run), "isMainThread",
		thread->tid == process->pid, "processType", "default",
		"processStartupTime", 0, "processShutdownTime", "registerTime",
		milliseconds(thread->start_ns), "unregisterTime",
		milliseconds(thread->end_ns), "pausedRanges");
}

static void put_thread(struct firefox *firefox, FILE *out,
		       const struct timed_sample *first,
		       const struct timed_sample *end)
{
	struct tables tables = {
		.stacks = new_table("frame prefix"),
		.frames = new_table("address inlineDepth category subcategory "
				    "func nativeSymbol innerWindowID line "
				    "column"),
		.functions = new_table("name isJS relevantForJS resource "
				       "fileName lineNumber columnNumber"),
		.resources = new_table("lib name host type"),
	};
	json_auto_t *thread = thread_facts(&firefox->data, first->thread);
	json_object_set_new(thread, "samples",
			    sample_table(firefox, &tables, first, end));
	json_object_set_new(thread, "stackTable", tables.stacks);
	json_object_set_new(thread, "frameTable", tables.frames);
	json_object_set_new(thread, "funcTable", tables.functions);
	json_object_set_new(thread, "resourceTable", tables.resources);
	json_object_set_new(thread, "nativeSymbols",
			    new_table("libIndex address name functionSize"));
	json_object_set_new(
		thread, "markers",
		new_table("data name startTime endTime phase category"));
	json_dumpf(thread, out, DUMP_FLAGS);

	index_map_deinit(&tables.stack_of_node);
	index_map_deinit(&tables.frame_of_site);
	index_map_deinit(&tables.function_rows);
	index_map_deinit(&tables.resource_of_object);
	vector_deinit(&tables.path);
}

static void add_event(void *context, const struct event *event)
{
	struct firefox *firefox = context;
	const struct export_data *data = &firefox->data;
	struct timed_sample sample = {
		.thread = event->thread,
		.node = data->tree->node_of_stack[event->stack],
		.time_ns = event->time_ns == TIME_NONE ? 0 : event->time_ns,
		.weight = event->amounts[data->weight->slot].value,
	};
	if (sample.weight)
		vector_push(&firefox->samples, sample);
}

static int compare_samples(const void *first, const void *second)
{
	const struct timed_sample *a = first, *b = second;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

// The samples are sorted by thread, so each thread's are one range.
static void put_threads(struct firefox *firefox, FILE *out)
{
	const struct timed_sample *first = firefox->samples.items;
	vector_for_each(sample, &firefox->samples) {
		const struct timed_sample *last =
			firefox->samples.items + firefox->samples.count - 1;
		if (sample < last && sample[1].thread == sample->thread)
			continue;
		put_thread(firefox, out, first, sample + 1);
		if (sample < last)
			putc(',', out);
		first = sample + 1;
	}
}

// Returns the sampling interval, which the profiler uses as a sample's width on
// its timeline. It is the mean CPU time of a sample, or 1 ms for other metrics.
static double interval_ms(const struct firefox *firefox)
{
	if (firefox->data.weight != firefox->cpu_time)
		return 1;
	uint64_t total_ns = 0;
	vector_for_each(sample, &firefox->samples)
		total_ns += sample->weight;
	return milliseconds(total_ns / firefox->samples.count);
}

static json_t *extra_facts(struct export_data *data)
{
	json_t *entries =
		json_pack("[{ss ss ss}]", "label", "Metric", "format", "string",
			  "value", export_data_text(data, data->weight->title));
	vector_for_each(note, &data->notes)
		json_array_append_new(
			entries, json_pack("{ss ss ss}", "label", "Note",
					   "format", "string", "value", *note));
	return json_pack("[{ss so}]", "label", "erprof", "entries", entries);
}

static json_t *categories(void)
{
	static const char *const kinds[][2] = {
		[CODE_NONE] = { "Other", "grey" },
		[CODE_PROGRAM] = { "Program", "yellow" },
		[CODE_SYSTEM] = { "System", "blue" },
		[CODE_KERNEL] = { "Kernel", "purple" },
	};
	json_t *list = json_array();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		json_array_append_new(
			list,
			json_pack("{ss ss s[s]}", "name", kinds[i][0], "color",
				  kinds[i][1], "subcategories", "Other"));
	return list;
}

static json_t *meta(struct firefox *firefox)
{
	struct export_data *data = &firefox->data;
	json_t *facts = json_pack(
		"{si si ss ss sf sf si so so s[] s{ss ss ss}}", "version",
		GECKO_VERSION, "preprocessedProfileVersion", PROCESSED_VERSION,
		"product", data->command, "importedFrom", "erprof", "interval",
		interval_ms(firefox), "startTime",
		milliseconds(export_data_start_date_ns(data)), "processType", 0,
		"categories", categories(), "extra", extra_facts(data),
		"markerSchema", "sampleUnits", "time", "ms", "eventDelay", "ms",
		"threadCPUDelta", "ns");
	json_object_set_new(facts, "stackwalk", json_integer(1));
	static const char *const flags[] = {
		"symbolicated",
		"symbolicationNotSupported",
		"usesOnlyOneStackType",
		"sourceCodeIsNotOnSearchfox",
	};
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		json_object_set_new(facts, flags[i], json_true());
	return facts;
}

static json_t *libraries(struct export_data *data)
{
	json_t *list = json_array();
	vector_for_each(object, &data->objects) {
		const char *name = export_data_text(data, object_name(*object));
		const char *path = export_data_text(data, object_path(*object));
		const char *id = export_data_build_id(data, *object);
		json_array_append_new(list,
				      json_pack("{ss ss ss ss ss ss ss?}",
						"name", name, "debugName", name,
						"path", path, "debugPath", path,
						"arch", "", "breakpadId", "",
						"codeId", *id ? id : NULL));
	}
	return list;
}

struct error *export_firefox(struct analysis *analysis, FILE *out)
{
	AUTO(firefox_deinit) struct firefox firefox = { 0 };
	struct error *err =
		export_data_init(&firefox.data, analysis, PER_FRAME);
	if (err)
		return err;
	firefox.cpu_time = profile_find_metric(analysis->profile, "totalcpu");
	query_each_event(analysis->query, add_event, &firefox);
	if (!firefox.samples.count)
		return error_new("nothing selected has any %s, and the Firefox "
				 "Profiler refuses an empty profile; choose "
				 "another metric with -sort, or select more",
				 firefox.data.weight->name);
	vector_sort(&firefox.samples, compare_samples);

	// Each thread is converted and written by itself, so that only one is
	// in memory as JSON at a time.
	fputs("{\"threads\":[", out);
	put_threads(&firefox, out);
	fputs("],", out);
	json_t *strings = json_array();
	vector_for_each(text, &firefox.strings.strings)
		json_array_append_new(strings, json_string(*text));
	json_auto_t *rest = json_pack("{so so s{so}}", "meta", meta(&firefox),
				      "libs", libraries(&firefox.data),
				      "shared", "stringArray", strings);
	json_dumpf(rest, out, DUMP_FLAGS | JSON_EMBED);
	fputs("}\n", out);
	return NULL;
}

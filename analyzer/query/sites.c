#include "analyzer/query/sites.h"

#include "analyzer/profile/internal.h"
#include "analyzer/query/selection_state.h"
#include "common/base/parallel.h"

struct site_names {
	struct index_map function_indexes; // By pointer.
	struct index_map file_by_pointer;
	struct string_table files; // Each unit has its own copy of a name.
	struct index_map whole_object_indexes; // By the object's pointer.
	VECTOR(struct function *) whole_objects;
};

// Where an address's sites are in `chains`; none until it has been met.
struct span {
	uint32_t first, count;
	enum object_display display;
};

struct site_resolver {
	struct query *query;
	enum granularity granularity;
	struct call_tree *tree;
	struct span *spans;
	VECTOR(uint32_t) chains;
	struct index_map sites; // By what the granularity tells apart.
	struct index_map lines; // Numbers each pair of file and line.
	struct locations frames;
};

struct site_names *site_names_create(void)
{
	return xcalloc(1, sizeof(struct site_names));
}

void site_names_destroy(struct site_names *names)
{
	if (!names)
		return;
	vector_for_each(function, &names->whole_objects) {
		free((char *)(*function)->names[0]);
		free(*function);
	}
	vector_deinit(&names->whole_objects);
	index_map_deinit(&names->whole_object_indexes);
	string_table_deinit(&names->files);
	index_map_deinit(&names->file_by_pointer);
	index_map_deinit(&names->function_indexes);
	free(names);
}

static uint32_t number(struct index_map *map, uint64_t key)
{
	return index_map_intern(map, key, map->count);
}

const struct function *whole_object_function(struct site_names *names,
					     struct object *object)
{
	uint32_t index =
		number(&names->whole_object_indexes, (uintptr_t)object);
	if (index == names->whole_objects.count) {
		struct function *function = xcalloc(1, sizeof(*function));
		const char *name = object_name(object);
		function->object = object;
		function->names[0] = name[0] == '<' ? xstrdup(name)
						    : xasprintf("<%s>", name);
		for (size_t style = 1; style < NAME_STYLE_COUNT; style++)
			function->names[style] = function->names[0];
		vector_push(&names->whole_objects, function);
	}
	return names->whole_objects.items[index];
}

static uint32_t number_file(struct site_names *names, const char *file)
{
	if (!file)
		return INDEX_NONE;
	uint32_t index =
		index_map_find(&names->file_by_pointer, (uintptr_t)file);
	if (index != INDEX_NONE)
		return index;
	return index_map_intern(&names->file_by_pointer, (uintptr_t)file,
				string_table_intern(&names->files, file));
}

// `detail` tells sites of one function apart.
static void add_site(struct site_resolver *table, struct site site,
		     uint32_t detail)
{
	struct site_names *names = table->query->site_names;
	site.function_index =
		number(&names->function_indexes, (uintptr_t)site.function);
	uint32_t index = number(&table->sites,
				(uint64_t)site.function_index << 32 | detail);
	if (index == table->tree->sites.count)
		vector_push(&table->tree->sites, site);
	vector_push(&table->chains, index);
}

static void add_line_site(struct site_resolver *table,
			  const struct location *frame)
{
	struct site_names *names = table->query->site_names;
	uint32_t file = number_file(names, frame->file);
	struct site site = {
		.function = frame->function,
		.file = frame->file ? names->files.strings.items[file] : NULL,
		.line = frame->line,
	};
	add_site(table, site,
		 number(&table->lines, (uint64_t)file << 32 | frame->line));
}

static void add_address_sites(struct site_resolver *table, uint32_t address,
			      size_t count)
{
	const struct code_address *code =
		&table->query->profile->data->stacks.addresses.items[address];
	const struct location **frames = table->frames.items;
	for (size_t i = 0; i < count; i++) {
		const struct location *line =
			table->granularity == PER_PC
				? frames[table->frames.count - 1]
				: frames[i];
		struct site site = { .function = frames[i]->function,
				     .file = line->file,
				     .line = line->line,
				     .elf_addr = code->elf_addr,
				     .is_return = code->is_return,
				     .inlined = i > 0 };
		// An address is met once, so each of its sites is new.
		add_site(table, site, table->sites.count);
	}
}

static void add_chain(struct site_resolver *table, uint32_t address,
		      enum object_display display)
{
	struct profile_data *data = table->query->profile->data;
	struct object *object = data->stacks.addresses.items[address].object;
	if (display == OBJECT_HIDE) {
		add_site(table,
			 (struct site){
				 .function = whole_object_function(
					 table->query->site_names, object) },
			 0);
		return;
	}

	stacks_frames_at(&data->stacks, address,
			 selection_shows_inlines(table->query->selection),
			 &table->frames);
	size_t count = display == OBJECT_API || table->granularity == PER_PC
			       ? 1
			       : table->frames.count;
	if (table->granularity >= PER_PC) {
		add_address_sites(table, address, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct location *frame = table->frames.items[i];
		if (table->granularity == PER_LINE)
			add_line_site(table, frame);
		else
			add_site(table,
				 (struct site){ .function = frame->function },
				 0);
	}
}

static enum object_display display_of(const struct site_resolver *table,
				      uint32_t address)
{
	const struct profile_data *data = table->query->profile->data;
	const struct object *object =
		data->stacks.addresses.items[address].object;
	if (!object)
		return OBJECT_SHOW;
	return table->granularity == PER_OBJECT
		       ? OBJECT_HIDE
		       : selection_display(table->query->selection, object);
}

// With `marks`, only for those stacks.
static void look_up_names(struct site_resolver *table, const uint32_t *marks)
{
	struct profile_data *data = table->query->profile->data;
	struct stacks *stacks = &data->stacks;
	AUTO_FREE bool *wanted = xcalloc(stacks->addresses.count, sizeof(bool));
	for (size_t i = 0; marks && i < stacks->nodes.count; i++)
		if (marks[i] != INDEX_NONE)
			wanted[stacks->nodes.items[i].address] = true;
	for (uint32_t i = 0; i < stacks->addresses.count; i++) {
		table->spans[i].display = display_of(table, i);
		wanted[i] = (wanted[i] || !marks) &&
			    table->spans[i].display != OBJECT_HIDE;
	}
	stacks_locate_many(stacks, wanted, data->thread_count);
}

struct preparation {
	struct site_resolver *table;
	uint32_t *marks;
	void (*visit)(void *context, const struct event *event);
	void *context;
};

static void mark_event(void *context, const struct event *event)
{
	const struct preparation *job = context;
	job->marks[event->stack] = 0;
	if (job->visit)
		job->visit(job->context, event);
}

static void mark_stacks(struct preparation *job)
{
	const struct stacks *stacks = &job->table->query->profile->data->stacks;
	memset(job->marks, 0xff, stacks->nodes.count * sizeof(*job->marks));
	query_each_event(job->table->query, mark_event, job);
	for (size_t i = stacks->nodes.count; i-- > 1;)
		if (job->marks[i] != INDEX_NONE)
			job->marks[stacks->nodes.items[i].parent] = 0;
	job->marks[STACK_ROOT] = 0;
}

static void prepare_half(void *context, size_t half)
{
	struct preparation *job = context;
	if (half)
		mark_stacks(job);
	else
		look_up_names(job->table, NULL);
}

uint32_t *site_resolver_prepare(struct site_resolver *table,
				void (*visit)(void *, const struct event *),
				void *context)
{
	const struct profile_data *data = table->query->profile->data;
	struct preparation job = { table,
				   XNEWVEC(uint32_t, data->stacks.nodes.count),
				   visit, context };
	if (selection_has_criteria(table->query->selection)) {
		mark_stacks(&job);
		look_up_names(table, job.marks);
	} else { // Every name is needed, so neither has to wait for the other.
		parallel_for(data->thread_count, 2, prepare_half, &job);
	}
	site_resolver_chain(table, STACK_ROOT);
	return job.marks;
}

struct site_chain site_resolver_chain(struct site_resolver *table,
				      uint32_t stack)
{
	const struct stacks *stacks = &table->query->profile->data->stacks;
	const struct code_address *addresses = stacks->addresses.items;
	struct stack_node node = stacks->nodes.items[stack];
	uint32_t address = node.address;
	struct span *span = &table->spans[address];
	if (span->display != OBJECT_SHOW &&
	    addresses[stacks->nodes.items[node.parent].address].object ==
		    addresses[address].object)
		return (struct site_chain){ 0 };
	if (!span->count) {
		span->first = table->chains.count;
		add_chain(table, address, span->display);
		span->count = table->chains.count - span->first;
	}
	return (struct site_chain){ &table->chains.items[span->first],
				    span->count };
}

struct site_resolver *site_resolver_create(struct query *query,
					   enum granularity granularity,
					   struct call_tree *tree)
{
	struct site_resolver *table = xcalloc(1, sizeof(*table));
	table->query = query;
	table->granularity = granularity;
	table->tree = tree;
	table->spans = xcalloc(query->profile->data->stacks.addresses.count,
			       sizeof(*table->spans));
	return table;
}

void site_resolver_destroy(struct site_resolver *table)
{
	free(table->spans);
	vector_deinit(&table->chains);
	index_map_deinit(&table->sites);
	index_map_deinit(&table->lines);
	vector_deinit(&table->frames);
	free(table);
}

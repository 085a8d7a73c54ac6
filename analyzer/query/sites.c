#include "analyzer/query/sites.h"

#include "analyzer/query/selection_state.h"
#include "common/base/parallel.h"

struct site_names {
	struct index_map function_indexes; // By pointer.
	struct index_map file_by_pointer;
	// Each compilation unit has its own copy of a file's name, so files are
	// numbered by their text. The map above is a cache for that.
	struct string_table files;
	struct index_map whole_object_indexes; // By the object's pointer.
	VECTOR(struct function *) whole_objects;
};

// The sites of one address, as a range of `chains`. It is empty until the
// address is first resolved.
struct span {
	uint32_t first, count;
	enum object_display display;
};

struct site_resolver {
	struct query *query;
	struct stacks *stacks; // The profile's.
	enum granularity granularity;
	struct call_tree *tree;
	struct span *spans;
	VECTOR(uint32_t) chains;
	// The index of each site, by its function and the `detail` of
	// add_site().
	struct index_map sites;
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

// Numbers keys from 0, in the order in which they are first seen.
static uint32_t number(struct index_map *map, uint64_t key)
{
	return index_map_intern(map, key, map->count);
}

const struct function *whole_object_function(struct query *query,
					     struct object *object)
{
	struct site_names *names = query->site_names;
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

// Appends a site to the chain that is being built, and adds it to the tree if
// it is new. Two sites are the same if they have the same function and
// `detail`.
static void add_site(struct site_resolver *resolver, struct site site,
		     uint32_t detail)
{
	struct site_names *names = resolver->query->site_names;
	site.function_index =
		number(&names->function_indexes, (uintptr_t)site.function);
	uint32_t index = number(&resolver->sites,
				(uint64_t)site.function_index << 32 | detail);
	if (index == resolver->tree->sites.count)
		vector_push(&resolver->tree->sites, site);
	vector_push(&resolver->chains, index);
}

static void add_line_site(struct site_resolver *resolver,
			  const struct location *frame)
{
	struct site_names *names = resolver->query->site_names;
	uint32_t file = number_file(names, frame->file);
	struct site site = {
		.function = frame->function,
		.file = frame->file ? names->files.strings.items[file] : NULL,
		.line = frame->line,
	};
	add_site(resolver, site,
		 number(&resolver->lines, (uint64_t)file << 32 | frame->line));
}

// For PER_PC and PER_FRAME. A PC belongs to the function that it was compiled
// into, but has the line of the innermost inlined frame.
static void add_address_sites(struct site_resolver *resolver, uint32_t address,
			      size_t count)
{
	const struct code_address *code =
		&resolver->stacks->addresses.items[address];
	const struct location **frames = resolver->frames.items;
	for (size_t i = 0; i < count; i++) {
		const struct location *line =
			resolver->granularity == PER_PC
				? frames[resolver->frames.count - 1]
				: frames[i];
		struct site site = { .function = frames[i]->function,
				     .file = line->file,
				     .line = line->line,
				     .elf_addr = code->elf_addr,
				     .is_return = code->is_return,
				     .inlined = i > 0 };
		// Each address is resolved only once, so its sites are always
		// new. The current number of sites is passed as `detail`,
		// because no earlier site can have that value.
		add_site(resolver, site, resolver->sites.count);
	}
}

// Appends the sites of an address to `chains`, outermost first.
static void add_chain(struct site_resolver *resolver, uint32_t address,
		      enum object_display display)
{
	struct object *object =
		resolver->stacks->addresses.items[address].object;
	if (display == OBJECT_HIDE) {
		add_site(resolver,
			 (struct site){ .function = whole_object_function(
						resolver->query, object) },
			 0);
		return;
	}

	stacks_frames_at(resolver->stacks, address,
			 selection_shows_inlines(resolver->query->selection),
			 &resolver->frames);
	size_t count = display == OBJECT_API || resolver->granularity == PER_PC
			       ? 1
			       : resolver->frames.count;
	if (resolver->granularity >= PER_PC) {
		add_address_sites(resolver, address, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct location *frame = resolver->frames.items[i];
		if (resolver->granularity == PER_LINE)
			add_line_site(resolver, frame);
		else
			add_site(resolver,
				 (struct site){ .function = frame->function },
				 0);
	}
}

static enum object_display display_of(const struct site_resolver *resolver,
				      uint32_t address)
{
	const struct object *object =
		resolver->stacks->addresses.items[address].object;
	if (!object)
		return OBJECT_SHOW;
	return resolver->granularity == PER_OBJECT
		       ? OBJECT_HIDE
		       : selection_display(resolver->query->selection, object);
}

// Finds how each address is displayed, and looks up the symbols of those that
// are not hidden. If there are `marks`, it looks up only the addresses of the
// marked stacks.
static void look_up_names(struct site_resolver *resolver, const uint32_t *marks)
{
	struct stacks *stacks = resolver->stacks;
	AUTO_FREE bool *wanted = xcalloc(stacks->addresses.count, sizeof(bool));
	for (size_t i = 0; marks && i < stacks->nodes.count; i++)
		if (marks[i] != INDEX_NONE)
			wanted[stacks->nodes.items[i].address] = true;
	for (uint32_t i = 0; i < stacks->addresses.count; i++) {
		resolver->spans[i].display = display_of(resolver, i);
		wanted[i] = (wanted[i] || !marks) &&
			    resolver->spans[i].display != OBJECT_HIDE;
	}
	stacks_locate_many(stacks, wanted,
			   resolver->query->profile->worker_count);
}

struct preparation {
	struct site_resolver *resolver;
	uint32_t *marks;
	event_visitor *visit;
	void *context;
};

static void mark_event(void *context, const struct event *event)
{
	const struct preparation *job = context;
	job->marks[event->stack] = 0;
	if (job->visit)
		job->visit(job->context, event);
}

// Sets the mark to 0 for each stack at which a selected event ends, and for all
// its ancestors. The others get INDEX_NONE.
static void mark_stacks(struct preparation *job)
{
	const struct stacks *stacks =
		profile_stacks(job->resolver->query->profile);
	memset(job->marks, 0xff, stacks->nodes.count * sizeof(*job->marks));
	query_each_event(job->resolver->query, mark_event, job);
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
		look_up_names(job->resolver, NULL);
}

uint32_t *site_resolver_prepare(struct site_resolver *resolver,
				event_visitor *visit, void *context)
{
	struct preparation job = {
		resolver, XNEWVEC(uint32_t, resolver->stacks->nodes.count),
		visit, context
	};
	if (selection_has_criteria(resolver->query->selection)) {
		mark_stacks(&job);
		look_up_names(resolver, job.marks);
	} else {
		// Without a selection every name is needed, so the look-up need
		// not wait for the marks, and the two run in parallel.
		parallel_for(resolver->query->profile->worker_count, 2,
			     prepare_half, &job);
	}
	// Resolving the root first makes <Total> site 0.
	site_resolver_chain(resolver, STACK_ROOT);
	return job.marks;
}

struct site_chain site_resolver_chain(struct site_resolver *resolver,
				      uint32_t stack)
{
	const struct stacks *stacks = resolver->stacks;
	const struct code_address *addresses = stacks->addresses.items;
	struct stack_node node = stacks->nodes.items[stack];
	uint32_t address = node.address;
	struct span *span = &resolver->spans[address];
	// In an object that is hidden or shows only its API, only the frame by
	// which the stack enters it gives a site.
	if (span->display != OBJECT_SHOW &&
	    addresses[stacks->nodes.items[node.parent].address].object ==
		    addresses[address].object)
		return (struct site_chain){ 0 };
	if (!span->count) {
		span->first = resolver->chains.count;
		add_chain(resolver, address, span->display);
		span->count = resolver->chains.count - span->first;
	}
	return (struct site_chain){ &resolver->chains.items[span->first],
				    span->count };
}

struct site_resolver *site_resolver_create(struct query *query,
					   enum granularity granularity,
					   struct call_tree *tree)
{
	struct site_resolver *resolver = xcalloc(1, sizeof(*resolver));
	resolver->query = query;
	resolver->stacks = profile_stacks(query->profile);
	resolver->granularity = granularity;
	resolver->tree = tree;
	resolver->spans = xcalloc(resolver->stacks->addresses.count,
				  sizeof(*resolver->spans));
	return resolver;
}

void site_resolver_destroy(struct site_resolver *resolver)
{
	free(resolver->spans);
	vector_deinit(&resolver->chains);
	index_map_deinit(&resolver->sites);
	index_map_deinit(&resolver->lines);
	vector_deinit(&resolver->frames);
	free(resolver);
}

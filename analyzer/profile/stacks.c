#include "analyzer/profile/stacks.h"

#include <assert.h>

#include "analyzer/profile/libc_frames.h"
#include "common/base/activity.h"
#include "common/base/parallel.h"

enum {
	PROGRESS_STEP = 64
};

static const struct function special_functions[SPECIAL_STACK_COUNT] = {
	{ .names = { "<Total>", "<Total>", "<Total>" } },
	{ .names = { "<truncated>", "<truncated>", "<truncated>" } },
	{ .names = { "<unsampled>", "<unsampled>", "<unsampled>" } },
};

static const struct location special_locations[SPECIAL_STACK_COUNT] = {
	{ .function = &special_functions[STACK_ROOT] },
	{ .function = &special_functions[STACK_TRUNCATED] },
	{ .function = &special_functions[STACK_UNSAMPLED] },
};

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ 0 };
	for (uint32_t i = 0; i < SPECIAL_STACK_COUNT; i++) {
		vector_push(&stacks->addresses,
			    (struct code_address){
				    .location = &special_locations[i] });
		vector_push(&stacks->nodes, { i ? STACK_ROOT : INDEX_NONE, i });
	}
}

void stacks_seal(struct stacks *stacks)
{
	vector_for_each(map, &stacks->addresses_by_object)
		index_map_deinit(map);
	vector_deinit(&stacks->addresses_by_object);
	free(stacks->branches.entries);
	stacks->branches = (struct branch_table){ 0 };
}

void stacks_deinit(struct stacks *stacks)
{
	stacks_seal(stacks);
	vector_deinit(&stacks->addresses);
	vector_deinit(&stacks->nodes);
}

uint32_t stacks_address(struct stacks *stacks, struct object *object,
			uint64_t elf_addr, bool is_return)
{
	size_t index = object_index(object);
	while (stacks->addresses_by_object.count <= index)
		vector_push(&stacks->addresses_by_object,
			    (struct index_map){ 0 });

	// The shift drops the top bit of the address. That is safe, because no
	// two addresses in one object differ in that bit alone.
	uint32_t address = index_map_intern(
		&stacks->addresses_by_object.items[index],
		elf_addr << 1 | is_return, stacks->addresses.count);
	if (address == stacks->addresses.count)
		vector_push(&stacks->addresses,
			    (struct code_address){ .object = object,
						   .elf_addr = elf_addr,
						   .is_return = is_return });
	return address;
}

static void grow_branches(struct branch_table *table)
{
	struct branch_table old = *table;
	table->capacity = old.capacity ? 2 * old.capacity : 1024;
	table->entries = XCNEWVEC(struct branch, table->capacity);
	size_t mask = table->capacity - 1;
	for (size_t i = 0; i < old.capacity; i++) {
		if (!old.entries[i].node)
			continue;
		size_t at = old.entries[i].hash;
		while (table->entries[at & mask].node)
			at++;
		table->entries[at & mask] = old.entries[i];
	}
	free(old.entries);
}

static bool is_node(const struct stacks *stacks, uint32_t node,
		    struct stack_node wanted)
{
	return memcmp(&stacks->nodes.items[node], &wanted, sizeof(wanted)) == 0;
}

// Looks a node up in the hash table. If it is not there, the table gets the
// index of the next new node, and the caller must add that node.
static uint32_t find_branch(struct stacks *stacks, struct stack_node wanted)
{
	struct branch_table *table = &stacks->branches;
	if (table->count >= table->capacity / 2)
		grow_branches(table);
	uint64_t key = (uint64_t)wanted.address << 32 | wanted.parent;
	uint32_t hash = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32;
	assert(table->count < table->capacity);
	for (size_t at = hash;; at++) {
		struct branch *entry =
			&table->entries[at & (table->capacity - 1)];
		if (!entry->node) {
			*entry = (struct branch){ hash, stacks->nodes.count };
			table->count++;
			return entry->node;
		}
		if (entry->hash == hash && is_node(stacks, entry->node, wanted))
			return entry->node;
	}
}

uint32_t stacks_extend(struct stacks *stacks, uint32_t parent, uint32_t address)
{
	// The new frames of a stack are added one after another, so most nodes
	// directly follow their parents in the array. Only the others need the
	// hash table.
	struct stack_node wanted = { parent, address };
	uint32_t node = parent + 1;
	if (node < stacks->nodes.count && !is_node(stacks, node, wanted))
		node = find_branch(stacks, wanted);
	if (node == stacks->nodes.count)
		vector_push(&stacks->nodes, wanted);
	return node;
}

// The innermost frame at an address. It is looked up only once.
static const struct location *stacks_locate(struct stacks *stacks,
					    uint32_t address)
{
	struct code_address *code = &stacks->addresses.items[address];
	if (code->location)
		return code->location;
	const struct location *frame = libc_frames_skip_inlined(
		object_locate(code->object, code->elf_addr));
	while (code->hides_inlines && frame->caller)
		frame = frame->caller;
	return code->location = frame;
}

// The addresses of one object that are to be looked up.
struct lookup {
	VECTOR(uint32_t) addresses;
	VECTOR(uint64_t) elf_addrs;
};

struct lookups {
	struct stacks *stacks;
	size_t thread_count;
	VECTOR(struct lookup) by_object;
};

// Names the wanted addresses of one object. Each object is one task of the
// parallel loop.
static void look_up(void *context, size_t index)
{
	const struct lookups *lookups = context;
	struct stacks *stacks = lookups->stacks;
	struct lookup *lookup = &lookups->by_object.items[index];
	if (!activity_must_stop())
		object_read_ahead(
			stacks->addresses.items[*lookup->addresses.items]
				.object,
			lookup->elf_addrs.items, lookup->elf_addrs.count,
			lookups->thread_count);
	for (size_t i = 0; i < lookup->addresses.count && !activity_must_stop();
	     i++) {
		stacks_locate(stacks, lookup->addresses.items[i]);
		if (i % PROGRESS_STEP == PROGRESS_STEP - 1)
			activity_advance(PROGRESS_STEP);
	}
	vector_deinit(&lookup->addresses);
	vector_deinit(&lookup->elf_addrs);
}

static int compare_lookup_sizes(const void *left, const void *right)
{
	const struct lookup *a = left, *b = right;
	return COMPARE(b->addresses.count, a->addresses.count);
}

void stacks_locate_many(struct stacks *stacks, const bool *wanted,
			size_t thread_count)
{
	struct lookups lookups = { .stacks = stacks,
				   .thread_count = thread_count };
	AUTO(index_map_deinit) struct index_map places = { 0 };
	size_t count = 0;
	for (uint32_t i = 0; i < stacks->addresses.count; i++) {
		const struct code_address *code = &stacks->addresses.items[i];
		if (code->location || (wanted && !wanted[i]))
			continue;
		uint32_t place = index_map_intern(
			&places, (uintptr_t)code->object, places.count);
		while (lookups.by_object.count <= place)
			vector_push(&lookups.by_object, (struct lookup){ 0 });
		struct lookup *lookup = &lookups.by_object.items[place];
		vector_push(&lookup->addresses, i);
		vector_push(&lookup->elf_addrs, code->elf_addr);
		count++;
	}
	// The objects with the most addresses go first, so that the threads
	// finish at about the same time.
	vector_sort(&lookups.by_object, compare_lookup_sizes);
	activity_begin("Reading symbols", count);
	parallel_for(thread_count, places.count, look_up, &lookups);
	activity_end();
	vector_deinit(&lookups.by_object);
}

void stacks_frames_at(struct stacks *stacks, uint32_t address, bool inlines,
		      struct locations *frames)
{
	const struct location *frame = stacks_locate(stacks, address);
	while (!inlines && frame->caller)
		frame = frame->caller;

	frames->count = 0;
	for (const struct location *at = frame; at; at = at->caller)
		frames->count++;
	vector_reserve(frames, frames->count);
	for (size_t i = frames->count; frame; frame = frame->caller)
		frames->items[--i] = frame;
}

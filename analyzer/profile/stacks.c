#include "analyzer/profile/stacks.h"

#include <stdatomic.h>

#include "analyzer/profile/parallel.h"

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

static void add_node(struct stacks *stacks, uint32_t parent, uint32_t address)
{
	vector_push(&stacks->nodes, (struct stack_node){ parent, address });
	vector_push(&stacks->first_children, 0);
}

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ 0 };
	for (uint32_t i = 0; i < SPECIAL_STACK_COUNT; i++) {
		vector_push(&stacks->addresses,
			    (struct code_address){
				    .location = &special_locations[i] });
		add_node(stacks, i ? STACK_ROOT : INDEX_NONE, i);
	}
}

void stacks_seal(struct stacks *stacks)
{
	vector_for_each(map, &stacks->addresses_by_object)
		index_map_deinit(map);
	vector_deinit(&stacks->addresses_by_object);
	vector_deinit(&stacks->first_children);
	index_map_deinit(&stacks->other_children);
}

void stacks_deinit(struct stacks *stacks)
{
	stacks_seal(stacks);
	vector_deinit(&stacks->addresses);
	vector_deinit(&stacks->nodes);
}

static uint32_t intern_address(struct stacks *stacks, struct object *object,
			       uint64_t elf_addr, bool is_return)
{
	size_t index = object_index(object);
	while (stacks->addresses_by_object.count <= index)
		vector_push(&stacks->addresses_by_object,
			    (struct index_map){ 0 });

	// No two real addresses differ in the top bit alone.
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

uint32_t stacks_extend(struct stacks *stacks, uint32_t parent,
		       struct object *object, uint64_t elf_addr, bool is_return)
{
	// Most nodes have one child, which is found without any hashing.
	uint32_t first = stacks->first_children.items[parent];
	if (first) {
		const struct code_address *code =
			&stacks->addresses
				 .items[stacks->nodes.items[first].address];
		if (code->elf_addr == elf_addr && code->object == object &&
		    code->is_return == is_return)
			return first;
	}

	uint32_t address = intern_address(stacks, object, elf_addr, is_return);
	uint32_t node = stacks->nodes.count;
	if (first)
		node = index_map_intern(&stacks->other_children,
					(uint64_t)parent << 32 | address, node);
	else
		stacks->first_children.items[parent] = node;
	if (node == stacks->nodes.count)
		add_node(stacks, parent, address);
	return node;
}

const struct location *stacks_locate(struct stacks *stacks, uint32_t address)
{
	struct code_address *code = &stacks->addresses.items[address];
	if (!code->location)
		code->location = object_locate(code->object, code->elf_addr);
	return code->location;
}

DEFINE_VECTOR(address_list, uint32_t);

struct lookups {
	struct stacks *stacks;
	VECTOR(struct address_list) by_object;
	atomic_size_t next;
};

static void look_up(void *context, bool is_caller)
{
	(void)is_caller;
	struct lookups *lookups = context;
	for (size_t i; (i = lookups->next++) < lookups->by_object.count;) {
		struct address_list *list = &lookups->by_object.items[i];
		vector_for_each(address, list)
			stacks_locate(lookups->stacks, *address);
		vector_deinit(list);
	}
}

void stacks_locate_many(struct stacks *stacks, const bool *wanted,
			size_t thread_count)
{
	struct lookups lookups = { .stacks = stacks };
	AUTO(index_map_deinit) struct index_map places = { 0 };
	for (uint32_t i = 0; i < stacks->addresses.count; i++) {
		const struct code_address *code = &stacks->addresses.items[i];
		if (code->location || (wanted && !wanted[i]))
			continue;
		uint32_t place = index_map_intern(
			&places, (uintptr_t)code->object, places.count);
		while (lookups.by_object.count <= place)
			vector_push(&lookups.by_object,
				    (struct address_list){ 0 });
		vector_push(&lookups.by_object.items[place], i);
	}
	parallel_run(MIN(thread_count, places.count), look_up, &lookups);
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

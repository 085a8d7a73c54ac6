// Members are the same program on the same architecture, so structures travel
// as they are.
#include "analyzer/profile/team.h"

#include <zstd.h>

#include "analyzer/profile/internal.h"

// Objects that mappings name have the same index for every member. The others
// are made as samples need them, and go by a process that has them.
struct travelling_address {
	uint64_t elf_addr;
	uint32_t object, process; // One is INDEX_NONE.
	bool is_return, in_kernel;
};

// What a member sends first. Messages follow for the objects that it missed,
// its addresses, its nodes, and each parcel.
struct summary {
	struct team_inputs inputs;
	uint64_t parcel_count;
};

// A parcel is this, the weights, the samples, and their stacks.
struct parcel_header {
	uint64_t run, damaged_bytes;
	uint64_t weight_count, sample_count;
};

DEFINE_VECTOR(indexes, uint32_t);

#define BYTES_OF(items, count) \
	((struct bytes){ (const uint8_t *)(items), (count) * sizeof(*(items)) })

static void free_message(struct bytes *message)
{
	free((void *)message->data);
}

void parcels_add(struct parcels *parcels, uint32_t run,
		 const struct batch *batch, const uint32_t *stacks)
{
	struct parcel_header header = { run, batch->damaged_bytes,
					batch->weights.count,
					batch->samples.count };
	const struct bytes parts[] = {
		BYTES_OF(&header, 1),
		BYTES_OF(batch->weights.items, header.weight_count),
		BYTES_OF(batch->samples.items, header.sample_count),
		BYTES_OF(stacks, header.sample_count),
	};
	size_t size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		size += parts[i].size;
	AUTO_FREE uint8_t *plain = xmalloc(size);
	uint8_t *end = plain;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].size)
			end = mempcpy(end, parts[i].data, parts[i].size);

	size_t room = ZSTD_compressBound(size);
	uint8_t *packed = xmalloc(room);
	size_t packed_size = ZSTD_compress(packed, room, plain, size, 1);
	if (ZSTD_isError(packed_size))
		xmalloc_failed(room);
	vector_push(parcels, (struct bytes){ xrealloc(packed, packed_size),
					     packed_size });
}

// `ours` turns the sender's stacks into this member's.
static void take_parcel(const struct team *team, unsigned from,
			const struct indexes *ours, struct profile *profile,
			struct parcels *parcels)
{
	AUTO(free_message) struct bytes packed = team->receive(from);
	size_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
	AUTO_FREE struct parcel_header *header = xmalloc(size);
	if (ZSTD_decompress(header, size, packed.data, packed.size) != size)
		xmalloc_failed(size);

	struct batch batch = { .damaged_bytes = header->damaged_bytes };
	batch.weights.items = (void *)(header + 1);
	batch.weights.count = header->weight_count;
	batch.samples.items =
		(void *)(batch.weights.items + batch.weights.count);
	batch.samples.count = header->sample_count;
	uint32_t *stacks = (void *)(batch.samples.items + batch.samples.count);
	for (size_t i = 0; i < batch.samples.count; i++)
		stacks[i] = ours->items[stacks[i]];
	if (team->member)
		parcels_add(parcels, header->run, &batch, stacks);
	else
		load_book_batch(profile, header->run, &batch, stacks);
}

static void send_missed_objects(const struct team *team, unsigned to,
				struct team_inputs inputs,
				struct object_set *objects)
{
	struct indexes missed = { 0 };
	for (uint32_t i = 0; i < inputs.objects; i++)
		if (object_problem(object_set_at(objects, i)))
			vector_push(&missed, i);
	team->send(to, BYTES_OF(missed.items, missed.count));
	vector_deinit(&missed);
}

// Looking for them here too gives the report its notes about them.
static void take_missed_objects(const struct team *team, unsigned from,
				struct object_set *objects)
{
	AUTO(free_message) struct bytes message = team->receive(from);
	struct reader r = reader_of(message);
	for (uint32_t index; reader_u32(&r, &index);) {
		struct object *object = object_set_at(objects, index);
		object_load_bias(object, 0, 0, 0);
		if (!object_problem(object))
			team->give_up(error_new(
				"the host of rank %u lacks %s; put it in the "
				"experiment with `analyze -archive ldobjects`",
				from, object_path(object)));
	}
}

static void send_addresses(const struct team *team, unsigned to,
			   struct team_inputs inputs,
			   const struct profile *profile)
{
	const struct profile_data *data = profile->data;
	AUTO(index_map_deinit) struct index_map jit_owners = { 0 };
	AUTO(index_map_deinit) struct index_map kernel_owners = { 0 };
	for (uint32_t i = 0; i < profile->processes.count; i++) {
		uint32_t run = profile->processes.items[i].run;
		index_map_intern(&jit_owners,
				 (uintptr_t)data->processes.items[i].jit, i);
		index_map_intern(&kernel_owners,
				 (uintptr_t)data->runs.items[run].kernel, i);
	}

	size_t count = data->stacks.addresses.count;
	AUTO_FREE struct travelling_address *all = xcalloc(count, sizeof(*all));
	for (size_t i = SPECIAL_STACK_COUNT; i < count; i++) {
		const struct code_address *code =
			&data->stacks.addresses.items[i];
		struct travelling_address *sent = &all[i];
		sent->elf_addr = code->elf_addr;
		sent->is_return = code->is_return;
		sent->object = object_index(code->object);
		sent->process = INDEX_NONE;
		if (sent->object < inputs.objects)
			continue;
		sent->object = INDEX_NONE;
		sent->process =
			index_map_find(&kernel_owners, (uintptr_t)code->object);
		sent->in_kernel = sent->process != INDEX_NONE;
		if (!sent->in_kernel)
			sent->process = index_map_find(&jit_owners,
						       (uintptr_t)code->object);
	}
	team->send(to, BYTES_OF(all, count));
}

// Returns this member's stack for each of the sender's.
static struct indexes take_trie(const struct team *team, unsigned from,
				struct profile *profile)
{
	AUTO(free_message) struct bytes address_message = team->receive(from);
	AUTO(free_message) struct bytes node_message = team->receive(from);
	const struct travelling_address *addresses =
		(const void *)address_message.data;
	const struct stack_node *nodes = (const void *)node_message.data;

	struct indexes ours = { 0 };
	for (uint32_t i = 0; i < SPECIAL_STACK_COUNT; i++)
		vector_push(&ours, i);
	while (ours.count < node_message.size / sizeof(*nodes)) {
		const struct stack_node *node = &nodes[ours.count];
		const struct travelling_address *code =
			&addresses[node->address];
		struct object *object =
			code->object != INDEX_NONE
				? object_set_at(profile->objects, code->object)
				: load_unmapped_object(profile, code->process,
						       code->in_kernel);
		struct stacks *stacks = &profile->data->stacks;
		uint32_t address = stacks_address(
			stacks, object, code->elf_addr, code->is_return);
		vector_push(&ours,
			    stacks_extend(stacks, ours.items[node->parent],
					  address));
	}
	return ours;
}

static void pass_up(const struct team *team, unsigned to,
		    struct team_inputs inputs, const struct profile *profile,
		    struct parcels *parcels)
{
	struct summary summary = { inputs, parcels->count };
	team->send(to, BYTES_OF(&summary, 1));
	send_missed_objects(team, to, inputs, profile->objects);
	send_addresses(team, to, inputs, profile);
	const struct stacks *stacks = &profile->data->stacks;
	team->send(to, BYTES_OF(stacks->nodes.items, stacks->nodes.count));
	vector_for_each(parcel, parcels) {
		team->send(to, *parcel);
		free_message(parcel);
	}
	vector_deinit(parcels);
}

static void take_in(const struct team *team, unsigned from,
		    struct team_inputs inputs, struct profile *profile,
		    struct parcels *parcels)
{
	AUTO(free_message) struct bytes message = team->receive(from);
	const struct summary *summary = (const void *)message.data;
	if (message.size != sizeof(*summary) ||
	    memcmp(&summary->inputs, &inputs, sizeof(inputs)) != 0)
		team->give_up(error_new("rank %u finds other contents in the "
					"experiment; it must be finished, and "
					"on a file system that all ranks share",
					from));
	take_missed_objects(team, from, profile->objects);
	struct indexes ours = take_trie(team, from, profile);
	for (uint64_t i = 0; i < summary->parcel_count; i++)
		take_parcel(team, from, &ours, profile, parcels);
	vector_deinit(&ours);
}

void team_reduce(const struct team *team, struct team_inputs inputs,
		 struct profile *profile, struct parcels *parcels)
{
	unsigned member = team->member;
	for (unsigned step = 1; step < team->size; step *= 2) {
		if (member & step) {
			pass_up(team, member - step, inputs, profile, parcels);
			return;
		}
		if (member + step < team->size)
			take_in(team, member + step, inputs, profile, parcels);
	}
}

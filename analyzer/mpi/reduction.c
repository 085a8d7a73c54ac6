// All ranks run the same program on the same architecture, so messages hold
// structures as they lie in memory. A rank sends its parent, in this order:
//   1. a struct summary;
//   2. the indexes of the objects whose files it could not read;
//   3. the addresses of its trie, as struct sent_address;
//   4. the nodes of its trie;
//   5. each batch of samples, compressed.
#include "analyzer/mpi/reduction.h"

#include <assert.h>
#include <zstd.h>

#include "analyzer/profile/stacks.h"
#include "common/base/buffer.h"

struct summary {
	struct input_counts inputs;
	uint64_t batch_count;
};

// A mapped object has the same index on every rank, so it is sent as `object`.
// Kernel and JIT objects are created as samples need them, and their indexes
// differ. Such an object is sent as a `process` that uses it.
struct sent_address {
	uint64_t elf_addr;
	uint32_t object, process; // One of the two is INDEX_NONE.
	bool is_return, hides_inlines, in_kernel;
};

// A packed batch is one zstd frame. It holds this header, the weights, the
// samples, and the trie node of each sample.
struct batch_header {
	uint64_t run, damaged_bytes;
	uint64_t weight_count, sample_count;
};

DEFINE_VECTOR(indexes, uint32_t);

#define BYTES_OF(items, count) \
	((struct bytes){ (const uint8_t *)(items), (count) * sizeof(*(items)) })

static struct bytes pack_batch(uint32_t run, const struct batch *batch,
			       const uint32_t *stacks)
{
	struct batch_header header = { run, batch->damaged_bytes,
				       batch->weights.count,
				       batch->samples.count };
	const struct bytes parts[] = {
		BYTES_OF(&header, 1),
		BYTES_OF(batch->weights.items, header.weight_count),
		BYTES_OF(batch->samples.items, header.sample_count),
		BYTES_OF(stacks, header.sample_count),
	};
	AUTO(buffer_deinit) struct buffer plain = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		buffer_append(&plain, parts[i].data, parts[i].size);

	size_t room = ZSTD_compressBound(plain.count);
	uint8_t *packed = xmalloc(room);
	size_t size = ZSTD_compress(packed, room, plain.items, plain.count, 1);
	// With that much room, zstd can fail only for lack of memory.
	if (ZSTD_isError(size))
		xmalloc_failed(room);
	return (struct bytes){ xrealloc(packed, size), size };
}

// Rank 0 adds a batch to its profile. The others keep it for their parent.
static void take_batch(struct distributor *self, struct profile *profile,
		       uint32_t run, const struct batch *batch,
		       const uint32_t *stacks)
{
	struct reduction *reduction = (struct reduction *)self;
	if (reduction->transport->rank)
		vector_push(&reduction->packed_batches,
			    pack_batch(run, batch, stacks));
	else
		profile_append_batch(profile, run, batch, stacks);
}

// `own_nodes` has this rank's trie node for each node of the sender's.
static void receive_batch(struct reduction *reduction, unsigned from,
			  const struct indexes *own_nodes,
			  struct profile *profile)
{
	AUTO(message_free)
	struct bytes packed = reduction->transport->receive(from);
	size_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
	AUTO_FREE struct batch_header *header = xmalloc(size);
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
		stacks[i] = own_nodes->items[stacks[i]];
	take_batch(&reduction->distributor, profile, header->run, &batch,
		   stacks);
}

static void send_missing_objects(const struct reduction *reduction, unsigned to,
				 struct object_set *objects)
{
	struct indexes missing = { 0 };
	for (uint32_t i = 0; i < reduction->inputs.objects; i++)
		if (object_problem(object_set_at(objects, i)))
			vector_push(&missing, i);
	reduction->transport->send(to, BYTES_OF(missing.items, missing.count));
	vector_deinit(&missing);
}

// Tries to open each file that the sender could not read. If it is missing here
// too, the attempt records that for the report's notes. If it is here, the
// sender's stacks are worse than ours would have been, so the job fails.
static void receive_missing_objects(const struct transport *transport,
				    unsigned from, struct object_set *objects)
{
	AUTO(message_free) struct bytes message = transport->receive(from);
	struct reader r = reader_of(message);
	for (uint32_t index; reader_u32(&r, &index);) {
		struct object *object = object_set_at(objects, index);
		object_load_bias(object, 0, 0, 0); // This opens the file.
		if (!object_problem(object))
			transport->abort_job(error_new(
				"the host of rank %u lacks %s; put it in the "
				"experiment with `analyze -archive ldobjects`",
				from, object_path(object)));
	}
}

// `context` is an array by object_index(). It gets the first use of each
// object.
static void keep_first_use(void *context, struct object_use use)
{
	struct object_use *uses = context;
	if (!uses[object_index(use.object)].object)
		uses[object_index(use.object)] = use;
}

static void send_trie(const struct transport *transport, unsigned to,
		      const struct profile *profile)
{
	AUTO_FREE struct object_use *uses =
		XCNEWVEC(struct object_use, object_set_count(profile->objects));
	profile_each_object(profile, keep_first_use, uses);

	const struct stacks *stacks = profile_stacks(profile);
	size_t count = stacks->addresses.count;
	AUTO_FREE struct sent_address *sent = xcalloc(count, sizeof(*sent));
	for (size_t i = SPECIAL_STACK_COUNT; i < count; i++) {
		const struct code_address *code = &stacks->addresses.items[i];
		uint32_t object = object_index(code->object);
		struct object_use use = uses[object];
		assert(use.object == code->object);
		sent[i].elf_addr = code->elf_addr;
		sent[i].object = use.role == ROLE_MAPPED ? object : INDEX_NONE;
		sent[i].process =
			use.role == ROLE_MAPPED ? INDEX_NONE : use.process;
		sent[i].is_return = code->is_return;
		sent[i].hides_inlines = code->hides_inlines;
		sent[i].in_kernel = use.role == ROLE_KERNEL;
	}
	transport->send(to, BYTES_OF(sent, count));
	transport->send(to, BYTES_OF(stacks->nodes.items, stacks->nodes.count));
}

// Merges the sender's trie into this rank's. Returns this rank's node for each
// node of the sender's.
static struct indexes receive_trie(const struct transport *transport,
				   unsigned from, struct profile *profile)
{
	AUTO(message_free)
	struct bytes address_message = transport->receive(from);
	AUTO(message_free) struct bytes node_message = transport->receive(from);
	const struct sent_address *addresses =
		(const void *)address_message.data;
	const struct stack_node *nodes = (const void *)node_message.data;

	struct stacks *stacks = profile_stacks(profile);
	struct indexes own_nodes = { 0 };
	for (uint32_t i = 0; i < SPECIAL_STACK_COUNT; i++)
		vector_push(&own_nodes, i);
	while (own_nodes.count < node_message.size / sizeof(*nodes)) {
		const struct stack_node *node = &nodes[own_nodes.count];
		const struct sent_address *code = &addresses[node->address];
		struct object *object =
			code->object != INDEX_NONE
				? object_set_at(profile->objects, code->object)
				: profile_unmapped_object(profile,
							  code->process,
							  code->in_kernel);
		uint32_t address = stacks_address(
			stacks, object, code->elf_addr, code->is_return);
		if (code->hides_inlines)
			stacks->addresses.items[address].hides_inlines = true;
		vector_push(&own_nodes,
			    stacks_extend(stacks, own_nodes.items[node->parent],
					  address));
	}
	return own_nodes;
}

static void send_results(struct reduction *reduction, unsigned to,
			 const struct profile *profile)
{
	const struct transport *transport = reduction->transport;
	struct summary summary = { reduction->inputs,
				   reduction->packed_batches.count };
	transport->send(to, BYTES_OF(&summary, 1));
	send_missing_objects(reduction, to, profile->objects);
	send_trie(transport, to, profile);
	vector_for_each(packed, &reduction->packed_batches) {
		transport->send(to, *packed);
		message_free(packed);
	}
	vector_deinit(&reduction->packed_batches);
}

static void receive_results(struct reduction *reduction, unsigned from,
			    struct profile *profile)
{
	const struct transport *transport = reduction->transport;
	AUTO(message_free) struct bytes message = transport->receive(from);
	const struct summary *summary = (const void *)message.data;
	if (message.size != sizeof(*summary) ||
	    memcmp(&summary->inputs, &reduction->inputs,
		   sizeof(summary->inputs)) != 0)
		transport->abort_job(
			error_new("rank %u finds other contents in the "
				  "experiment; it must be finished, and "
				  "on a file system that all ranks share",
				  from));
	receive_missing_objects(transport, from, profile->objects);
	struct indexes own_nodes = receive_trie(transport, from, profile);
	for (uint64_t i = 0; i < summary->batch_count; i++)
		receive_batch(reduction, from, &own_nodes, profile);
	vector_deinit(&own_nodes);
}

static bool has_live_run(const struct profile *profile)
{
	vector_for_each(run, &profile->runs)
		if (run->experiment->live)
			return true;
	return false;
}

static struct batch_range begin(struct distributor *self,
				const struct profile *profile,
				uint64_t batch_count)
{
	struct reduction *reduction = (struct reduction *)self;
	unsigned rank = reduction->transport->rank;
	unsigned rank_count = reduction->transport->rank_count;
	// An experiment that is still being written would look different to
	// each rank, so rank 0 loads it alone.
	reduction->is_alone =
		!rank && (has_live_run(profile) ||
			  !reduction->start_others(reduction->context));
	if (reduction->is_alone)
		return (struct batch_range){ 0, batch_count };

	// Unwinding adds objects to the set, so they are counted before it.
	reduction->inputs = (struct input_counts){
		profile->runs.count, profile->processes.count,
		object_set_count(profile->objects), batch_count
	};
	return (struct batch_range){ batch_count * rank / rank_count,
				     batch_count * (rank + 1) / rank_count };
}

// At each step, the ranks that have that bit set send to the rank that lacks
// it, and are then done.
static void finish(struct distributor *self, struct profile *profile)
{
	struct reduction *reduction = (struct reduction *)self;
	if (reduction->is_alone)
		return;
	unsigned rank = reduction->transport->rank;
	unsigned rank_count = reduction->transport->rank_count;
	for (unsigned step = 1; step < rank_count; step *= 2) {
		if (rank & step) {
			send_results(reduction, rank - step, profile);
			return;
		}
		if (rank + step < rank_count)
			receive_results(reduction, rank + step, profile);
	}
}

void reduction_init(struct reduction *reduction,
		    const struct transport *transport,
		    bool (*start_others)(void *context), void *context)
{
	assert(transport->rank || start_others);
	*reduction = (struct reduction){
		.distributor = { begin, take_batch, finish },
		.transport = transport,
		.start_others = start_others,
		.context = context,
	};
}

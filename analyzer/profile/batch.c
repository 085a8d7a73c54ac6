#include "analyzer/profile/batch.h"

#include "analyzer/object/code.h"
#include "common/arch/host.h"

struct batch_worker {
	// This comes first, so that take_sample() can cast the sink to the
	// worker.
	struct sample_sink sink;
	struct unwinder *unwinder;
	const struct experiment_format *format; // It made `scratch`.
	void *scratch;

	const struct code_map *maps;
	struct batch *batch;
	// The rest describes the latest sample. Its stack has the unwound
	// frames, outermost first, and then those that the sample listed as
	// PCs.
	const struct code_map *map;
	size_t epoch, previous_epoch;
	VECTOR(struct unwound_frame) stack;
	size_t unwound_count; // The frames of `stack` that the unwinder gave.
	// The result of join_exact_pc().
	struct sample joined;
	VECTOR(uint64_t) joined_pcs;
};

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	vector_deinit(&batch->samples);
	vector_deinit(&batch->frames);
	vector_deinit(&batch->weights);
	free(batch);
}

static bool find_code(void *context, uint64_t runtime_pc,
		      struct code_mapping *ret)
{
	const struct batch_worker *worker = context;
	return code_map_find(worker->map, worker->epoch, runtime_pc, ret);
}

static struct address_space space_of(struct batch_worker *worker)
{
	const struct image *image = worker->map->image;
	return (struct address_space){
		// The unwinder caches by this id, so it must differ for each
		// image and epoch. Each image has its own array of ranges, with
		// more bytes than the image has epochs, so an address within
		// that array will do.
		.id = (uintptr_t)worker->map->ranges + worker->epoch,
		// The architecture is 0 if the input does not state one.
		.arch = image->record.arch ?: ARCH_HOST,
		.signature_mask = image->record.signature_mask,
		.find = find_code,
		.context = worker,
	};
}

// A tracer follows only CFI, so it cannot tell the first frame of a fiber from
// a dead end, and reports such a stack as cut.
static bool lists_whole_fiber(struct batch_worker *worker,
			      const struct address_space *space,
			      const struct sample *sample)
{
	return (sample->flags & SAMPLE_RETURN_PCS) && sample->pc_count &&
	       unwinder_ends_fiber(worker->unwinder, space,
				   sample->pcs[sample->pc_count - 1]);
}

// The kernel has the upper half of the address space.
static bool is_kernel_pc(const struct sample *sample, size_t index)
{
	return (sample->flags & SAMPLE_KERNEL_PCS) || sample->pcs[index] >> 63;
}

// Makes a frame of one of the PCs that a sample lists, innermost first. Most
// are return addresses, from which 1 is taken so that they lie within the call.
// The exceptions are the PCs at which execution was interrupted: usually the
// first, and the first user PC after the kernel's.
static struct unwound_frame listed_frame(struct batch_worker *worker,
					 const struct sample *sample,
					 size_t index)
{
	bool in_kernel = is_kernel_pc(sample, index);
	struct unwound_frame frame = {
		.is_caller =
			index ? in_kernel == is_kernel_pc(sample, index - 1)
			      : sample->flags & SAMPLE_RETURN_PCS,
		.mapping_flags = in_kernel ? FRAME_IN_KERNEL : 0,
	};
	frame.address = sample->pcs[index] - frame.is_caller;

	struct code_mapping mapping;
	if (!in_kernel && find_code(worker, frame.address, &mapping)) {
		frame.object = mapping.object;
		frame.address -= mapping.load_bias;
		frame.mapping_flags = mapping.flags;
	}
	return frame;
}

// Fits the exact address of a precise event to the stack that was taken a
// moment later. If the event's function is still on that stack, the frames from
// there inwards were entered after the event, and the address replaces them. If
// it has returned, the address goes on top of what is left.
static const struct sample *join_exact_pc(struct batch_worker *worker,
					  const struct sample *sample)
{
	struct unwound_frame exact = listed_frame(worker, sample, 0);
	uint64_t start = 0, end = 0;
	if (exact.object)
		object_function_range(exact.object, exact.address, &start,
				      &end);
	// With no bounds to go by, assume that no call or return came between.
	size_t replaced = start == end;
	for (size_t i = 1; !replaced && i < sample->pc_count; i++) {
		struct unwound_frame frame = listed_frame(worker, sample, i);
		// The second PC is where the interrupt came, not a return
		// address.
		uint64_t address = frame.address + (i == 1);
		if (frame.object == exact.object && address >= start &&
		    address < end)
			replaced = i;
	}
	worker->joined_pcs.count = 0;
	vector_push(&worker->joined_pcs, sample->pcs[0]);
	for (size_t i = replaced + 1; i < sample->pc_count; i++)
		vector_push(&worker->joined_pcs, sample->pcs[i] + (i == 1));
	worker->joined = *sample;
	worker->joined.pcs = worker->joined_pcs.items;
	worker->joined.pc_count = worker->joined_pcs.count;
	return &worker->joined;
}

static bool same_frame(const struct unwound_frame *a,
		       const struct unwound_frame *b)
{
	return a->address == b->address && a->object == b->object &&
	       a->is_caller == b->is_caller;
}

// Replaces `worker->stack` with the sample's stack. Returns how many of the
// outermost frames are the same as in the previous sample; those need not be
// stored or looked up again.
static size_t update_stack(struct batch_worker *worker,
			   const struct sample *sample,
			   const struct unwound_stack *unwound, bool may_share)
{
	size_t old_count = may_share ? worker->stack.count : 0;
	size_t shared =
		may_share ? MIN(unwound->reused, worker->unwound_count) : 0;
	// After a new mapping, the same PC may belong to another object.
	if (may_share && worker->epoch == worker->previous_epoch)
		shared += sample->unchanged_pcs;
	worker->previous_epoch = worker->epoch;
	size_t count = unwound->count + sample->pc_count;
	vector_reserve(&worker->stack, count);
	struct unwound_frame *stack = worker->stack.items;

	for (size_t i = shared; i < count; i++) {
		struct unwound_frame frame =
			i < unwound->count
				? unwound->frames[i]
				: listed_frame(worker, sample, count - 1 - i);
		if (i == shared && i < old_count &&
		    same_frame(&stack[i], &frame))
			shared++;
		else
			stack[i] = frame;
	}
	worker->stack.count = count;
	worker->unwound_count = unwound->count;
	return shared;
}

static void take_sample(struct sample_sink *sink, uint32_t image,
			const struct sample *sample)
{
	struct batch_worker *worker = (struct batch_worker *)sink;
	struct batch *batch = worker->batch;
	const struct batch_sample *previous =
		batch->samples.count
			? &batch->samples.items[batch->samples.count - 1]
			: NULL;
	bool same_image = previous && previous->image == image;

	worker->map = &worker->maps[image];
	worker->epoch = code_map_epoch(worker->map, sample->time_ns);
	if ((sample->flags & SAMPLE_EXACT_PC) && sample->pc_count > 1)
		sample = join_exact_pc(worker, sample);
	struct address_space space = space_of(worker);
	const struct unwound_stack *unwound =
		unwind(worker->unwinder, &space, sample, same_image);

	struct batch_sample taken = {
		.time_ns = sample->time_ns,
		.detail = sample->detail,
		.image = image,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.weight_count = sample->weight_count,
		.cut = (sample->flags & SAMPLE_CUT) &&
		       !lists_whole_fiber(worker, &space, sample),
	};
	// A stack that was not unwound here is complete if the sample lists
	// user PCs and was not cut.
	taken.complete = unwound->count
				 ? unwound->complete
				 : sample->pc_count && !taken.cut &&
					   !(sample->flags & SAMPLE_KERNEL_PCS);
	// Complete and incomplete stacks hang from different nodes of the trie,
	// so they share no frames.
	taken.shared_frames = update_stack(
		worker, sample, unwound,
		same_image && previous->complete == taken.complete);
	taken.new_frames = worker->stack.count - taken.shared_frames;

	vector_reserve(&batch->frames, batch->frames.count + taken.new_frames);
	memcpy(batch->frames.items + batch->frames.count,
	       worker->stack.items + taken.shared_frames,
	       taken.new_frames * sizeof(struct unwound_frame));
	batch->frames.count += taken.new_frames;
	for (size_t i = 0; i < sample->weight_count; i++)
		vector_push(&batch->weights, sample->weights[i]);
	vector_push(&batch->samples, taken);
}

struct batch_worker *batch_worker_create(void)
{
	struct batch_worker *worker = xcalloc(1, sizeof(*worker));
	worker->sink.take = take_sample;
	worker->unwinder = unwinder_create();
	return worker;
}

static void drop_scratch(struct batch_worker *worker)
{
	if (worker->scratch)
		worker->format->destroy_scratch(TAKE(worker->scratch));
}

void batch_worker_destroy(struct batch_worker *worker)
{
	drop_scratch(worker);
	unwinder_destroy(worker->unwinder);
	vector_deinit(&worker->stack);
	vector_deinit(&worker->joined_pcs);
	free(worker);
}

void batch_unwind(struct batch_worker *worker,
		  const struct experiment *experiment,
		  const struct code_map *maps, size_t index, struct batch *ret)
{
	if (worker->format != experiment->format)
		drop_scratch(worker);
	worker->format = experiment->format;
	worker->maps = maps;
	worker->batch = ret;
	worker->sink.damaged_bytes = 0;
	ret->samples.count = ret->frames.count = ret->weights.count = 0;
	// Readers take the address of a sample's weights even if it has none,
	// which C does not allow in a null array.
	vector_reserve(&ret->weights, 1);
	experiment->format->read_batch(experiment, index, &worker->scratch,
				       &worker->sink);
	ret->damaged_bytes = worker->sink.damaged_bytes;
}

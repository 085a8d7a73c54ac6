#include "analyzer/input/perf/perf_sample.h"

#include "common/perf/kernel_sample.h"

enum {
	CACHE_LINE_SIZE = 64
};

// Gives the sample its copy of the stack, if the unwinder can use that.
static void add_stack(const struct kernel_sample *taken, enum arch arch,
		      struct sample *sample)
{
	struct bytes stack = taken->stack;
	if (!stack.size || !registers_has(&sample->regs, arch_sp(arch)))
		return;
	uint64_t sp = sample->regs.values[arch_sp(arch)];
	if (sp % 8 || sp + stack.size < sp)
		return;
	// These bytes are not in the cache yet. Without prefetching, the
	// unwinder would wait for memory at every frame in turn.
	for (size_t at = 0; at < stack.size; at += CACHE_LINE_SIZE)
		__builtin_prefetch(stack.data + at);
	sample->segments[sample->segment_count++] = (struct stack_segment){
		.address = sp,
		.words = (const void *)stack.data,
		.word_count = stack.size / 8,
	};
	if (taken->stack_is_cut)
		sample->flags |= SAMPLE_CUT;
}

// Lists the kernel's frames, and then the user's. The user's come from the
// copied stack if there is one, and else from the chain of frame pointers that
// the kernel followed. With neither, the sampled address is all that is known.
static void add_frames(const struct kernel_sample *taken, bool in_kernel,
		       struct perf_sample_buffer *buffer)
{
	struct sample *sample = &buffer->sample;
	uint64_t *pcs = buffer->pcs;
	size_t count = 0;
	for (; count < taken->kernel_frames.count; count++)
		pcs[count] = taken->kernel_frames.pcs[count];
	size_t kernel_count = count;
	for (size_t i = 0; i < taken->user_frames.count; i++)
		if (taken->user_frames.pcs[i])
			pcs[count++] = taken->user_frames.pcs[i];
	if (in_kernel && !count) {
		pcs[0] = taken->ip;
		count = kernel_count = 1;
	}

	if (sample->segment_count) {
		sample->pc_count = kernel_count;
	} else if (in_kernel && count == kernel_count) {
		// A kernel thread has no user frames, so its chain is whole.
		// A single address, though, means that no chain was recorded.
		sample->pc_count = count;
		if (count == 1)
			sample->flags |= SAMPLE_CUT;
	} else {
		if (count == kernel_count)
			pcs[count++] = taken->ip;
		sample->pc_count = count;
		sample->regs.known = 0;
		// There is no way to tell whether a chain of frame pointers
		// reached the outermost frame.
		sample->flags |= SAMPLE_CUT;
	}
}

bool perf_sample_read(const struct perf_event *event, enum arch arch,
		      struct kernel_record *record,
		      struct perf_sample_buffer *ret)
{
	// perf's own records can have any size, and so misalign what follows.
	struct reader *body = &record->body;
	if ((uintptr_t)body->data % 8)
		body->data =
			memcpy(ret->aligned_record, body->data, body->size);

	const struct perf_event_attr *attr = &event->attr;
	struct kernel_sample taken;
	if (!kernel_record_read_id(record, attr->sample_type) ||
	    !kernel_sample_read(record, attr, arch, &taken))
		return false;

	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
			 PERF_RECORD_MISC_KERNEL;
	bool is_system_time = event->source == WEIGHT_USER_NS && in_kernel &&
			      !attr->exclude_kernel;
	struct sample *sample = &ret->sample;
	sample->time_ns = record->time_ns;
	sample->tid = record->tid;
	sample->cpu = record->cpu;
	sample->flags = 0;
	sample->segment_count = 0;
	sample->pcs = ret->pcs;
	sample->weight_count = 1;
	sample->weights[0] = (struct sample_weight){
		is_system_time ? WEIGHT_SYSTEM_NS : event->source, taken.period
	};
	sample->regs.known = 0;
	if (taken.regs.known)
		sample->regs = taken.regs;
	// We cannot unwind a 32-bit program, so only its pc is of use.
	if (!taken.is_native)
		sample->regs.known &= 1ULL << arch_pc(arch);
	add_stack(&taken, arch, sample);
	add_frames(&taken, in_kernel, ret);
	return true;
}

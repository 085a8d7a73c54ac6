#include "analyzer/input/perf/perf_sample.h"

#include "common/arch/host.h"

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

// Makes the user frames from the CPU's last branch records. In call-stack mode
// these hold the calls that have not returned yet, the innermost first.
static void take_lbr_stack(struct kernel_sample *taken, bool in_kernel,
			   uint64_t *pcs)
{
	if (!taken->branch_count)
		return;
	// For a sample in the kernel, all that is known of the innermost user
	// frame may be which function was called last.
	if (taken->user_frames.count)
		pcs[0] = taken->user_frames.pcs[0];
	else
		pcs[0] = in_kernel ? taken->branches[0].to : taken->ip;
	// A caller's PC is taken for a return address, and looked up one byte
	// earlier. `from` is the start of the call instruction, so add that
	// byte.
	for (size_t i = 0; i < taken->branch_count; i++)
		pcs[i + 1] = taken->branches[i].from + 1;
	taken->user_frames = (struct pc_list){ pcs, taken->branch_count + 1 };
}

// Whether the sample's raw data says which thread waited, for how long and
// where. perf writes off-CPU samples in that way from version 6.16. The usual
// fields then describe the thread that was running when the wait ended.
static bool has_raw_wait(const struct perf_event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_RAW) &&
	       perf_event_is_off_cpu(event);
}

// The raw data has the pid and tid, the period, and a call chain that starts
// with its context.
static bool take_raw_wait(struct kernel_sample *taken,
			  struct kernel_record *record, uint64_t *pcs)
{
	struct reader r = reader_of(taken->raw);
	uint32_t pid, tid;
	uint64_t length;
	if (!reader_u32(&r, &pid) || !reader_u32(&r, &tid) ||
	    !reader_u64(&r, &taken->period) || !reader_u64(&r, &length))
		return false;
	size_t count = 0;
	for (uint64_t pc; length; length--) {
		if (!reader_u64(&r, &pc))
			return false;
		if (pc < PERF_CONTEXT_MAX)
			pcs[count++] = pc;
	}
	record->pid = (pid_t)pid;
	record->tid = (pid_t)tid;
	record->misc = PERF_RECORD_MISC_USER;
	*taken = (struct kernel_sample){ .ip = count ? pcs[0] : 0,
					 .period = taken->period,
					 .user_frames = { pcs, count } };
	return true;
}

// Lists the kernel's frames, and then the user's. The user's come from the
// copied stack if there is one, and else from the call chain. With neither, the
// sampled address is all that is known.
//
// The CPU notes the address of a precise event at once, but the chain is taken
// when the interrupt arrives, a little later. So the two can differ, even in
// their mode, and it is the sample's own address that must get the cost.
static void add_frames(const struct kernel_sample *taken, bool in_kernel,
		       struct perf_sample_buffer *buffer)
{
	struct sample *sample = &buffer->sample;
	uint64_t *pcs = buffer->pcs;
	size_t count = 0;
	if (in_kernel) {
		for (; count < taken->kernel_frames.count; count++)
			pcs[count] = taken->kernel_frames.pcs[count];
		if (taken->ip || !count)
			pcs[0] = taken->ip;
		count = MAX(count, 1);
	}
	size_t kernel_count = count;
	if (sample->segment_count) {
		sample->pc_count = kernel_count;
		return;
	}

	const struct pc_list *user = &taken->user_frames;
	if (!in_kernel && taken->ip && user->count &&
	    user->pcs[0] != taken->ip) {
		pcs[count++] = taken->ip;
		sample->flags |= SAMPLE_EXACT_PC;
	}
	for (size_t i = 0; i < user->count; i++)
		if (user->pcs[i])
			pcs[count++] = user->pcs[i];
	if (in_kernel && count == kernel_count) {
		// A kernel thread has no user frames, so its chain is whole.
		// A single address, though, means that no chain was recorded.
		sample->pc_count = count;
		if (count == 1 || taken->is_deferred)
			sample->flags |= SAMPLE_CUT;
		return;
	}
	if (count == kernel_count)
		pcs[count++] = taken->ip;
	sample->pc_count = count;
	sample->regs.known = 0;
	// There is no way to tell whether a call chain reached the outermost
	// frame.
	sample->flags |= SAMPLE_CUT;
}

static bool read_fields(const struct perf_event *event, enum arch arch,
			struct kernel_record *record,
			struct perf_sample_buffer *buffer,
			struct kernel_sample *ret)
{
	// perf's own records can have any size, and so misalign what follows.
	struct reader *body = &record->body;
	if ((uintptr_t)body->data % 8)
		body->data =
			memcpy(buffer->aligned_record, body->data, body->size);
	return kernel_record_read_id(record, event->attr.sample_type) &&
	       kernel_sample_read(record, &event->attr, arch, ret) &&
	       (!has_raw_wait(event) ||
		take_raw_wait(ret, record, buffer->user_pcs));
}

bool perf_sample_read_id(const struct perf_event *event,
			 struct kernel_record *record,
			 struct perf_sample_buffer *buffer)
{
	if (!has_raw_wait(event))
		return kernel_record_read_id(record, event->attr.sample_type);
	// The architecture matters only for registers, which are not used here.
	struct kernel_sample taken;
	return read_fields(event, ARCH_HOST, record, buffer, &taken);
}

bool perf_sample_read(const struct perf_event *event, enum arch arch,
		      const struct deferred_chains *deferred,
		      struct kernel_record *record,
		      struct perf_sample_buffer *ret)
{
	const struct perf_event_attr *attr = &event->attr;
	struct kernel_sample taken;
	if (!read_fields(event, arch, record, ret, &taken))
		return false;

	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
			 PERF_RECORD_MISC_KERNEL;
	if (taken.is_deferred)
		taken.user_frames =
			deferred_chains_find(deferred, taken.cookie);
	if (perf_event_has_lbr_stacks(event))
		take_lbr_stack(&taken, in_kernel, ret->user_pcs);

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
	if (event->sum_source)
		sample->weights[sample->weight_count++] =
			(struct sample_weight){ event->sum_source,
						taken.period };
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

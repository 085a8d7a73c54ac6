#include "analyzer/input/perf/perf_sample.h"

#include "common/arch/perf_registers.h"

// Newer than the oldest kernel headers that we build with.
enum {
	READ_FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

enum {
	CACHE_LINE_SIZE = 64
};

static bool read_if(uint64_t present, struct reader *r, uint64_t *ret)
{
	return !present || reader_u64(r, ret);
}

static bool skip_words(struct reader *r, uint64_t count, uint64_t each)
{
	return count <= UINT16_MAX && reader_take(r, count * each * 8);
}

bool perf_sample_read_head(const struct perf_event_attr *attr,
			   struct reader *body, struct perf_sample_head *ret)
{
	uint64_t type = attr->sample_type, ids = 0, cpu = INDEX_NONE;
	*ret = (struct perf_sample_head){
		.period = attr->freq ? 1 : attr->sample_period
	};
	bool sound =
		skip_words(body, !!(type & PERF_SAMPLE_IDENTIFIER), 1) &&
		read_if(type & PERF_SAMPLE_IP, body, &ret->ip) &&
		read_if(type & PERF_SAMPLE_TID, body, &ids) &&
		read_if(type & PERF_SAMPLE_TIME, body, &ret->time_ns) &&
		skip_words(body,
			   __builtin_popcountll(type & (PERF_SAMPLE_ADDR |
							PERF_SAMPLE_ID |
							PERF_SAMPLE_STREAM_ID)),
			   1) &&
		read_if(type & PERF_SAMPLE_CPU, body, &cpu) &&
		read_if(type & PERF_SAMPLE_PERIOD, body, &ret->period);
	ret->pid = (uint32_t)ids;
	ret->tid = ids >> 32;
	ret->cpu = (uint32_t)cpu;
	return sound;
}

static bool skip_counts(const struct perf_event_attr *attr, struct reader *r)
{
	uint64_t format = attr->read_format, count = 1;
	int times =
		__builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					       PERF_FORMAT_TOTAL_TIME_RUNNING));
	int extras = __builtin_popcountll(format &
					  (PERF_FORMAT_ID | READ_FORMAT_LOST));
	return !(attr->sample_type & PERF_SAMPLE_READ) ||
	       (read_if(format & PERF_FORMAT_GROUP, r, &count) &&
		skip_words(r, times, 1) && skip_words(r, count, 1 + extras));
}

static bool skip_raw_and_branches(const struct perf_event_attr *attr,
				  struct reader *r)
{
	uint32_t size;
	if ((attr->sample_type & PERF_SAMPLE_RAW) &&
	    (!reader_u32(r, &size) || !reader_take(r, size)))
		return false;
	uint64_t count, type = attr->branch_sample_type;
	return !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK) ||
	       (reader_u64(r, &count) &&
		skip_words(r, !!(type & BRANCH_HW_INDEX), 1) &&
		skip_words(r, count, type & BRANCH_COUNTERS ? 4 : 3));
}

struct chain {
	size_t kernel_count, user_count; // The kernel's frames come first.
};

// Each context's frames follow its marker.
static bool read_chain(struct reader *r, uint64_t *pcs, struct chain *ret)
{
	uint64_t count, pc, context = 0;
	if (!reader_u64(r, &count))
		return false;
	for (; count && reader_u64(r, &pc); count--) {
		if (pc >= PERF_CONTEXT_MAX)
			context = pc;
		else if (context == PERF_CONTEXT_KERNEL && !ret->user_count)
			pcs[ret->kernel_count++] = pc;
		else if (context == PERF_CONTEXT_USER && pc)
			pcs[ret->kernel_count + ret->user_count++] = pc;
	}
	return !count;
}

static bool read_stack(struct reader *r, enum arch arch,
		       struct perf_sample_buffer *buffer)
{
	uint64_t room, copied = 0;
	const uint8_t *data =
		reader_u64(r, &room) ? reader_take(r, room) : NULL;
	if (!data || !read_if(room, r, &copied) || copied > room)
		return false;

	struct sample *sample = &buffer->sample;
	uint64_t sp = sample->regs.values[arch_sp(arch)];
	if (!registers_has(&sample->regs, arch_sp(arch)) || sp % 8 || !copied ||
	    sp + copied < sp)
		return true;
	// Nothing has read these bytes yet, and the unwinder would wait for
	// memory at every frame in turn.
	for (size_t at = 0; at < copied; at += CACHE_LINE_SIZE)
		__builtin_prefetch(data + at);
	sample->segments[sample->segment_count++] = (struct stack_segment){
		.address = sp,
		.words = (uintptr_t)data % 8
				 ? memcpy(buffer->words, data, copied)
				 : (const void *)data,
		.word_count = copied / 8,
	};
	if (copied == room)
		sample->flags |= SAMPLE_CUT;
	return true;
}

static bool read_user_state(const struct perf_event_attr *attr, enum arch arch,
			    struct reader *r, struct perf_sample_buffer *buffer)
{
	struct registers *regs = &buffer->sample.regs;
	uint64_t abi = 0;
	if (!read_if(attr->sample_type & PERF_SAMPLE_REGS_USER, r, &abi) ||
	    !perf_registers_read(r, arch, abi ? attr->sample_regs_user : 0,
				 regs))
		return false;
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		regs->known &= 1ULL << arch_pc(arch);
	return !(attr->sample_type & PERF_SAMPLE_STACK_USER) ||
	       read_stack(r, arch, buffer);
}

// Chooses between the copied stack and the kernel's chain of frame pointers.
static void choose_frames(struct chain chain, bool in_kernel, uint64_t ip,
			  struct perf_sample_buffer *buffer)
{
	struct sample *sample = &buffer->sample;
	if (!chain.user_count && (sample->segment_count || in_kernel)) {
		if (in_kernel && !chain.kernel_count)
			buffer->pcs[chain.kernel_count++] = ip;
		sample->pc_count = chain.kernel_count;
		// Only a kernel thread's chain is whole without user frames.
		if (!sample->segment_count && chain.kernel_count == 1)
			sample->flags |= SAMPLE_CUT;
		return;
	}
	if (sample->segment_count) {
		sample->pc_count = chain.kernel_count;
		return;
	}

	sample->regs.known = 0;
	if (!chain.user_count)
		buffer->pcs[chain.kernel_count + chain.user_count++] = ip;
	sample->pc_count = chain.kernel_count + chain.user_count;
	// Nothing tells whether a chain of frame pointers ended where it
	// should.
	sample->flags |= SAMPLE_CUT;
}

bool perf_sample_read_rest(const struct perf_event *event, enum arch arch,
			   struct perf_record *record,
			   const struct perf_sample_head *head,
			   struct perf_sample_buffer *ret)
{
	const struct perf_event_attr *attr = &event->attr;
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
			 PERF_RECORD_MISC_KERNEL;
	struct sample *sample = &ret->sample;
	sample->time_ns = head->time_ns;
	sample->tid = head->tid;
	sample->cpu = head->cpu;
	sample->flags = 0;
	sample->segment_count = 0;
	sample->pcs = ret->pcs;
	sample->weight_count = 1;
	sample->weights[0] =
		(struct sample_weight){ event->source == WEIGHT_USER_NS &&
							in_kernel &&
							!attr->exclude_kernel
						? WEIGHT_SYSTEM_NS
						: event->source,
					head->period };

	struct reader *r = &record->body;
	struct chain chain = { 0 };
	if (!skip_counts(attr, r) ||
	    ((attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
	     !read_chain(r, ret->pcs, &chain)) ||
	    !skip_raw_and_branches(attr, r) ||
	    !read_user_state(attr, arch, r, ret))
		return false;
	choose_frames(chain, in_kernel, head->ip, ret);
	return true;
}

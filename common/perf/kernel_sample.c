#include "common/perf/kernel_sample.h"

#include <assert.h>

#include "common/arch/perf_registers.h"
#include "common/safe/old_headers.h"

enum {
	BETWEEN_IP_AND_PERIOD = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
				PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU
};

static bool read_if(uint64_t present, struct reader *r, uint64_t *ret)
{
	return !present || reader_u64(r, ret);
}

static bool skip_fields(struct reader *r, uint64_t present, uint64_t fields)
{
	return reader_take(r, sample_fields_size(present, fields));
}

// A record is smaller than 64 KB, so a larger count is damage. Refusing it
// keeps the product from overflowing.
static const uint8_t *take_array(struct reader *r, uint64_t count,
				 size_t item_size)
{
	return count <= UINT16_MAX ? reader_take(r, count * item_size) : NULL;
}

// Skips PERF_SAMPLE_READ: the value of one counter, or of each in its group.
static bool skip_counts(struct reader *r, uint64_t format)
{
	uint64_t count = 1;
	size_t extras =
		sample_fields_size(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
	return read_if(format & PERF_FORMAT_GROUP, r, &count) &&
	       skip_fields(r, format,
			   PERF_FORMAT_TOTAL_TIME_ENABLED |
				   PERF_FORMAT_TOTAL_TIME_RUNNING) &&
	       take_array(r, count, sizeof(uint64_t) + extras);
}

// A call chain is one array, in which a marker such as PERF_CONTEXT_USER says
// whose frames follow. Those of a hypervisor or a guest are passed over.
static bool read_call_chain(struct reader *r, struct kernel_sample *sample)
{
	uint64_t count;
	if (!reader_u64(r, &count))
		return false;
	const uint64_t *pcs = (const void *)take_array(r, count, sizeof(*pcs));
	if (!pcs)
		return false;
	for (size_t start = 0, end; start < count; start = end) {
		for (end = start + 1;
		     end < count && pcs[end] < PERF_CONTEXT_MAX;)
			end++;
		struct pc_list frames = { pcs + start + 1, end - start - 1 };
		if (pcs[start] == PERF_CONTEXT_KERNEL) {
			sample->kernel_frames = frames;
		} else if (pcs[start] == PERF_CONTEXT_USER) {
			sample->user_frames = frames;
		} else if (pcs[start] == PERF_CONTEXT_USER_DEFERRED &&
			   frames.count) {
			sample->is_deferred = true;
			sample->cookie = frames.pcs[0];
		}
	}
	return true;
}

// The kernel pads raw data so that the next field is aligned.
static bool read_raw(struct reader *r, struct kernel_sample *sample)
{
	uint32_t size;
	if (!reader_u32(r, &size))
		return false;
	sample->raw = (struct bytes){ reader_take(r, size), size };
	return sample->raw.data && r->offset % sizeof(uint64_t) == 0;
}

// If the branches have counters, a word for each follows the last branch.
static bool read_branches(struct reader *r, uint64_t branch_type,
			  struct kernel_sample *sample)
{
	uint64_t count;
	if (!reader_u64(r, &count) ||
	    !skip_fields(r, branch_type, PERF_SAMPLE_BRANCH_HW_INDEX))
		return false;
	sample->branches =
		(const void *)take_array(r, count, sizeof(*sample->branches));
	sample->branch_count = count;
	return sample->branches &&
	       (!(branch_type & PERF_SAMPLE_BRANCH_COUNTERS) ||
		take_array(r, count, sizeof(uint64_t)));
}

// A kernel thread has no user registers. Its ABI is 0, and no values follow.
static bool read_registers(struct reader *r, uint64_t mask, enum arch arch,
			   struct kernel_sample *sample)
{
	uint64_t abi;
	if (!reader_u64(r, &abi))
		return false;
	sample->is_native = abi == PERF_SAMPLE_REGS_ABI_64;
	return perf_registers_read(r, arch, abi ? mask : 0, &sample->regs);
}

// The kernel sets aside all the room that the event asked for, and says after
// it how many bytes it could copy. With no room, that second size is absent.
static bool read_stack(struct reader *r, struct kernel_sample *sample)
{
	uint64_t room, copied = 0;
	if (!reader_u64(r, &room))
		return false;
	const uint8_t *data = reader_take(r, room);
	if (!data || !read_if(room, r, &copied) || copied > room)
		return false;
	sample->stack = (struct bytes){ data, copied };
	sample->stack_is_cut = room && copied == room;
	return true;
}

bool kernel_sample_read(const struct kernel_record *record,
			const struct perf_event_attr *attr, enum arch arch,
			struct kernel_sample *ret)
{
	struct reader r = record->body;
	assert((uintptr_t)r.data % sizeof(uint64_t) == 0);

	// Field by field, since clearing all the registers' values is slow.
	ret->ip = 0;
	ret->period = attr->freq ? 1 : attr->sample_period;
	ret->kernel_frames = ret->user_frames = (struct pc_list){ 0 };
	ret->is_deferred = ret->is_native = ret->stack_is_cut = false;
	ret->branch_count = 0;
	ret->regs.known = 0;
	ret->raw = ret->stack = (struct bytes){ 0 };

	uint64_t type = attr->sample_type;
	return skip_fields(&r, type, PERF_SAMPLE_IDENTIFIER) &&
	       read_if(type & PERF_SAMPLE_IP, &r, &ret->ip) &&
	       skip_fields(&r, type, BETWEEN_IP_AND_PERIOD) &&
	       read_if(type & PERF_SAMPLE_PERIOD, &r, &ret->period) &&
	       (!(type & PERF_SAMPLE_READ) ||
		skip_counts(&r, attr->read_format)) &&
	       (!(type & PERF_SAMPLE_CALLCHAIN) || read_call_chain(&r, ret)) &&
	       (!(type & PERF_SAMPLE_RAW) || read_raw(&r, ret)) &&
	       (!(type & PERF_SAMPLE_BRANCH_STACK) ||
		read_branches(&r, attr->branch_sample_type, ret)) &&
	       (!(type & PERF_SAMPLE_REGS_USER) ||
		read_registers(&r, attr->sample_regs_user, arch, ret)) &&
	       (!(type & PERF_SAMPLE_STACK_USER) || read_stack(&r, ret));
}

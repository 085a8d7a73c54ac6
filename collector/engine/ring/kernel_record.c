#include "collector/engine/ring/kernel_record.h"

#include <string.h>

#include "common/arch/host.h"
#include "common/arch/perf_registers.h"

// Where a sample starts, and where any other record ends.
struct sample_head {
	uint64_t event_id;
	pid_t pid, tid;
	uint64_t time_ns;
};

struct record_tail {
	pid_t pid, tid;
	uint64_t time_ns;
	uint64_t event_id;
};

size_t kernel_record_time_offset(const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SAMPLE)
		return sizeof(*header) + offsetof(struct sample_head, time_ns);
	return header->size - sizeof(struct record_tail) +
	       offsetof(struct record_tail, time_ns);
}

bool kernel_record_parse(struct bytes bytes, struct kernel_record *ret)
{
	struct reader body = reader_of(bytes);
	struct perf_event_header header;
	struct record_tail tail;
	if (!reader_copy(&body, &header, sizeof(header)))
		return false;
	if (header.type == PERF_RECORD_SAMPLE) {
		struct sample_head head;
		if (!reader_copy(&body, &head, sizeof(head)))
			return false;
		tail = (struct record_tail){ head.pid, head.tid, head.time_ns,
					     head.event_id };
	} else {
		if (reader_left(&body) < sizeof(tail))
			return false;
		body.size -= sizeof(tail);
		memcpy(&tail, body.data + body.size, sizeof(tail));
	}
	*ret = (struct kernel_record){ header.type, header.misc,  tail.pid,
				       tail.tid,    tail.time_ns, tail.event_id,
				       body };
	return true;
}

// Each context's frames follow its marker.
static bool read_frames(struct reader *r, struct kernel_sample *sample)
{
	uint64_t count;
	if (!reader_u64(r, &count) || count > reader_left(r) / 8)
		return false;
	const uint64_t *pcs = (const uint64_t *)reader_take(r, count * 8);
	sample->kernel_frames = sample->user_frames = (struct pc_list){ 0 };
	struct pc_list *list = NULL;
	for (size_t i = 0; i < count; i++) {
		if (pcs[i] < PERF_CONTEXT_MAX) {
			if (list)
				list->count++;
			continue;
		}
		list = pcs[i] == PERF_CONTEXT_KERNEL ? &sample->kernel_frames
		       : pcs[i] == PERF_CONTEXT_USER ? &sample->user_frames
						     : NULL;
		if (list)
			*list = (struct pc_list){ pcs + i + 1, 0 };
	}
	return true;
}

// The kernel sets the whole room aside, and then says how much it could copy.
static bool read_stack(struct reader *r, struct kernel_sample *sample)
{
	uint64_t room, copied = 0;
	if (!reader_u64(r, &room))
		return false;
	const uint8_t *data = reader_take(r, room);
	if (!data || (room && !reader_u64(r, &copied)) || copied > room)
		return false;
	sample->stack = (struct bytes){ data, copied };
	sample->stack_is_cut = room && copied == room;
	return true;
}

bool kernel_record_sample(const struct kernel_record *record, bool has_period,
			  struct kernel_sample *ret)
{
	struct reader r = record->body;
	uint64_t abi;
	if ((has_period && !reader_u64(&r, &ret->period)) ||
	    !read_frames(&r, ret) || !reader_u64(&r, &abi))
		return false;
	ret->is_native = abi == PERF_SAMPLE_REGS_ABI_64;
	uint64_t mask = abi ? perf_register_mask(ARCH_HOST) : 0;
	return perf_registers_read(&r, ARCH_HOST, mask, &ret->regs) &&
	       read_stack(&r, ret);
}

static const char *read_last_string(struct reader *r)
{
	size_t size = reader_left(r);
	const char *text = (const char *)reader_take(r, size);
	return text && memchr(text, '\0', size) ? text : NULL;
}

bool kernel_record_mapping(const struct kernel_record *record,
			   struct kernel_mapping *ret)
{
	struct reader r = record->body;
	const struct {
		pid_t pid, tid;
		uint64_t start, size, file_offset;
		union {
			struct {
				uint64_t device, inode, generation;
			};
			struct {
				uint8_t build_id_size, reserved[3];
				uint8_t build_id[20];
			};
		};
		uint32_t protection, flags;
	} *fields = (const void *)reader_take(&r, sizeof(*fields));
	if (!fields)
		return false;
	*ret = (struct kernel_mapping){ .start = fields->start,
					.size = fields->size,
					.file_offset = fields->file_offset,
					.path = read_last_string(&r) };
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		ret->build_id = (struct bytes){ fields->build_id,
						fields->build_id_size };
	else
		ret->inode = fields->inode;
	return ret->path && ret->build_id.size <= sizeof(fields->build_id);
}

bool kernel_record_task(const struct kernel_record *record,
			struct kernel_task *ret)
{
	struct reader r = record->body;
	return reader_copy(&r, ret, sizeof(*ret));
}

bool kernel_record_name(const struct kernel_record *record, pid_t *tid_ret,
			const char **name_ret)
{
	struct reader r = record->body;
	if (!reader_take(&r, sizeof(pid_t)) ||
	    !reader_copy(&r, tid_ret, sizeof(*tid_ret)))
		return false;
	*name_ret = read_last_string(&r);
	return *name_ret;
}

uint64_t kernel_record_lost_count(const struct kernel_record *record)
{
	struct reader r = record->body;
	if (record->type == PERF_RECORD_LOST)
		reader_take(&r, sizeof(uint64_t));
	uint64_t count = 0;
	reader_u64(&r, &count);
	return count;
}

// common/perf/kernel_record.h: the records that the kernel writes into a perf
// event's ring, and that perf.data stores.
//
// The layouts are those of perf_event_open(2). Results borrow from the record's
// bytes. A function that returns false found the record damaged. The rest of a
// sample is read by kernel_sample.h.
#ifndef ERPROF_KERNEL_RECORD_H
#define ERPROF_KERNEL_RECORD_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "common/safe/reader.h"

// PERF_RECORD_CALLCHAIN_DEFERRED, which older kernel headers lack.
enum {
	KERNEL_RECORD_DEFERRED_CHAIN = 22
};

struct kernel_record {
	uint32_t type;
	uint16_t misc;
	struct reader body; // All that follows the header.

	// kernel_record_read_id() sets these. One that the event did not ask
	// for is 0, except that `cpu` is UINT32_MAX.
	pid_t pid, tid;
	uint32_t cpu;
	uint64_t time_ns;
};

// Takes the next record. False, with nothing consumed, at the end or at damage.
static inline bool kernel_record_next(struct reader *records,
				      struct kernel_record *ret)
{
	struct reader ahead = *records;
	struct perf_event_header header;
	if (!reader_copy(&ahead, &header, sizeof(header)) ||
	    header.size < sizeof(header))
		return false;
	size_t size = header.size - sizeof(header);
	const uint8_t *data = reader_take(&ahead, size);
	if (!data)
		return false;
	ret->type = header.type;
	ret->misc = header.misc;
	ret->body = (struct reader){ .data = data, .size = size };
	*records = ahead;
	return true;
}

// The bytes that the one-word `fields` take, where `sample_type` has them.
static inline size_t sample_fields_size(uint64_t sample_type, uint64_t fields)
{
	size_t size = 0;
	for (uint64_t left = sample_type & fields; left; left &= left - 1)
		size += sizeof(uint64_t);
	return size;
}

// A sample says near its start which thread it is of, when and where. Any other
// record says so at its end, in a `sample_id`. The next three functions read
// either. Their `sample_type` is the event's; but without `sample_id_all` it
// must be 0 for a record that is not a sample.

bool kernel_record_read_id(struct kernel_record *record, uint64_t sample_type);

// The id of the event that wrote the record. False also if it has none.
bool kernel_record_event_id(const struct kernel_record *record,
			    uint64_t sample_type, uint64_t *ret);

// Where the time is, counted from the header. It is for a record that is still
// in its ring, so nothing is checked. Needs PERF_SAMPLE_TIME.
size_t kernel_record_time_offset(const struct perf_event_header *header,
				 uint64_t sample_type);

// PERF_RECORD_MMAP and PERF_RECORD_MMAP2, or a line of /proc/PID/maps.
struct kernel_mapping {
	pid_t pid; // -1 for the kernel's own code.
	uint64_t start, size, file_offset;
	uint64_t inode; // 0 if unknown, as it is where there is a build-id.
	struct bytes build_id;
	const char *path;
	bool is_code;
};

bool kernel_record_mapping(const struct kernel_record *record,
			   struct kernel_mapping *ret);

// PERF_RECORD_FORK and PERF_RECORD_EXIT.
struct kernel_task {
	pid_t pid, parent_pid, tid, parent_tid;
};

bool kernel_record_task(const struct kernel_record *record,
			struct kernel_task *ret);

// PERF_RECORD_COMM. One thread may name another, so `tid` can differ from the
// record's.
struct kernel_comm {
	pid_t pid, tid;
	const char *name;
	bool is_exec;
};

bool kernel_record_comm(const struct kernel_record *record,
			struct kernel_comm *ret);

// PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES; 0 for a damaged one.
uint64_t kernel_record_lost_count(const struct kernel_record *record);

// The string at the reader's offset, or NULL if it does not end within the
// reader's bytes. Consumes nothing.
const char *kernel_record_string(const struct reader *r);

#endif

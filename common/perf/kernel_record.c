#include "common/perf/kernel_record.h"

#include <string.h>
#include <sys/mman.h>

#include "common/safe/old_headers.h"

// A sample starts with these fields, and a sample_id consists of these:
//
//   sample:     IDENTIFIER IP TID TIME ADDR ID STREAM_ID CPU ...
//   sample_id:                TID TIME      ID STREAM_ID CPU IDENTIFIER
//
// Each is one word, and is there only if sample_type has its bit.
enum {
	BEFORE_TID_IN_SAMPLE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
	SAMPLE_ID_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
			   PERF_SAMPLE_IDENTIFIER,
};

// Where in a body of `size` bytes the TID field is, or would be. If the body is
// too short for a sample_id, the result wraps round and so lies beyond it.
static size_t tid_offset(uint32_t record_type, size_t size,
			 uint64_t sample_type)
{
	return record_type == PERF_RECORD_SAMPLE
		       ? sample_fields_size(sample_type, BEFORE_TID_IN_SAMPLE)
		       : size - sample_fields_size(sample_type,
						   SAMPLE_ID_FIELDS);
}

// Only a sample has an ADDR field.
static uint64_t addr_field(const struct kernel_record *record)
{
	return record->type == PERF_RECORD_SAMPLE ? PERF_SAMPLE_ADDR : 0;
}

bool kernel_record_read_id(struct kernel_record *record, uint64_t sample_type)
{
	struct reader r = record->body;
	uint64_t before_cpu =
		addr_field(record) | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	uint64_t ids = 0, time_ns = 0, cpu = UINT32_MAX;
	bool whole =
		reader_take(&r,
			    tid_offset(record->type, r.size, sample_type)) &&
		(!(sample_type & PERF_SAMPLE_TID) || reader_u64(&r, &ids)) &&
		(!(sample_type & PERF_SAMPLE_TIME) ||
		 reader_u64(&r, &time_ns)) &&
		(!(sample_type & PERF_SAMPLE_CPU) ||
		 (reader_take(&r,
			      sample_fields_size(sample_type, before_cpu)) &&
		  reader_u64(&r, &cpu)));
	record->pid = (pid_t)(uint32_t)ids;
	record->tid = (pid_t)(ids >> 32);
	record->time_ns = time_ns;
	record->cpu = (uint32_t)cpu;
	return whole;
}

bool kernel_record_event_id(const struct kernel_record *record,
			    uint64_t sample_type, uint64_t *ret)
{
	struct reader r = record->body;
	if (sample_type & PERF_SAMPLE_IDENTIFIER) {
		bool is_first = record->type == PERF_RECORD_SAMPLE;
		return reader_take(&r, is_first ? 0 : r.size - sizeof(*ret)) &&
		       reader_u64(&r, ret);
	}
	uint64_t before_id =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | addr_field(record);
	return (sample_type & PERF_SAMPLE_ID) &&
	       reader_take(&r, tid_offset(record->type, r.size, sample_type)) &&
	       reader_take(&r, sample_fields_size(sample_type, before_id)) &&
	       reader_u64(&r, ret);
}

size_t kernel_record_time_offset(const struct perf_event_header *header,
				 uint64_t sample_type)
{
	return sizeof(*header) +
	       tid_offset(header->type, header->size - sizeof(*header),
			  sample_type) +
	       sample_fields_size(sample_type, PERF_SAMPLE_TID);
}

const char *kernel_record_string(const struct reader *r)
{
	if (!reader_left(r))
		return NULL;
	const char *text = (const char *)r->data + r->offset;
	return memchr(text, '\0', reader_left(r)) ? text : NULL;
}

// Reads the fields that PERF_RECORD_MMAP2 adds. The same 24 bytes hold either
// the file's inode or its build-id, as a bit of `misc` says.
static bool read_mmap2_fields(struct reader *r, uint16_t misc,
			      struct kernel_mapping *mapping)
{
	struct mmap2_fields {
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
	} fields;
	const uint8_t *bytes = reader_take(r, sizeof(fields));
	if (!bytes)
		return false;
	memcpy(&fields, bytes, sizeof(fields));
	mapping->is_code &= !!(fields.protection & PROT_EXEC);
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping->build_id =
			(struct bytes){ bytes + offsetof(struct mmap2_fields,
							 build_id),
					fields.build_id_size };
	else
		mapping->inode = fields.inode;
	return mapping->build_id.size <= sizeof(fields.build_id);
}

bool kernel_record_mapping(const struct kernel_record *record,
			   struct kernel_mapping *ret)
{
	struct reader r = record->body;
	struct {
		pid_t pid, tid;
		uint64_t start, size, file_offset;
	} fields;
	if (!reader_copy(&r, &fields, sizeof(fields)))
		return false;
	*ret = (struct kernel_mapping){
		.pid = fields.pid,
		.start = fields.start,
		.size = fields.size,
		.file_offset = fields.file_offset,
		.is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
	};
	if (record->type == PERF_RECORD_MMAP2 &&
	    !read_mmap2_fields(&r, record->misc, ret))
		return false;
	ret->path = kernel_record_string(&r);
	return ret->path;
}

bool kernel_record_task(const struct kernel_record *record,
			struct kernel_task *ret)
{
	struct reader r = record->body;
	return reader_copy(&r, ret, sizeof(*ret));
}

bool kernel_record_comm(const struct kernel_record *record,
			struct kernel_comm *ret)
{
	struct reader r = record->body;
	if (!reader_copy(&r, &ret->pid, sizeof(ret->pid)) ||
	    !reader_copy(&r, &ret->tid, sizeof(ret->tid)))
		return false;
	ret->name = kernel_record_string(&r);
	ret->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return ret->name;
}

uint64_t kernel_record_lost_count(const struct kernel_record *record)
{
	struct reader r = record->body;
	uint64_t event_id, count;
	bool whole = (record->type != PERF_RECORD_LOST ||
		      reader_u64(&r, &event_id)) &&
		     reader_u64(&r, &count);
	return whole ? count : 0;
}

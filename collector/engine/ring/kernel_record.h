// collector/engine/ring/kernel_record.h: the records that our events produce.
//
// Pointers are borrowed from the record's bytes, which are 8-byte aligned.
#ifndef ERPROF_KERNEL_RECORD_H
#define ERPROF_KERNEL_RECORD_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "common/arch/registers.h"
#include "common/safe/reader.h"

// What every event asks for, with sample_id_all.
#define COMMON_SAMPLE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

// What those that sample ask for; some add PERF_SAMPLE_PERIOD.
#define STACK_SAMPLE_TYPE                                                     \
	(COMMON_SAMPLE_TYPE | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | \
	 PERF_SAMPLE_STACK_USER)

struct kernel_record {
	uint32_t type;
	uint16_t misc;
	pid_t pid, tid;
	uint64_t time_ns;
	uint64_t event_id;
	struct reader body; // What is particular to the type.
};

size_t kernel_record_time_offset(const struct perf_event_header *header);
bool kernel_record_parse(struct bytes bytes, struct kernel_record *ret);

struct pc_list {
	const uint64_t *pcs; // Innermost first.
	size_t count;
};

struct kernel_sample {
	uint64_t period; // Left alone unless the record has one.
	struct pc_list kernel_frames, user_frames;
	bool is_native; // False in a 32-bit program.
	struct registers regs; // Of user mode; none known in a kernel thread.
	struct bytes stack; // From the stack pointer up.
	bool stack_is_cut;
};

bool kernel_record_sample(const struct kernel_record *record, bool has_period,
			  struct kernel_sample *ret);

// PERF_RECORD_MMAP2, or a line of /proc/PID/maps.
struct kernel_mapping {
	uint64_t start, size, file_offset;
	uint64_t inode; // 0 where there is a build-id.
	struct bytes build_id;
	const char *path;
};

bool kernel_record_mapping(const struct kernel_record *record,
			   struct kernel_mapping *ret);

// PERF_RECORD_FORK and PERF_RECORD_EXIT.
struct kernel_task {
	pid_t pid, parent_pid, tid, parent_tid;
};

bool kernel_record_task(const struct kernel_record *record,
			struct kernel_task *ret);

// PERF_RECORD_COMM. One thread may name another.
bool kernel_record_name(const struct kernel_record *record, pid_t *tid_ret,
			const char **name_ret);

// PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES.
uint64_t kernel_record_lost_count(const struct kernel_record *record);

#endif

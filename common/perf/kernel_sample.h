// common/perf/kernel_sample.h: what a PERF_RECORD_SAMPLE holds besides its
// thread, time and CPU, which kernel_record.h reads.
#ifndef ERPROF_KERNEL_SAMPLE_H
#define ERPROF_KERNEL_SAMPLE_H

#include "common/arch/registers.h"
#include "common/perf/kernel_record.h"

struct pc_list {
	const uint64_t *pcs; // Innermost first.
	size_t count;
};

// What the event did not ask for is 0 or empty.
struct kernel_sample {
	uint64_t ip;
	// If the record has none, the event's fixed period, or else 1.
	uint64_t period;
	struct pc_list kernel_frames, user_frames; // The call chain.
	// The user frames are in a later record, which has this cookie.
	bool is_deferred;
	uint64_t cookie;
	struct bytes raw; // Not aligned.
	const struct perf_branch_entry *branches; // The latest first.
	size_t branch_count;
	bool is_native; // The registers are those of a 64-bit program.
	struct registers regs; // Of user mode; none known in a kernel thread.
	struct bytes stack; // From the stack pointer up; 8-byte aligned.
	bool stack_is_cut; // The copy filled all the room that it had.
};

// `attr` is the record's event, and `arch` the machine that it was recorded on.
// The record must be 8-byte aligned, and `ret` borrows from it. Counter values
// are skipped. False if the record is damaged.
bool kernel_sample_read(const struct kernel_record *record,
			const struct perf_event_attr *attr, enum arch arch,
			struct kernel_sample *ret);

#endif

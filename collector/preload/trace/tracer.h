// collector/preload/trace/tracer.h: the stream of traced events that a thread
// writes.
//
// Like the rest of a struct thread, it passes to the next new thread.
// Async-signal-safe.
#ifndef ERPROF_PRELOAD_TRACER_H
#define ERPROF_PRELOAD_TRACER_H

#include <sys/types.h>

#include "collector/preload/trace/step_rule.h"
#include "collector/preload/trace/table.h"
#include "common/safe/recording/recording.h"
#include "common/safe/recording/trace.h"

struct thread;

enum {
	MAX_RULES = 1 << 16,
	RECENT_FILES = 256,
};

// A frame of the stack that was taken last.
struct traced_frame {
	uint64_t pc;
	uint32_t stack;
};

struct traced_file {
	bool is_set;
	int fd;
	uint32_t fd_use, number;
	uint64_t device, inode;
};

// The TRACE_PENDING_WAIT that the stream has open.
struct pending_wait {
	const void *wait; // NULL if there is none.
	uint32_t stack;
	// Where its entry lies.
	uint32_t chunk_count;
	size_t start, end;
};

// What starts afresh with each stream.
struct tracer_state {
	struct stream stream;
	uint32_t stream_number, chunk_count;
	uint64_t code_generation;
	uint64_t mapped_ns; // No event may be earlier than its stack's objects.
	uint64_t poll_due_ns;
	pid_t tid;
	uint32_t stack_count, file_count;
	size_t depth; // Of `frames`.
	struct pending_wait pending;

	uint64_t heap_position; // The number that the next heap entry implies.
	uint64_t slice, slice_start_ns, slice_due_ns, slice_marks;
	uint64_t last_tag;
	// The last value of each field that is stored as a difference.
	uint64_t last_time_ns, last_kind, last_old_slice, last_lock;
};

struct tracer {
	struct thread *thread;
	bool is_busy, is_borrowed;
	uint64_t mask; // To restore, if it is borrowed.
	uint64_t coarse_ns; // When it was entered.
	uint64_t signature_mask;
	struct tracer_state state;
	struct table rule_numbers, stacks, kinds;

	// The arrays below are large, but only the pages in use take memory.
	struct traced_file files[RECENT_FILES];
	char name[MAX_TRACE_TEXT];
	uint64_t pcs[MAX_TRACE_FRAMES]; // Innermost first.
	struct traced_frame frames[MAX_TRACE_FRAMES + 1]; // From the root.
	struct step_rule rules[MAX_RULES]; // From 1.
};

// NULL if nothing is being recorded. Nothing between these two may call the
// program or a wrapper.
struct tracer *tracer_enter(void);
void tracer_leave(struct tracer *const *tracer);

// Appends an entry: its first varint, and its fields.
void tracer_write(struct tracer *tracer, uint64_t head, const uint64_t *fields,
		  size_t count);
void tracer_write_text(struct tracer *tracer, enum trace_operation operation,
		       struct bytes text);

// Writes a TRACE_PENDING_WAIT with these fields, and remembers where.
void tracer_open_pending(struct tracer *tracer, const uint64_t *fields,
			 size_t count);
// Takes that entry back, or cancels it if others have followed it.
void tracer_close_pending(struct tracer *tracer);

static inline uint64_t trace_head(enum trace_operation operation, size_t count)
{
	return (operation << TRACE_COUNT_BITS | count) << TRACE_FORM_BITS |
	       TRACE_FORM_GENERAL;
}

#define TRACE(tracer, operation, ...)                                    \
	do {                                                             \
		const uint64_t fields_[] = { __VA_ARGS__ };              \
		tracer_write(tracer,                                     \
			     trace_head(operation, ARRAY_SIZE(fields_)), \
			     fields_, ARRAY_SIZE(fields_));              \
	} while (0)

// The number of the calling stack. `time_ns` is the event's, or 0 for now.
uint32_t tracer_take_stack(struct tracer *tracer, uint64_t time_ns);

#endif

// Writes the events that the tracers report. These are the functions of
// common/safe/tracer_interface.h; common/safe/recording/trace.h has the format.
#include <string.h>

#include "collector/preload/control.h"
#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/trace/tracer.h"
#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"
#include "common/safe/tracer_interface.h"

static uint32_t kind_count;
static uint64_t first_slice_ns;

static const struct descriptor *start(void)
{
	process_start();
	return process_has_started() ? &settings.descriptor : NULL;
}

static void note_once(bool *done, const char *text)
{
	if (process_is_active())
		note_add_once(done, (const char *[]){ text, NULL });
}

// Heap events have no time of their own: they share the start time of a slice.
// A slice lasts a hundredth of the time since the first one, within fixed
// bounds.
static void start_slice(struct tracer *tracer)
{
	struct tracer_state *state = &tracer->state;
	state->slice++;
	state->slice_marks = control_mark_count();
	state->slice_start_ns = monotonic_ns();
	if (!first_slice_ns)
		first_slice_ns = state->slice_start_ns;
	uint64_t length_ns = (state->slice_start_ns - first_slice_ns) / 100;
	state->slice_due_ns =
		tracer->coarse_ns + MIN(MAX(length_ns, SHORTEST_HEAP_SLICE_NS),
					LONGEST_HEAP_SLICE_NS);
	TRACE(tracer, TRACE_SLICE,
	      trace_difference(&state->last_time_ns, state->slice_start_ns));
}

// Writes what a reader needs to place the next heap entry: a new slice if the
// current one is out of date, and how many heap events other threads have had
// since this thread's last.
static inline void place_heap_entry(struct tracer *tracer)
{
	struct tracer_state *state = &tracer->state;
	if (tracer->coarse_ns >= state->slice_due_ns ||
	    state->mapped_ns > state->slice_start_ns ||
	    state->slice_marks != control_mark_count())
		start_slice(tracer);
	uint64_t position = __atomic_fetch_add(&process_heap_order.next, 1,
					       __ATOMIC_RELAXED);
	if (position != state->heap_position)
		TRACE(tracer, TRACE_SKIP, position - state->heap_position);
	state->heap_position = position + 1;
}

// A "kind" of block is a combination of call stack, size and weight. Returns
// its number, and writes its definition the first time that this thread meets
// it.
static uint64_t kind_of(struct tracer *tracer, uint64_t size, uint64_t weight)
{
	uint32_t stack = tracer_take_stack(tracer, 0);
	// Pack size and weight into one key. Only blocks smaller than the
	// sampling period have a weight, so then both fit in 32 bits; the top
	// bit marks that case.
	uint64_t key = size | weight << 32 | (uint64_t)(weight != 0) << 63;
	uint32_t kind = table_find(&tracer->kinds, key, stack);
	if (kind)
		return kind;
	kind = __atomic_add_fetch(&kind_count, 1, __ATOMIC_RELAXED);
	table_add(&tracer->kinds, (struct table_entry){ key, stack, kind });
	TRACE(tracer, TRACE_KIND,
	      trace_difference(&tracer->state.last_kind, kind),
	      tracer->state.stack_count - 1 - stack, size, weight);
	return kind;
}

static THREAD_LOCAL bool hides_allocations;

static bool hide_allocations(bool hide)
{
	bool was_hiding = hides_allocations;
	hides_allocations = hide;
	return was_hiding;
}

static uint64_t allocated(uint64_t size, uint64_t weight)
{
	if (hides_allocations)
		return 0;
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer || control_is_paused())
		return 0;
	uint64_t kind = kind_of(tracer, size, weight);
	place_heap_entry(tracer);
	tracer_write(tracer, kind << TRACE_FORM_BITS | TRACE_FORM_ALLOCATE,
		     NULL, 0);
	return tracer->state.last_tag = kind << 32 | tracer->state.slice;
}

static void freed(uint64_t tag, bool is_last)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer)
		return;
	struct tracer_state *state = &tracer->state;
	uint64_t head = tag >> 32 << TRACE_FORM_BITS, slice = (uint32_t)tag;
	place_heap_entry(tracer);
	if (is_last && tag == state->last_tag) {
		tracer_write(tracer, trace_head(TRACE_FREE_LAST, 0), NULL, 0);
	} else if (slice == state->slice) {
		tracer_write(tracer, head | TRACE_FORM_FREE, NULL, 0);
	} else {
		slice = trace_difference(&state->last_old_slice, slice);
		tracer_write(tracer, head | TRACE_FORM_FREE_OLD, &slice, 1);
	}
}

static void freed_part(uint64_t tag, uint64_t size, bool is_rest)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer)
		return;
	place_heap_entry(tracer);
	TRACE(tracer, TRACE_FREE_PART, tag >> 32, (uint32_t)tag, size, is_rest);
}

// An event is never dated before the mapping records that its stack needs, or
// the analyzer would not find the code.
static uint64_t time_field(struct tracer_state *state, uint64_t time_ns)
{
	return trace_difference(&state->last_time_ns,
				MAX(time_ns, state->mapped_ns));
}

static void waiting(const struct lock_wait *wait)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	// A borrowed stream may be another thread's when the wait ends.
	if (!tracer || tracer->is_borrowed || control_is_paused())
		return;
	struct tracer_state *state = &tracer->state;
	state->pending.wait = wait;
	state->pending.stack = tracer_take_stack(tracer, wait->start_ns);
	const uint64_t fields[] = { MAX(wait->start_ns, state->mapped_ns),
				    state->pending.stack, wait->lock,
				    wait->type };
	tracer_open_pending(tracer, fields, ARRAY_SIZE(fields));
}

// The usual futex mutex holds 0 when it is free, 1 when it is locked and 2 when
// it is contended. A condition variable's counter passes through 2 as well, but
// is higher when its waiter wakes up.
static bool is_futex_mutex(const struct lock_wait *wait)
{
	uint32_t word;
	return wait->is_kernel_mutex ||
	       (wait->may_be_mutex &&
		memory_read(wait->lock, &word, sizeof(word)) && word <= 2);
}

static void waited(const struct lock_wait *wait)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer)
		return;
	struct tracer_state *state = &tracer->state;
	bool has_stack = state->pending.wait == wait;
	if (state->pending.wait)
		tracer_close_pending(tracer);
	if (wait->is_too_short || control_is_paused())
		return;
	uint32_t stack = has_stack ? state->pending.stack
				   : tracer_take_stack(tracer, wait->end_ns);
	TRACE(tracer, TRACE_WAIT, time_field(state, wait->end_ns),
	      wait->end_ns - wait->start_ns, stack,
	      trace_difference(&state->last_lock, wait->lock), wait->type,
	      is_futex_mutex(wait));
}

static void released(enum lock_type type, uint64_t lock, uint64_t time_ns)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer || control_is_paused())
		return;
	uint32_t stack = tracer_take_stack(tracer, time_ns);
	TRACE(tracer, TRACE_RELEASE, time_field(&tracer->state, time_ns), stack,
	      trace_difference(&tracer->state.last_lock, lock),
	      MAX(time_ns, tracer->state.mapped_ns) - time_ns, type);
}

// Puts the name of the call's file in `tracer->name`, and returns its length,
// or 0 if it is not known. For an open that failed, it is the path that was
// given.
static size_t find_name(struct tracer *tracer, const struct io_call *call)
{
	if (call->fd < 0) {
		size_t size = memory_read((uint64_t)call->path, tracer->name,
					  MAX_TRACE_TEXT);
		size_t length = 0;
		while (length < size && tracer->name[length])
			length++;
		return length;
	}
	char link[48];
	struct writer out = writer_of(link, sizeof(link));
	writer_text(&out, "/proc/thread-self/fd/");
	writer_decimal(&out, call->fd);
	long length = raw_syscall(SYS_readlinkat, AT_FDCWD, writer_string(&out),
				  tracer->name, MAX_TRACE_TEXT);
	return MAX(length, 0);
}

// Returns the number of the file that the call used, and writes its name first
// if the descriptor refers to another file than it did last time.
static uint32_t file_of(struct tracer *tracer, const struct io_call *call)
{
	struct traced_file *file =
		&tracer->files[(unsigned)call->fd % RECENT_FILES];
	bool is_known = file->is_set && call->fd >= 0 && file->fd == call->fd &&
			file->fd_use == call->fd_use;
	if (is_known && call->fd_use_is_sure)
		return file->number;
	// A descriptor can be closed and reused where no wrapper sees it, as
	// inside libc, so check that it is still the same inode.
	struct stat st = { 0 };
	raw_fstat(call->fd, &st);
	if (is_known && file->device == st.st_dev && file->inode == st.st_ino)
		return file->number;

	*file = (struct traced_file){ true,	    call->fd,
				      call->fd_use, tracer->state.file_count++,
				      st.st_dev,    st.st_ino };
	tracer_write_text(tracer, TRACE_NAME,
			  (struct bytes){ (const uint8_t *)tracer->name,
					  find_name(tracer, call) });
	TRACE(tracer, TRACE_FILE, MAX(call->fd, -1) + 1ULL, call->fd_use);
	return file->number;
}

static void io_closing(const struct io_call *call)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (tracer && !control_is_paused())
		file_of(tracer, call);
}

static void io_done(const struct io_call *call)
{
	AUTO(tracer_leave) struct tracer *tracer = tracer_enter();
	if (!tracer || control_is_paused())
		return;
	uint32_t file = file_of(tracer, call);
	uint32_t stack = tracer_take_stack(tracer, call->end_ns);
	TRACE(tracer, TRACE_IO, time_field(&tracer->state, call->end_ns),
	      call->end_ns - call->start_ns, stack, file, call->type,
	      call->bytes);
}

const struct tracing erprof_tracing = {
	.start = start,
	.is_active = process_is_active,
	.now_ns = monotonic_ns,
	.note_once = note_once,
	.hide_allocations = hide_allocations,
	.allocated = allocated,
	.freed = freed,
	.freed_part = freed_part,
	.waiting = waiting,
	.waited = waited,
	.released = released,
	.io_closing = io_closing,
	.io_done = io_done,
};

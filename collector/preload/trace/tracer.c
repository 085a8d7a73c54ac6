#include "collector/preload/trace/tracer.h"

#include "collector/preload/control.h"
#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/arch/host.h"
#include "common/safe/policy.h"
#include "common/safe/raw_syscall.h"

enum {
	MAX_ENTRY_SIZE = (1 + MAX_TRACE_FIELDS) * VARINT_MAX_SIZE,
	RECORD_START = sizeof(struct chunk_header) + sizeof(uint32_t),
};

// Extends the chunk's one record to `end`. The length is stored last, so a
// process that is killed leaves only whole entries.
static void commit(struct stream *stream, const uint8_t *end)
{
	stream->used = end - stream->chunk;
	__atomic_store_n(
		(uint32_t *)(stream->chunk + sizeof(struct chunk_header)),
		stream->used - RECORD_START, __ATOMIC_RELEASE);
}

static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)value | 0x80;
	*at = (uint8_t)value;
	return at + 1;
}

static bool start_chunk(struct tracer_state *state)
{
	struct stream *stream = &state->stream;
	if (recording_stopped(stream->recording) ||
	    !stream_start_chunk(stream, CHUNK_TRACE)) {
		stream_close(stream);
		return false;
	}
	uint8_t *at = put_varint(stream->chunk + RECORD_START, RECORD_TRACE);
	at = put_varint(at, state->stream_number);
	commit(stream, put_varint(at, state->chunk_count++));
	return true;
}

// Returns where the next `size` bytes can be written, in a new chunk if this
// one is full. NULL if there is no new chunk to be had.
static inline uint8_t *room_for(struct tracer *tracer, size_t size)
{
	struct stream *stream = &tracer->state.stream;
	if (stream->used + size > stream->size && !start_chunk(&tracer->state))
		return NULL;
	return stream->chunk + stream->used;
}

void tracer_write(struct tracer *tracer, uint64_t head, const uint64_t *fields,
		  size_t count)
{
	uint8_t *at = room_for(tracer, MAX_ENTRY_SIZE);
	if (!at)
		return;
	at = put_varint(at, head);
	for (size_t i = 0; i < count; i++)
		at = put_varint(at, fields[i]);
	commit(&tracer->state.stream, at);
}

void tracer_write_text(struct tracer *tracer, enum trace_operation operation,
		       struct bytes text)
{
	uint8_t *at = room_for(tracer, MAX_ENTRY_SIZE + text.size);
	if (!at)
		return;
	at = put_varint(at, trace_head(operation, TRACE_COUNT_TEXT));
	at = put_varint(at, text.size);
	for (size_t i = 0; i < text.size; i++)
		*at++ = text.data[i];
	commit(&tracer->state.stream, at);
}

void tracer_open_pending(struct tracer *tracer, const uint64_t *fields,
			 size_t count)
{
	struct tracer_state *state = &tracer->state;
	room_for(tracer, MAX_ENTRY_SIZE);
	state->pending.chunk_count = state->chunk_count;
	state->pending.start = state->stream.used;
	tracer_write(tracer, trace_head(TRACE_PENDING_WAIT, count), fields,
		     count);
	state->pending.end = state->stream.used;
}

void tracer_close_pending(struct tracer *tracer)
{
	struct tracer_state *state = &tracer->state;
	struct stream *stream = &state->stream;
	if (stream->chunk && state->chunk_count == state->pending.chunk_count &&
	    stream->used == state->pending.end)
		commit(stream, stream->chunk + state->pending.start);
	else
		tracer_write(tracer, trace_head(TRACE_PENDING_WAIT, 0), NULL,
			     0);
	state->pending.wait = NULL;
}

// Drops the cached rules, stacks and kinds. They are keyed by code addresses,
// which may mean something else once an object has been unloaded.
static void forget_code(struct tracer *tracer)
{
	tracer->state.code_generation = code_map_generation();
	tracer->state.depth = 0;
	tracer->state.slice_due_ns = 0;
	table_clear(&tracer->rule_numbers);
	table_clear(&tracer->stacks);
	table_clear(&tracer->kinds);
}

// Called for a thread's first event, and again after a fork, since the old
// chunk belongs to the parent.
static void start_stream(struct tracer *tracer)
{
	if (tracer->state.file_count)
		for (size_t i = 0; i < RECENT_FILES; i++)
			tracer->files[i].is_set = false;
	tracer->state = (struct tracer_state){
		.stream = process_new_stream(),
		.stream_number = tracer->thread->slot,
		.stack_count = TRACE_FIRST_STACK,
	};
	forget_code(tracer);
	if (!process_has_image_record()) {
		AUTO(signals_restore) uint64_t mask = signals_block_all();
		control_record_usage(tracer->thread, USAGE_PROGRESS, NULL);
	}
}

// Normally the sample handler notices when the time window opens or closes.
// There are no samples if the clock is off or the thread only waits, so traced
// events check too, at most once a tick.
static void follow_time_window(struct tracer *tracer)
{
	if (!policy_has_window(&settings.descriptor)) {
		tracer->state.poll_due_ns = UINT64_MAX;
		return;
	}
	tracer->state.poll_due_ns = tracer->coarse_ns + 1;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	control_poll(tracer->thread, monotonic_ns());
}

static struct tracer *tracer_of(struct thread *thread)
{
	if (thread->tracer)
		return thread->tracer;
	struct tracer *tracer = raw_allocate(sizeof(*tracer));
	if (!tracer)
		return NULL;
	tracer->thread = thread;
	tracer->signature_mask = arch_host_signature_mask();
	// A signal handler may have interrupted us and set up a tracer already.
	// If so, keep that one.
	struct tracer *none = NULL;
	if (!__atomic_compare_exchange_n(&thread->tracer, &none, tracer, false,
					 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		raw_unmap(tracer, sizeof(*tracer));
	return thread->tracer;
}

// Takes a free thread slot for the length of one event, with signals blocked.
// It serves a thread that has no slot, because we did not start it or it is
// ending, and a signal handler that interrupted an event of its own thread.
static struct tracer *borrow(void)
{
	uint64_t mask = signals_block_all();
	struct thread *spare = thread_reserve();
	struct tracer *tracer = spare ? tracer_of(spare) : NULL;
	if (tracer) {
		tracer->is_borrowed = true;
		tracer->mask = mask;
		return tracer;
	}
	if (spare)
		thread_unreserve(spare);
	static bool noted;
	note_add_once(&noted,
		      (const char *[]){ "some traced events were lost: "
					"there were over 4096 threads at "
					"once, or memory ran out",
					NULL });
	signals_restore(&mask);
	return NULL;
}

struct tracer *tracer_enter(void)
{
	struct thread *thread = thread_current();
	struct tracer *tracer = thread ? tracer_of(thread) : NULL;
	if (!tracer || tracer->is_busy)
		tracer = process_is_active() ? borrow() : NULL;
	if (!tracer)
		return NULL;
	tracer->is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);

	struct tracer_state *state = &tracer->state;
	if (!state->stream.recording ||
	    state->stream.image != tracer->thread->meta.image)
		start_stream(tracer);
	if (state->code_generation != code_map_generation())
		forget_code(tracer);
	tracer->coarse_ns = coarse_monotonic_ns();
	if (tracer->coarse_ns >= state->poll_due_ns)
		follow_time_window(tracer);

	pid_t tid = tracer->is_borrowed ? (pid_t)raw_syscall(SYS_gettid)
					: tracer->thread->tid;
	if (tid != state->tid) {
		state->tid = tid;
		state->slice_due_ns = 0;
		TRACE(tracer, TRACE_THREAD, tid);
	}
	return tracer;
}

void tracer_leave(struct tracer *const *entered)
{
	struct tracer *tracer = *entered;
	if (!tracer)
		return;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	tracer->is_busy = false;
	if (tracer->is_borrowed) {
		uint64_t mask = tracer->mask;
		tracer->is_borrowed = false;
		thread_unreserve(tracer->thread);
		signals_restore(&mask);
	}
}

#include "analyzer/input/trace/trace_decoder.h"

#include <libiberty/fibheap.h>
#include <libiberty/hashtab.h>
#include <limits.h>

#include "analyzer/input/trace/heap_replay.h"
#include "analyzer/input/trace/lock_blame.h"
#include "analyzer/input/trace/pending_waits.h"
#include "common/base/activity.h"
#include "common/format/scan.h"

struct stream_decoder {
	const struct trace_chunk *chunk, *end; // Those not yet begun.
	uint64_t chunks_read;
	struct reader entries;
	VECTOR(uint32_t) stacks; // The index in the log of each of its stacks.
	VECTOR(uint32_t) files; // The index in the experiment of each file.
	struct bytes name; // For the next TRACE_FILE.
	uint32_t tid;
	struct pending_wait pending; // Its `start_ns` is 0 if there is none.

	// The number that its next heap entry has among all those of the image.
	uint64_t heap_position;
	struct heap_slice slice;
	// The last slice whose time was passed to heap_replay_advance().
	uint32_t replayed_slice;
	// Its latest allocation, for TRACE_FREE_LAST.
	uint64_t allocated_kind;
	uint32_t allocated_slice;
	// The values that differences are added to.
	uint64_t last_time_ns, last_kind, last_old_slice, last_lock;
};

struct image_decoder {
	struct experiment *experiment;
	struct trace_log *log;
	uint32_t image;
	struct heap_replay heap;
	struct lock_blame blame;
	struct pending_waits pending;
	uint64_t last_event_ns;
	struct index_map locks[LOCK_TYPE_COUNT]; // By address.
	struct index_map files;
	// How many heap entries were read, and how many their numbers imply.
	uint64_t heap_entries, heap_positions;
};

enum outcome {
	CONTINUE,
	YIELD, // Other streams have the next heap entries.
	DAMAGED,
};

bool trace_chunks_add(struct trace_chunks *chunks, uint32_t image,
		      struct bytes contents)
{
	struct reader r = reader_of(contents);
	struct trace_chunk chunk = { .image = image };
	struct bytes record;
	uint64_t type;
	enum scan_status status = scan_record(&r, &type, &record);
	if (status != SCAN_RECORD)
		return status == SCAN_END;
	r = reader_of(record);
	if (type != RECORD_TRACE || !reader_varint(&r, &type) ||
	    !reader_varint(&r, &chunk.stream) ||
	    !reader_varint(&r, &chunk.number))
		return false;
	size_t size = reader_left(&r);
	chunk.entries =
		(struct bytes){ xmemdup(r.data + r.offset, size, size + 1),
				size };
	vector_push(chunks, chunk);
	return true;
}

void trace_chunks_deinit(struct trace_chunks *chunks)
{
	vector_for_each(chunk, chunks)
		free((void *)chunk->entries.data);
	vector_deinit(chunks);
}

// Adds a stack that is an earlier one of the stream, `back` places from the
// end, with one more frame.
static bool add_frame(struct trace_log *log, struct stream_decoder *stream,
		      uint64_t back, uint64_t pc_difference)
{
	if (!back || back > stream->stacks.count)
		return false;
	uint32_t parent = stream->stacks.items[stream->stacks.count - back];
	struct traced_stack stack = log->stacks.items[parent];
	if (stack.depth++ == MAX_TRACE_FRAMES)
		return false;
	stack.parent = parent;
	trace_advance(&stack.pc, pc_difference);
	vector_push(&stream->stacks, log->stacks.count);
	vector_push(&log->stacks, stack);
	return true;
}

// Returns the `detail` that names a lock, and adds the lock to the experiment
// if it is new.
static uint64_t lock_detail(struct image_decoder *decoder, enum lock_type type,
			    uint64_t address)
{
	struct traced *traced = &decoder->experiment->traced;
	uint32_t index = index_map_intern(&decoder->locks[type], address,
					  traced->locks.count);
	if (index == traced->locks.count)
		vector_push(
			&traced->locks,
			(struct traced_lock){ decoder->image, type, address });
	return detail_make(DETAIL_LOCK, index);
}

static bool start_event(const struct image_decoder *decoder,
			struct stream_decoder *stream, uint64_t time_difference,
			uint64_t stack, struct traced_event *ret)
{
	if (stack >= stream->stacks.count)
		return false;
	*ret = (struct traced_event){
		.time_ns =
			trace_advance(&stream->last_time_ns, time_difference),
		.image = decoder->image,
		.tid = stream->tid,
		.stack = stream->stacks.items[stack],
	};
	return true;
}

static bool add_wait(struct image_decoder *decoder,
		     struct stream_decoder *stream, const uint64_t *fields)
{
	struct traced_event event;
	uint64_t wait_ns = fields[1], type = fields[4];
	if (!start_event(decoder, stream, fields[0], fields[2], &event) ||
	    type >= LOCK_TYPE_COUNT || wait_ns > event.time_ns)
		return false;
	event.detail = lock_detail(
		decoder, type, trace_advance(&stream->last_lock, fields[3]));
	decoder->experiment->traced.calls++;
	event.first_source = TRACED_WAIT_NS;
	trace_log_add(decoder->log, &event, (uint64_t[]){ wait_ns, 1 }, 2);
	if (type == LOCK_MUTEX || (type == LOCK_FUTEX && fields[5]))
		vector_push(&decoder->blame.waits,
			    (struct mutex_wait){ event.detail,
						 event.time_ns - wait_ns,
						 event.time_ns });
	return true;
}

static bool set_pending(struct stream_decoder *stream, const uint64_t *fields)
{
	if (fields[1] >= stream->stacks.count || fields[3] >= LOCK_TYPE_COUNT)
		return false;
	stream->pending = (struct pending_wait){
		.start_ns = fields[0],
		.tid = stream->tid,
		.stack = stream->stacks.items[fields[1]],
		.lock = fields[2],
		.type = fields[3],
	};
	return true;
}

static bool add_release(struct image_decoder *decoder,
			struct stream_decoder *stream, const uint64_t *fields)
{
	struct traced_event event;
	if (!start_event(decoder, stream, fields[0], fields[1], &event) ||
	    fields[4] >= LOCK_TYPE_COUNT)
		return false;
	event.detail =
		lock_detail(decoder, fields[4],
			    trace_advance(&stream->last_lock, fields[2]));
	event.first_source = TRACED_CAUSED_WAIT_NS;
	uint64_t time_ns = event.time_ns - MIN(fields[3], event.time_ns);
	vector_push(&decoder->blame.releases,
		    (struct mutex_release){ event, time_ns, 0 });
	return true;
}

// Each thread that uses a file defines it in its own stream. These definitions
// are merged into one file of the experiment, found by a hash of the name, the
// descriptor and the use. If another file has that hash, the next key is tried.
static void add_file(struct image_decoder *decoder,
		     struct stream_decoder *stream, uint64_t fd_plus_one,
		     uint64_t use)
{
	struct experiment *experiment = decoder->experiment;
	AUTO_FREE char *name = xmemdup(stream->name.data, stream->name.size,
				       stream->name.size + 1);
	int fd = (int)(fd_plus_one & INT_MAX) - 1;
	uint64_t key = (uint64_t)htab_hash_string(name) << 32 ^ use << 20 ^
		       fd_plus_one;
	for (;; key++) {
		uint32_t index = index_map_intern(
			&decoder->files, key, experiment->traced.files.count);
		if (index == experiment->traced.files.count)
			vector_push(&experiment->traced.files,
				    (struct traced_file){
					    decoder->image, fd,
					    experiment_own(experiment,
							   xstrdup(name)) });
		const struct traced_file *file =
			&experiment->traced.files.items[index];
		if (file->fd == fd && strcmp(file->name, name) == 0) {
			vector_push(&stream->files, index);
			return;
		}
	}
}

static bool add_io(struct image_decoder *decoder, struct stream_decoder *stream,
		   const uint64_t *fields)
{
	struct traced_event event;
	uint64_t file = fields[3], type = fields[4];
	if (!start_event(decoder, stream, fields[0], fields[2], &event) ||
	    file >= stream->files.count || type >= IO_TYPE_COUNT)
		return false;
	event.detail = detail_make(DETAIL_FILE, stream->files.items[file]);
	event.first_source = TRACED_IO(type, 0);
	struct traced *traced = &decoder->experiment->traced;
	traced->calls++;
	traced->read_bytes += type == IO_READ ? fields[5] : 0;
	traced->written_bytes += type == IO_WRITE ? fields[5] : 0;
	const uint64_t values[] = {
		[IO_TIME] = fields[1], [IO_CALLS] = 1, [IO_BYTES] = fields[5]
	};
	trace_log_add(decoder->log, &event, values, ARRAY_SIZE(values));
	return true;
}

static void count_heap_entry(struct image_decoder *decoder,
			     struct stream_decoder *stream)
{
	decoder->heap_entries++;
	stream->heap_position++;
	decoder->heap_positions =
		MAX(decoder->heap_positions, stream->heap_position);
}

// Carries out a general entry, whose fields enum trace_operation describes.
// False if it is damaged.
static bool apply(struct image_decoder *decoder, struct stream_decoder *stream,
		  uint64_t operation, const uint64_t *fields)
{
	switch (operation) {
	case TRACE_FREE_LAST:
		count_heap_entry(decoder, stream);
		heap_replay_free(&decoder->heap, stream->allocated_kind,
				 stream->allocated_slice, true);
		return true;
	case TRACE_FREE_PART:
		count_heap_entry(decoder, stream);
		heap_replay_free_part(&decoder->heap, fields[0], fields[1],
				      fields[2], fields[3]);
		return true;
	case TRACE_SKIP:
		stream->heap_position += fields[0];
		return stream->heap_position <= LONG_MAX;
	case TRACE_FRAME:
		return add_frame(decoder->log, stream, fields[0], fields[1]);
	case TRACE_KIND:
		if (fields[1] >= stream->stacks.count)
			return false;
		heap_replay_define(&decoder->heap,
				   trace_advance(&stream->last_kind, fields[0]),
				   stream->stacks.items[stream->stacks.count -
							1 - fields[1]],
				   fields[2], fields[3]);
		return true;
	case TRACE_THREAD:
		stream->tid = fields[0];
		stream->pending.start_ns = 0;
		return true;
	case TRACE_SLICE:
		stream->slice = (struct heap_slice){
			trace_advance(&stream->last_time_ns, fields[0]),
			stream->slice.number + 1, stream->tid
		};
		return true;
	case TRACE_WAIT:
		return add_wait(decoder, stream, fields);
	case TRACE_PENDING_WAIT:
		return set_pending(stream, fields);
	case TRACE_RELEASE:
		return add_release(decoder, stream, fields);
	case TRACE_FILE:
		add_file(decoder, stream, fields[0], fields[1]);
		return true;
	case TRACE_IO:
		return add_io(decoder, stream, fields);
	default:
		return true;
	}
}

static enum outcome decode_general(struct image_decoder *decoder,
				   struct stream_decoder *stream, uint64_t head)
{
	uint64_t operation = head >> TRACE_COUNT_BITS;
	size_t count = head % (1 << TRACE_COUNT_BITS);
	if (count == TRACE_COUNT_TEXT) {
		uint64_t size;
		const uint8_t *text =
			reader_varint(&stream->entries, &size)
				? reader_take(&stream->entries, size)
				: NULL;
		if (text && operation == TRACE_NAME)
			stream->name =
				(struct bytes){ text,
						MIN(size, MAX_TRACE_TEXT) };
		return text ? CONTINUE : DAMAGED;
	}
	uint64_t fields[MAX_TRACE_FIELDS] = { 0 };
	for (size_t i = 0; i < count; i++)
		if (!reader_varint(&stream->entries, &fields[i]))
			return DAMAGED;
	if (!apply(decoder, stream, operation, fields))
		return DAMAGED;
	return operation == TRACE_SKIP ? YIELD : CONTINUE;
}

static enum outcome decode_entry(struct image_decoder *decoder,
				 struct stream_decoder *stream)
{
	uint64_t head, slice = stream->slice.number;
	if (!reader_varint(&stream->entries, &head))
		return DAMAGED;
	enum trace_form form = head % (1 << TRACE_FORM_BITS);
	head >>= TRACE_FORM_BITS;
	// The history of the heap's size moves on to this slice's time at the
	// slice's first allocation or free, and not as soon as the slice
	// starts. Other threads may allocate in between (a TRACE_SKIP entry
	// stands for that), and what they did belongs to the earlier time.
	if (slice != stream->replayed_slice &&
	    (form != TRACE_FORM_GENERAL ||
	     head >> TRACE_COUNT_BITS == TRACE_FREE_LAST ||
	     head >> TRACE_COUNT_BITS == TRACE_FREE_PART)) {
		stream->replayed_slice = slice;
		heap_replay_advance(&decoder->heap, stream->slice.time_ns);
	}
	if (form == TRACE_FORM_GENERAL)
		return decode_general(decoder, stream, head);

	count_heap_entry(decoder, stream);
	if (form == TRACE_FORM_ALLOCATE) {
		stream->allocated_kind = head;
		stream->allocated_slice = slice;
		return heap_replay_allocate(&decoder->heap, head, stream->slice)
			       ? CONTINUE
			       : DAMAGED;
	}
	if (form == TRACE_FORM_FREE_OLD) {
		if (!reader_varint(&stream->entries, &slice))
			return DAMAGED;
		slice = trace_advance(&stream->last_old_slice, slice);
	}
	heap_replay_free(&decoder->heap, head, slice, false);
	return CONTINUE;
}

// Decodes entries until it is another stream's turn, and then returns true.
// Returns false when the stream ends, which it also does at damage or at a
// missing chunk, since entries depend on earlier ones.
static bool run_stream(struct image_decoder *decoder,
		       struct stream_decoder *stream)
{
	for (;;) {
		while (reader_left(&stream->entries)) {
			enum outcome outcome = decode_entry(decoder, stream);
			if (outcome != CONTINUE)
				return outcome == YIELD;
		}
		if (stream->chunk == stream->end ||
		    stream->chunk->number != stream->chunks_read ||
		    activity_must_stop())
			return false;
		stream->chunks_read++;
		stream->entries = reader_of(stream->chunk++->entries);
	}
}

// Returns the bytes that were left unread.
static uint64_t destroy_stream(struct image_decoder *decoder,
			       struct stream_decoder *stream)
{
	uint64_t left = reader_left(&stream->entries);
	for (; stream->chunk < stream->end; stream->chunk++)
		left += stream->chunk->entries.size;
	decoder->last_event_ns =
		MAX(decoder->last_event_ns, stream->last_time_ns);
	// If a part is unread, the wait may have ended there.
	struct pending_wait *pending = &stream->pending;
	if (pending->start_ns && !left) {
		pending->detail =
			lock_detail(decoder, pending->type, pending->lock);
		vector_push(&decoder->pending, *pending);
	}
	vector_deinit(&stream->stacks);
	vector_deinit(&stream->files);
	free(stream);
	return left;
}

// Returns a priority queue with a decoder for each stream of one image. The
// chunks are sorted by stream.
static fibheap_t create_streams(const struct trace_chunk *chunk,
				const struct trace_chunk *end)
{
	fibheap_t streams = fibheap_new();
	while (chunk < end) {
		struct stream_decoder *stream = XCNEW(struct stream_decoder);
		stream->chunk = chunk;
		while (chunk < end && chunk->stream == stream->chunk->stream)
			chunk++;
		stream->end = chunk;
		stream->name.data = (const uint8_t *)"";
		vector_push(&stream->stacks, TRACE_STACK_WHOLE);
		vector_push(&stream->stacks, TRACE_STACK_CUT);
		fibheap_insert(streams, 0, stream);
	}
	return streams;
}

// Merges the streams, by always running the one whose next heap entry comes
// first. Returns how many bytes were damaged.
static uint64_t decode_image(struct image_decoder *decoder, fibheap_t streams)
{
	uint64_t damaged_bytes = 0, stream_count = streams->nodes;
	for (struct stream_decoder *stream;
	     (stream = fibheap_extract_min(streams));) {
		if (run_stream(decoder, stream))
			fibheap_insert(streams, (long)stream->heap_position,
				       stream);
		else
			damaged_bytes += destroy_stream(decoder, stream);
	}
	fibheap_delete(streams);

	// When a process ends, each thread may have taken a number for an entry
	// that it never wrote. Any more missing entries than that were lost.
	if (decoder->heap_positions > decoder->heap_entries + stream_count)
		notes_add(
			&decoder->experiment->notes,
			"Some allocations and frees are missing, so leaks and "
			"the peak of the heap may be wrong.");
	heap_replay_finish(&decoder->heap, decoder->log,
			   &decoder->experiment->traced);
	lock_blame_finish(&decoder->blame, decoder->log);
	pending_waits_finish(&decoder->pending, decoder->experiment,
			     decoder->image, decoder->last_event_ns,
			     decoder->log);
	for (size_t type = 0; type < LOCK_TYPE_COUNT; type++)
		index_map_deinit(&decoder->locks[type]);
	index_map_deinit(&decoder->files);
	return damaged_bytes;
}

static int compare_chunks(const void *left, const void *right)
{
	const struct trace_chunk *a = left, *b = right;
	if (a->image != b->image)
		return COMPARE(a->image, b->image);
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : COMPARE(a->number, b->number);
}

uint64_t trace_chunks_decode(struct trace_chunks *chunks,
			     struct experiment *experiment,
			     struct trace_log *log)
{
	vector_sort(chunks, compare_chunks);
	vector_push(&log->stacks, (struct traced_stack){ .is_cut = false });
	vector_push(&log->stacks, (struct traced_stack){ .is_cut = true });
	uint64_t damaged_bytes = 0;
	for (size_t first = 0, end = 0; first < chunks->count; first = end) {
		uint32_t image = chunks->items[first].image;
		while (end < chunks->count && chunks->items[end].image == image)
			end++;
		struct image_decoder decoder = { experiment, log, image,
						 .heap.history.image = image };
		damaged_bytes += decode_image(
			&decoder, create_streams(&chunks->items[first],
						 &chunks->items[end]));
	}
	return damaged_bytes;
}

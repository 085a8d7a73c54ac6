// Replays one image's allocations and frees, to find for each stack how much it
// allocated, how much it leaked, and how much it held when the heap was
// largest.
//
// The trace has no addresses. An allocation names a kind of block (a stack and
// a size), and a free names the kind and the time slice of the allocation. So
// blocks are not followed one by one. They are counted in cohorts, one for each
// kind and slice, and what is still live in a cohort at the end has leaked.
//
// The peak is the hard part. A growing heap reaches a new peak at almost every
// allocation, and copying every cohort's count each time would take quadratic
// time. Instead the peaks are numbered, and a cohort saves its count just
// before it first changes after a peak. Until then the count is still what it
// was at that peak. The code saves it in bytes. This example shows it in
// blocks, which have 100 bytes in cohort A and 30 in cohort B. "1 at #2" means
// that one block was live at peak number 2:
//
//   entry       heap  peak number  A: live, saved    B: live, saved
//   allocate A   100       1          1     -           0     -
//   allocate A   200       2          2     1 at #1     0     -
//   allocate B   230       3          2     1 at #1     1     0 at #2
//   free A       130       3          1     2 at #3     1     0 at #2
//   the end      130       3          1     2 at #3     1     1 at #3
//
// At the end every cohort is brought up to the last peak. The peak of 230
// bytes was two blocks of A and one of B, and one block of each has leaked.
#include "analyzer/input/trace/heap_replay.h"

void heap_replay_define(struct heap_replay *heap, uint64_t kind, uint32_t stack,
			uint64_t size, uint64_t weight)
{
	if (index_map_intern(&heap->kind_indexes, kind, heap->kinds.count) !=
	    heap->kinds.count)
		return;
	vector_push(&heap->kinds,
		    (struct block_kind){
			    .stack = stack,
			    .size = size,
			    .weight = weight,
			    .bytes = weight && size ? weight : size,
		    });
}

static struct heap_size *latest_size(struct heap_replay *heap)
{
	return &heap->history.sizes.items[heap->history.sizes.count - 1];
}

void heap_replay_advance(struct heap_replay *heap, uint64_t time_ns)
{
	if (!heap->history.sizes.count || time_ns > latest_size(heap)->time_ns)
		vector_push(&heap->history.sizes,
			    (struct heap_size){ time_ns, heap->live_bytes });
}

// Call this before the cohort changes, and at the end. If the heap has reached
// a new peak since the cohort last changed, then the cohort still holds what it
// held at that peak.
static void update_live_at_peak(const struct heap_replay *heap,
				struct cohort *cohort)
{
	if (cohort->peak_number != heap->peak_number) {
		cohort->peak_number = heap->peak_number;
		cohort->bytes_at_peak = cohort->live_bytes;
	}
}

static struct block_kind *find_kind(struct heap_replay *heap, uint64_t kind)
{
	uint32_t index = index_map_find(&heap->kind_indexes, kind);
	return index == INDEX_NONE ? NULL : &heap->kinds.items[index];
}

// One thread allocates all the blocks of a kind, so its cohorts are in the
// order of their slices. Most entries concern the last one, which is tried
// first.
static struct cohort *find_cohort(struct block_kind *kind, uint32_t slice)
{
	struct cohort *cohorts = kind->cohorts.items;
	size_t count = kind->cohorts.count;
	if (!count || cohorts[count - 1].slice.number < slice)
		return NULL;
	if (cohorts[count - 1].slice.number == slice)
		return &cohorts[count - 1];
	size_t at =
		PARTITION_POINT(i, 0, count, cohorts[i].slice.number < slice);
	return cohorts[at].slice.number == slice ? &cohorts[at] : NULL;
}

bool heap_replay_allocate(struct heap_replay *heap, uint64_t number,
			  struct heap_slice slice)
{
	struct block_kind *kind = find_kind(heap, number);
	if (!kind || !heap->history.sizes.count)
		return false;
	struct cohort *cohort = find_cohort(kind, slice.number);
	if (!cohort) {
		vector_push(&kind->cohorts, (struct cohort){ .slice = slice });
		cohort = &kind->cohorts.items[kind->cohorts.count - 1];
	}
	update_live_at_peak(heap, cohort);
	cohort->count++;
	cohort->live++;
	cohort->live_bytes += kind->bytes;

	heap->live_bytes += kind->bytes;
	struct heap_size *now = latest_size(heap);
	now->bytes = MAX(now->bytes, heap->live_bytes);
	if (heap->live_bytes > heap->history.peak.bytes) {
		heap->history.peak = *now;
		heap->peak_number++;
	}
	return true;
}

// False if the cohort does not hold that much.
static bool take_bytes(struct heap_replay *heap, struct cohort *cohort,
		       uint64_t bytes)
{
	if (!cohort->live || bytes > cohort->live_bytes)
		return false;
	update_live_at_peak(heap, cohort);
	cohort->live_bytes -= bytes;
	heap->live_bytes -= bytes;
	return true;
}

void heap_replay_free(struct heap_replay *heap, uint64_t number, uint32_t slice,
		      bool is_temporary)
{
	struct block_kind *kind = find_kind(heap, number);
	struct cohort *cohort = kind ? find_cohort(kind, slice) : NULL;
	if (cohort && take_bytes(heap, cohort, kind->bytes)) {
		cohort->live--;
		cohort->temporaries += is_temporary;
	}
}

void heap_replay_free_part(struct heap_replay *heap, uint64_t number,
			   uint32_t slice, uint64_t bytes, bool is_rest)
{
	struct block_kind *kind = find_kind(heap, number);
	struct cohort *cohort = kind ? find_cohort(kind, slice) : NULL;
	if (cohort && take_bytes(heap, cohort, bytes))
		cohort->live -= is_rest;
}

// Estimates how many blocks `count` sampled ones stand for. The bytes that do
// not make a whole block are carried over to the next cohort in `*remainder`,
// so that rounding errors do not add up.
static uint64_t estimate_count(const struct block_kind *kind, uint32_t count,
			       uint64_t *remainder)
{
	if (!kind->weight)
		return count;
	uint64_t size = MAX(kind->size, 1);
	uint64_t bytes = count * kind->weight + *remainder;
	*remainder = bytes % size;
	return bytes / size;
}

// Adds an event for each cohort, with its values in the order of enum
// traced_source.
static void add_kind(struct heap_replay *heap, struct block_kind *kind,
		     struct trace_log *log)
{
	// Starting with half a block rounds the estimates to the nearest.
	uint64_t remainders[] = { kind->size / 2, kind->size / 2 };
	vector_for_each(cohort, &kind->cohorts) {
		update_live_at_peak(heap, cohort);
		const uint64_t values[] = {
			cohort->count * kind->bytes,
			estimate_count(kind, cohort->count, &remainders[0]),
			cohort->live_bytes,
			estimate_count(kind, cohort->live, &remainders[1]),
			cohort->bytes_at_peak,
			cohort->temporaries,
		};
		struct traced_event event = {
			.time_ns = cohort->slice.time_ns,
			.detail = detail_make(DETAIL_BLOCK_SIZE, kind->size),
			.image = heap->history.image,
			.tid = cohort->slice.tid,
			.stack = kind->stack,
			.first_source = TRACED_ALLOCATED_BYTES,
		};
		trace_log_add(log, &event, values, ARRAY_SIZE(values));
	}
}

void heap_replay_finish(struct heap_replay *heap, struct trace_log *log,
			struct traced *traced)
{
	vector_for_each(kind, &heap->kinds) {
		add_kind(heap, kind, log);
		vector_deinit(&kind->cohorts);
	}
	if (heap->history.sizes.count) {
		// A last entry records the size that the heap ended with.
		heap_replay_advance(heap, latest_size(heap)->time_ns + 1);
		vector_push(&traced->heaps, heap->history);
	}
	vector_deinit(&heap->kinds);
	index_map_deinit(&heap->kind_indexes);
}

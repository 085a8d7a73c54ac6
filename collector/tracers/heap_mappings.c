// Keeps track of the program's anonymous mappings. Unlike a block from
// malloc(), a mapping can be given back in parts, and one call can give back
// parts of several. So we keep the ranges of addresses in order, each with the
// block that it is a part of.
//
// The ranges form a treap: a search tree by address that is also a heap by a
// hash of the address, which keeps it balanced whatever the order of the calls.
#include "collector/tracers/heap_mappings.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/auxv.h>

#include "collector/tracers/heap.h"
#include "common/safe/random.h"
#include "common/safe/raw_syscall.h"

struct block {
	uint64_t tag; // 0 if it was allocated while recording was paused.
	uint64_t size, bytes_left;
};

struct range {
	uintptr_t start, end;
	uint64_t serial;
	struct block *block; // NULL while the range is only reserved.
	struct range *below, *above;
};

union slot {
	struct block block;
	struct range range;
	union slot *next_free;
};

enum {
	SLOTS_AT_ONCE = 256
};

enum lock_state {
	UNLOCKED,
	LOCKED,
	CONTENDED
};

// The lock is in a page that a fork wipes, so a child always finds it free.
static int *lock_word;
static bool is_changing;
static struct range *root;
static union slot *free_slots;
static uint64_t last_serial;
static uintptr_t page_size;

void mappings_start(void)
{
	page_size = getauxval(AT_PAGESZ);
	int *page = raw_allocate(sizeof(*page));
	if (page)
		raw_syscall(SYS_madvise, page, sizeof(*page), MADV_WIPEONFORK);
	__atomic_store_n(&lock_word, page, __ATOMIC_RELEASE);
}

// A process that is not recorded may have a seccomp filter that forbids our
// system calls.
static bool is_on(void)
{
	return __atomic_load_n(&lock_word, __ATOMIC_ACQUIRE) &&
	       erprof_tracing.is_active();
}

// Also blocks all signals, since a handler may map memory too. Returns the mask
// to restore.
static uint64_t lock(void)
{
	uint64_t all = UINT64_MAX, mask = 0;
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	int state = UNLOCKED;
	if (!__atomic_compare_exchange_n(lock_word, &state, LOCKED, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
		while (__atomic_exchange_n(lock_word, CONTENDED,
					   __ATOMIC_ACQUIRE) != UNLOCKED)
			raw_syscall(SYS_futex, lock_word, FUTEX_WAIT_PRIVATE,
				    CONTENDED);
	}
	// The parent forked while another of its threads was changing the tree.
	// A child is not charged for what it inherits, so it can start afresh.
	if (is_changing) {
		root = NULL;
		free_slots = NULL;
	}
	is_changing = true;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return mask;
}

static void unlock(const uint64_t *mask)
{
	__atomic_store_n(&is_changing, false, __ATOMIC_RELEASE);
	if (__atomic_exchange_n(lock_word, UNLOCKED, __ATOMIC_RELEASE) ==
	    CONTENDED)
		raw_syscall(SYS_futex, lock_word, FUTEX_WAKE_PRIVATE, 1);
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, sizeof(*mask));
}

static void give_slot(void *used)
{
	union slot *slot = used;
	slot->next_free = free_slots;
	free_slots = slot;
}

static void *take_slot(void)
{
	if (!free_slots) {
		union slot *slots =
			raw_allocate(SLOTS_AT_ONCE * sizeof(*slots));
		for (size_t i = 0; slots && i < SLOTS_AT_ONCE; i++)
			give_slot(&slots[i]);
	}
	union slot *slot = free_slots;
	if (slot)
		free_slots = slot->next_free;
	else
		heap_note_no_memory();
	return slot;
}

static uint64_t priority(const struct range *range)
{
	uint64_t seed = range->start;
	return random_below(&seed, UINT64_MAX);
}

static struct range **child_towards(struct range *range, uintptr_t address)
{
	return address < range->start ? &range->below : &range->above;
}

// The new range goes as deep as its priority allows. The subtree that was there
// is divided into its two children.
static void insert(struct range *range)
{
	struct range **place = &root;
	while (*place && priority(*place) > priority(range))
		place = child_towards(*place, range->start);
	struct range *rest = *place;
	struct range **below = &range->below, **above = &range->above;
	*place = range;
	while (rest) {
		if (rest->start < range->start) {
			*below = rest;
			below = &rest->above;
			rest = *below;
		} else {
			*above = rest;
			above = &rest->below;
			rest = *above;
		}
	}
	*below = *above = NULL;
}

// The range's two subtrees are merged into its place.
static void erase(struct range *range)
{
	struct range **place = &root;
	while (*place != range)
		place = child_towards(*place, range->start);
	struct range *below = range->below, *above = range->above;
	while (below && above) {
		if (priority(below) > priority(above)) {
			*place = below;
			place = &below->above;
			below = *place;
		} else {
			*place = above;
			place = &above->below;
			above = *place;
		}
	}
	*place = below ? below : above;
	give_slot(range);
}

// A stretch of addresses, which shrinks from below as its ranges are visited.
struct span {
	uintptr_t start, end;
};

static struct span span_of(const void *start, size_t size)
{
	return (struct span){ (uintptr_t)start,
			      (uintptr_t)start + ALIGN_UP(size, page_size) };
}

// The lowest range that overlaps the span, or NULL.
static struct range *first_in(struct span span)
{
	struct range *first = NULL;
	for (struct range *at = root; at;) {
		first = at->end > span.start ? at : first;
		at = at->end > span.start ? at->below : at->above;
	}
	return first && MAX(first->start, span.start) < span.end ? first : NULL;
}

// Divides a range in two, and returns the upper part. If memory has run out,
// it stays whole.
static struct range *divide(struct range *range, uintptr_t address)
{
	struct range *upper = take_slot();
	if (!upper)
		return range;
	*upper = *range;
	upper->start = range->end = address;
	insert(upper);
	return upper;
}

// Returns the next range of the span, divided so that it lies within the span,
// or NULL at the end. With `skips_allocated`, only reserved ones are returned.
static struct range *take_next(struct span *span, bool skips_allocated)
{
	struct range *range;
	while ((range = first_in(*span)) && skips_allocated && range->block)
		span->start = range->end;
	if (!range)
		return NULL;
	if (range->start < span->start)
		range = divide(range, span->start);
	if (range->end > span->end)
		divide(range, span->end);
	span->start = range->end;
	return range;
}

// Records that the range's part of its block is freed.
static void release(struct range *range)
{
	struct block *block = range->block;
	uint64_t size = range->end - range->start;
	if (!block)
		return;
	range->block = NULL;
	block->bytes_left -= size;
	if (size == block->size)
		heap_finish_tag((void *)range->start, block->tag, true);
	else if (block->tag)
		erprof_tracing.freed_part(block->tag, size, !block->bytes_left);
	if (!block->bytes_left)
		give_slot(block);
}

static void remove_span(struct span span, uint64_t serial)
{
	for (struct range *range; (range = take_next(&span, false));) {
		if (range->serial <= serial) {
			release(range);
			erase(range);
		}
	}
}

// A mapping costs a system call anyway, so -H sample records every one.
static void commit_span(struct span span)
{
	struct block *block = NULL;
	for (struct range *range; (range = take_next(&span, true));) {
		if (!block) {
			block = take_slot();
			if (!block)
				return;
			block->size = 0;
			heap_thread.last_block = (void *)range->start;
		}
		block->size += range->end - range->start;
		range->block = block;
	}
	if (block) {
		block->bytes_left = block->size;
		block->tag = erprof_tracing.allocated(block->size, 0);
	}
}

void mappings_add(const void *start, size_t size, enum mapping_use use)
{
	if (!is_on())
		return;
	AUTO(unlock) uint64_t mask = lock();
	struct span span = span_of(start, size);
	remove_span(span, UINT64_MAX);
	struct range *range = use == MAPPING_OTHER ? NULL : take_slot();
	if (!range)
		return;
	*range = (struct range){
		.start = span.start,
		.end = span.end,
		.serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED),
	};
	insert(range);
	if (use == MAPPING_ALLOCATED)
		commit_span(span);
}

uint64_t mappings_serial(void)
{
	return __atomic_load_n(&last_serial, __ATOMIC_RELAXED);
}

void mappings_remove(const void *start, size_t size, uint64_t serial)
{
	if (!is_on())
		return;
	AUTO(unlock) uint64_t mask = lock();
	remove_span(span_of(start, size), serial);
}

void mappings_commit(const void *start, size_t size)
{
	if (!is_on())
		return;
	AUTO(unlock) uint64_t mask = lock();
	commit_span(span_of(start, size));
}

void mappings_decommit(const void *start, size_t size)
{
	if (!is_on())
		return;
	AUTO(unlock) uint64_t mask = lock();
	struct span span = span_of(start, size);
	for (struct range *range; (range = take_next(&span, false));)
		release(range);
}

enum mapping_use mappings_use_at(const void *address)
{
	if (!is_on())
		return MAPPING_OTHER;
	AUTO(unlock) uint64_t mask = lock();
	const struct range *range = first_in(span_of(address, 1));
	if (!range)
		return MAPPING_OTHER;
	return range->block ? MAPPING_ALLOCATED : MAPPING_RESERVED;
}

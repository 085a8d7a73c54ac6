#include "collector/tracers/heap.h"

#include <link.h>

#include "collector/tracers/heap_blocks.h"
#include "collector/tracers/heap_mappings.h"
#include "common/safe/random.h"

THREAD_LOCAL struct heap_thread heap_thread;
uint32_t heap_filter[HEAP_FILTER_SIZE];
bool heap_is_filtered;

static const struct descriptor *asked;

// If the executable defines malloc() itself, its calls never reach our wrapper.
// Tell the user, who would otherwise mistake the memory that the allocator maps
// for the program's blocks.
static void check_interposition(void)
{
	Dl_info found, self;
	const ElfW(Sym) *symbol = NULL;
	static bool noted;
	if (dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &found, (void **)&symbol,
		    RTLD_DL_SYMENT) &&
	    symbol && symbol->st_shndx != SHN_UNDEF && dladdr(&asked, &self) &&
	    found.dli_fbase != self.dli_fbase)
		erprof_tracing.note_once(
			&noted,
			"a program has its allocator linked in "
			"statically, so its allocations were not traced, "
			"only the memory that the allocator mapped; link "
			"the allocator as a shared library");
}

static void follow(const struct descriptor *descriptor)
{
	heap_is_filtered =
		descriptor->heap_sample_bytes || !descriptor->trace_heap;
	if (descriptor->trace_heap) {
		check_interposition();
		heap_wrap_interfaces();
		redirect_exports();
		mappings_start();
	}
	asked = descriptor;
}

// heap_begin() calls this too, because other libraries' constructors may
// allocate before ours has run.
__attribute__((constructor)) static void start(void)
{
	static bool is_starting;
	if (asked || is_starting || !heap_find_allocator())
		return;
	is_starting = true;
	int saved_errno = errno;
	const struct descriptor *descriptor = tracing_asked();
	if (descriptor)
		follow(descriptor);
	errno = saved_errno;
	is_starting = false;
}

bool heap_begin(void)
{
	// One allocator function may call another, as operator new calls
	// malloc(), and the block must be recorded only once. The inner call
	// clears the flag, since a C++ exception may keep the outer one from
	// reaching heap_end().
	if (heap_thread.is_nested)
		return heap_thread.is_nested = false;
	if (__builtin_expect(!asked, 0))
		start();
	return heap_thread.is_nested = asked && asked->trace_heap;
}

// The bytes that a thread allocates are divided into periods, and one random
// byte in each period is sampled. So every byte has the same chance, from the
// thread's first on, and a repeating pattern of allocations cannot bias the
// result.
static void draw_next_sample(struct heap_thread *self, uint64_t period)
{
	uint64_t offset = random_below(&self->random, period);
	self->bytes_to_sample += self->bytes_after_sample + offset + 1;
	self->bytes_after_sample = period - offset - 1;
}

// The bytes that this block stands for: one period for each sampled byte in it.
static uint64_t weigh(uint64_t size, uint64_t period)
{
	struct heap_thread *self = &heap_thread;
	if (!self->random) {
		self->random = erprof_tracing.now_ns() ^ (uint64_t)self << 16;
		draw_next_sample(self, period);
	}
	uint64_t cost = size + !size, weight = 0;
	for (; cost >= self->bytes_to_sample; weight += period)
		draw_next_sample(self, period);
	self->bytes_to_sample -= cost;
	return weight;
}

void heap_note_no_memory(void)
{
	static bool noted;
	erprof_tracing.note_once(&noted, "memory ran out, so some blocks that "
					 "were freed are shown as leaks");
}

static void set_tag(const void *block, uint64_t tag)
{
	uint64_t *place = heap_block_tag(block, true);
	if (!place) {
		heap_note_no_memory();
		return;
	}
	// Read and write in one instruction. A read and then a write would
	// fault twice on a fresh page.
	uint64_t stale = __atomic_exchange_n(place, tag, __ATOMIC_RELAXED);
	// A tag that is still here belongs to an earlier block at this address,
	// which was freed by a function that we do not wrap. Record that free
	// now.
	if (stale)
		erprof_tracing.freed(stale, false);
	else if (heap_is_filtered)
		__atomic_add_fetch(heap_filter_of(block), 1, __ATOMIC_RELAXED);
}

void *heap_end(void *block, size_t size)
{
	heap_thread.is_nested = false;
	uint64_t period = asked->heap_sample_bytes;
	uint64_t weight = size < period ? weigh(size, period) : 0;
	if (!block || (size < period && !weight))
		return block;
	uint64_t tag = erprof_tracing.allocated(size, weight);
	heap_thread.last_block = block;
	if (tag)
		set_tag(block, tag);
	return block;
}

uint64_t heap_take_tag(const void *block)
{
	uint64_t *place = heap_block_tag(block, false);
	uint64_t tag = place ? *place : 0;
	if (!tag)
		return 0;
	*place = 0;
	if (heap_is_filtered)
		__atomic_sub_fetch(heap_filter_of(block), 1, __ATOMIC_RELAXED);
	return tag;
}

void heap_finish_tag(const void *block, uint64_t tag, bool was_freed)
{
	if (tag && was_freed)
		erprof_tracing.freed(tag, block == heap_thread.last_block);
	else if (tag)
		set_tag(block, tag);
}

void heap_forget(const void *block)
{
	heap_finish_tag(block, heap_take_tag(block), true);
}

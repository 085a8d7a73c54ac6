#include "collector/engine/target/stack.h"

#include <sys/uio.h>

#include "common/arch/host.h"
#include "common/base/alloc.h"
#include "common/proc/process.h"
#include "common/safe/affix.h"
#include "common/safe/macros.h"

enum {
	// The kernel copies a fixed number of bytes from SP, so the end of a
	// cut copy moves with SP. It is rounded down to a multiple of this,
	// because delta coding works only while the end stays the same from one
	// sample to the next.
	CUT_ALIGNMENT = 2048,
	// A goroutine's stack ends within this many bytes of its outermost
	// frame record.
	GO_OUTERMOST_BYTES = 128,
	// The kernel copies no more of a stack than this.
	MAX_COPY_SIZE = 64 << 10,
};

// Finds the top of a goroutine's stack. That stack lies in the heap, so the
// kernel's copy runs on into unrelated memory. Go keeps frame pointers, and
// their chain, which starts at `link`, ends where the stack does. Returns 0 if
// the chain leaves the copy or is broken.
static uint64_t goroutine_top(const struct stack_segment *segment,
			      uint64_t link, const struct word_filter *filter)
{
	for (;;) {
		uint64_t index = (link - segment->address) / 8;
		if (link % 8 || index + 1 >= segment->word_count ||
		    !filter->is_code(filter->context,
				     segment->words[index + 1] &
					     ~filter->signature_mask))
			return 0;
		uint64_t next = segment->words[index];
		if (next <= link)
			return next ? 0 : link + GO_OUTERMOST_BYTES;
		link = next;
	}
}

static void end_segment_at(struct stack_segment *segment, uint64_t top)
{
	segment->word_count =
		MIN(segment->word_count, (top - segment->address) / 8);
}

bool stack_describe(const struct kernel_sample *taken,
		    const struct word_filter *filter, bool is_go,
		    struct sample *sample)
{
	const struct registers *regs = &taken->regs;
	uint64_t sp = regs->values[arch_sp(ARCH_HOST)];
	sample->pcs = taken->kernel_frames.pcs;
	sample->pc_count = taken->kernel_frames.count;
	sample->flags = sample->pc_count ? SAMPLE_KERNEL_PCS : 0;
	sample->regs.known = 0;
	sample->segment_count = 0;
	// Early in an exec or late in an exit, the user registers belong to no
	// program. Only the kernel's frames, if there are any, are worth
	// keeping.
	if (!regs->known ||
	    (!taken->stack.size &&
	     !filter->is_code(filter->context,
			      regs->values[arch_pc(ARCH_HOST)]))) {
		sample->flags |= SAMPLE_CUT;
		return sample->pc_count;
	}
	// A 32-bit program's stack, or one that is missing or misaligned,
	// cannot be unwound, so the sample keeps only its PC.
	if (!taken->is_native || !taken->stack.size || sp % 8) {
		registers_set(&sample->regs, arch_pc(ARCH_HOST),
			      regs->values[arch_pc(ARCH_HOST)]);
		sample->flags |= SAMPLE_CUT;
		return true;
	}

	sample->regs = *regs;
	struct stack_segment *segment = &sample->segments[0];
	*segment = (struct stack_segment){
		.address = sp,
		.words = (const uint64_t *)taken->stack.data,
		.word_count = taken->stack.size / 8,
	};
	sample->segment_count = 1;
	uint64_t top = 0;
	if (is_go)
		top = goroutine_top(segment, regs->values[arch_fp(ARCH_HOST)],
				    filter);
	if (top) {
		end_segment_at(segment, top);
	} else if (taken->stack_is_cut) {
		end_segment_at(segment, ALIGN_DOWN(sp + taken->stack.size,
						   CUT_ALIGNMENT));
		sample->flags |= SAMPLE_CUT;
	}
	return true;
}

// Returns the top of the stack that holds the address, or 0 if its mapping is
// not plainly a stack. That is the main thread's, or anonymous memory just
// above a guard. Reading other memory could make a device or the program act.
static uint64_t top_of_stack(char *maps, uint64_t address)
{
	uint64_t guard_end = 0;
	for (char *line; (line = strsep(&maps, "\n"));) {
		uint64_t start = strtoull(line, &line, 16);
		uint64_t end = strtoull(line + (*line == '-'), &line, 16);
		if (address >= start && address < end) {
			bool is_anonymous = starts_with(line, " rw-p") &&
					    !strchr(line, '/');
			return ends_with(line, " [stack]") ||
					       (is_anonymous &&
						start == guard_end)
				       ? end
				       : 0;
		}
		guard_end = starts_with(line, " ---p") ? end : 0;
	}
	return 0;
}

void stack_fill_holes(pid_t tid, const struct kernel_sample *taken,
		      struct stack_holes *holes)
{
	if (!taken->is_native || !taken->stack.size || taken->stack_is_cut)
		return;
	// Mostly the copy has ended where the stack does. Reading a process's
	// maps is slow, so each end is looked into once, and only so many are.
	uint64_t end =
		taken->regs.values[arch_sp(ARCH_HOST)] + taken->stack.size;
	for (size_t i = 0; i < holes->count; i++) {
		if (holes->ends[i] == end)
			return;
	}
	if (holes->count == ARRAY_SIZE(holes->ends))
		return;
	holes->ends[holes->count++] = end;
	AUTO_FREE char *maps = process_read(tid, "maps", NULL);
	uint64_t top = top_of_stack(maps, end - 1);
	if (top <= end)
		return;
	size_t size = MIN(top - end, MAX_COPY_SIZE);
	AUTO_FREE void *unused = xmalloc(size);
	process_vm_readv(tid, &(struct iovec){ unused, size }, 1,
			 &(struct iovec){ (void *)end, size }, 1, 0);
}

// common/safe/recording/sample.h: one raw sample, as it is encoded and decoded.
#ifndef ERPROF_SAMPLE_H
#define ERPROF_SAMPLE_H

#include <stddef.h>
#include <stdint.h>

#include "common/arch/registers.h"

enum {
	MAX_SAMPLE_WEIGHTS = 64,
	MAX_STACK_SEGMENTS = 4,
	MAX_SEGMENT_WORDS = 8 << 20,
	MAX_SAMPLE_PCS = 1 << 16,
};

// What a word that the filter dropped decodes as. No address has this value.
#define STACK_WORD_UNKNOWN 0xdead5a5aa5a5beefULL

// A reader skips the weights of sources that it does not know.
enum weight_source {
	WEIGHT_USER_NS = 0,
	WEIGHT_SYSTEM_NS = 1,
	WEIGHT_RUNNABLE_NS = 2, // Waiting for a CPU.
	WEIGHT_BLOCKED_NS = 3,
	// These two are no costs; they describe a sample of waiting. Its first
	// weight is the span, up to the sample's time, in which the waiting
	// lay. The other is the length of the sleep; a preemption has none.
	WEIGHT_SPAN_NS = 4,
	WEIGHT_SLEEP_NS = 5,
	WEIGHT_FIRST_COUNTER = 32, // Plus the counter's tag.
};

struct sample_weight {
	uint32_t source;
	uint64_t value;
};

// A piece of stack memory, lowest address first.
struct stack_segment {
	uint64_t address; // Of words[0]; a multiple of 8.
	const uint64_t *words;
	size_t word_count;
	// Set by the decoder: this many of the last words are as they were in
	// the same segment of the chunk's previous sample.
	size_t unchanged_words;
};

enum sample_flags {
	SAMPLE_CUT = 1 << 0, // The stack may go on beyond what was copied.
	SAMPLE_KERNEL_PCS = 1 << 1, // `pcs` are addresses in the kernel.
	SAMPLE_RETURN_PCS =
		1 << 2, // Even the first of `pcs` is a return address.
	// The first of `pcs` is the exact address of a precise event. The rest
	// are the stack of a moment later, when the interrupt arrived.
	SAMPLE_EXACT_PC = 1 << 3,
};

#define SAMPLE_NO_CPU UINT32_MAX

struct sample {
	uint64_t time_ns;
	uint32_t tid;
	uint32_t cpu;
	uint32_t flags;
	size_t weight_count;
	struct sample_weight weights[MAX_SAMPLE_WEIGHTS];
	// Frames that need no unwinding, innermost first. They are further in
	// than those that `regs` leads to, if it has a PC at all.
	const uint64_t *pcs;
	size_t pc_count;
	// These two are never stored; they are for traced events. The last so
	// many of `pcs` are the last of the previous sample's.
	size_t unchanged_pcs;
	uint64_t detail;
	struct registers regs;
	size_t segment_count;
	struct stack_segment segments[MAX_STACK_SEGMENTS];
};

static inline size_t sample_stack_bytes(const struct sample *sample)
{
	size_t word_count = 0;
	for (size_t i = 0; i < sample->segment_count; i++)
		word_count += sample->segments[i].word_count;
	return word_count * sizeof(uint64_t);
}

#endif

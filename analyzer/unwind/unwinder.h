// analyzer/unwind/unwinder.h: from a sample's registers and stack to its
// frames.
//
// An unwinder is a cache, and belongs to one thread. Unwinders share objects.
#ifndef ERPROF_UNWINDER_H
#define ERPROF_UNWINDER_H

#include "analyzer/object/object.h"
#include "common/safe/recording/sample.h"

struct code_mapping {
	struct object *object;
	uint64_t load_bias; // From object_load_bias().
	uint32_t flags; // enum mapping_flags; only passed on to frames.
};

// The code of one process at the time of a sample.
struct address_space {
	// Answers are cached under this: spaces with the same `id` must give
	// the same ones. Not 0.
	uint64_t id;
	enum arch arch;
	uint64_t signature_mask;
	// False if no object is mapped there. Called only on a cache miss.
	bool (*find)(void *context, uint64_t runtime_pc,
		     struct code_mapping *ret);
	void *context;
};

struct unwound_frame {
	struct object *object; // NULL outside every mapping, as JIT code is.
	// An ELF address, or without an object a run-time one. In a caller it
	// is the return address less one, ready for object_locate().
	uint64_t address;
	uint32_t mapping_flags;
	bool is_caller; // False for the innermost, and above a signal frame.
};

struct unwound_stack {
	const struct unwound_frame *frames; // The OUTERMOST first.
	size_t count; // 0 without a PC, or for an unknown architecture.
	// This many of the first frames are those of the previous stack.
	size_t reused;
	bool complete; // frames[0] is the outermost frame of its thread.
};

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder); // Accepts NULL.

// Unwinds from `sample->regs`; `sample->pcs` are left to the caller. The result
// is valid until the next call. Set `follows_previous` only if the previous
// call was given the decoder's previous sample: `unchanged_words` then spares
// the outer part of the walk.
const struct unwound_stack *unwind(struct unwinder *unwinder,
				   const struct address_space *space,
				   const struct sample *sample,
				   bool follows_previous);

// Whether a return address is the label that a library of fibers has planted
// above a fiber's first function.
bool unwinder_ends_fiber(struct unwinder *unwinder,
			 const struct address_space *space,
			 uint64_t return_address);

#endif

// analyzer/machine/arch_ops.h: the parts of decoding that depend on the
// architecture.
//
// Each arch_NAME.c fills in one table.
#ifndef ERPROF_MACHINE_ARCH_OPS_H
#define ERPROF_MACHINE_ARCH_OPS_H

#include <assert.h>
#include <stdlib.h>

#include "analyzer/machine/instruction.h"
#include "config.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#endif

// These are as in instruction.h.
struct machine_ops {
	// NULL if it needs Capstone, and that was left out.
	struct instruction (*decode)(struct instruction_decoder *decoder,
				     struct bytes code, uint64_t address);
	bool (*ends_with_call)(struct bytes code);
	struct transfer (*transfer)(struct bytes code, uint64_t address);
	void (*find_references)(const struct reference_search *search);
	struct bytes system_call;
};

extern const struct machine_ops x86_64_machine_ops, aarch64_machine_ops;

static inline const struct machine_ops *machine_ops_of(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
		return &x86_64_machine_ops;
	case ARCH_AARCH64:
		return &aarch64_machine_ops;
	}
	abort(); // Unknown machines are turned away before they get here.
}

#ifdef HAVE_CAPSTONE
// For a `decode` that uses Capstone. Returns the first instruction of `code`
// with its details, valid until the next call; or NULL if it is not valid.
const cs_insn *instruction_decoder_run(struct instruction_decoder *decoder,
				       cs_arch arch, cs_mode mode,
				       struct bytes code, uint64_t address);
#endif

static inline void add_effect(struct instruction *instruction,
			      enum effect_kind kind, unsigned reg,
			      unsigned base, int64_t offset)
{
	assert(instruction->effect_count < MAX_EFFECTS);
	if (kind == EFFECT_STORE || reg != NO_REGISTER)
		instruction->effects[instruction->effect_count++] =
			(struct effect){ kind, reg, base, (int32_t)offset };
}

static inline void add_clobber(struct instruction *instruction, unsigned reg)
{
	add_effect(instruction, EFFECT_SET, reg, NO_REGISTER, 0);
}

static inline void add_reference(const struct reference_search *search,
				 uint64_t target, uint64_t jump_addr)
{
	if (target >= search->low && target < search->high)
		vector_push(search->found, { target, jump_addr });
}

#endif

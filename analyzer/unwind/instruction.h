// analyzer/unwind/instruction.h: what one instruction does to the stack frame.
#ifndef ERPROF_INSTRUCTION_H
#define ERPROF_INSTRUCTION_H

#include "common/arch/registers.h"
#include "common/safe/reader.h"

enum flow {
	FLOW_NEXT,
	FLOW_PADDING, // Goes on to the next, unless it follows a call.
	FLOW_CALL,
	FLOW_BRANCH, // To `target` or the next.
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_STOP, // A trap, or no instruction.
};

enum slot_access {
	SLOT_UNTOUCHED,
	SLOT_STORE,
	SLOT_LOAD
};

struct slot_use {
	enum slot_access access;
	int64_t offset; // From the stack pointer.
};

// The effects take place in the order of the fields.
struct instruction {
	bool sets_sp_from_fp;
	bool loses_sp; // It gets a value that we cannot follow.
	int64_t sp_change_before;
	struct slot_use fp_slot, link_slot;
	bool sets_fp_from_sp;
	int64_t fp_distance; // Added to it then.
	int64_t sp_change_after;
	enum flow flow;
	uint64_t target;
	size_t size;
};

struct instruction_decoder;

struct instruction_decoder *instruction_decoder_create(void);
void instruction_decoder_destroy(struct instruction_decoder *decoder);

struct instruction instruction_decode(struct instruction_decoder *decoder,
				      enum arch arch, struct bytes code,
				      uint64_t address);

// Whether some call instruction ends where `code` does.
bool instruction_ends_with_call(enum arch arch, struct bytes code);

#endif

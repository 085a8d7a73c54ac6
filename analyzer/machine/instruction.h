// analyzer/machine/instruction.h: what one instruction does to the general
// registers, and where control goes next.
#ifndef ERPROF_INSTRUCTION_H
#define ERPROF_INSTRUCTION_H

#include "common/arch/registers.h"
#include "common/base/vector.h"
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

enum effect_kind {
	EFFECT_SET, // reg = base + offset
	EFFECT_LOAD, // reg = the word at base + offset
	EFFECT_STORE, // the word at base + offset = reg
};

// Registers go by their DWARF numbers. NO_REGISTER as a source stands for a
// value that is not described.
struct effect {
	uint8_t kind; // enum effect_kind.
	uint8_t reg, base;
	int32_t offset;
};

enum {
	MAX_EFFECTS = 4
};

// The effects take place in order. Those of a return or an indirect jump put
// its destination into the PC. They cover the ways in which code moves
// addresses about, but not every write to a register.
struct instruction {
	struct effect effects[MAX_EFFECTS];
	uint8_t effect_count;
	uint8_t size;
	enum flow flow;
	uint64_t target; // Of a direct call, jump or branch.
};

struct instruction_decoder;

struct instruction_decoder *instruction_decoder_create(void);
void instruction_decoder_destroy(struct instruction_decoder *decoder);

// False if that needs Capstone, and erprof was built without it. Every
// instruction is then FLOW_STOP, from which nothing may be concluded.
bool instruction_can_decode(enum arch arch);

// `address` is that of `code`. The size is never 0.
struct instruction instruction_decode(struct instruction_decoder *decoder,
				      enum arch arch, struct bytes code,
				      uint64_t address);

// Whether some call instruction ends where `code` does.
bool instruction_ends_with_call(enum arch arch, struct bytes code);

// A call or a jump whose destination the instruction itself tells.
struct transfer {
	uint8_t size; // 0 for any other instruction.
	bool is_call;
	bool is_through_slot; // `target` is where the destination is stored.
	uint64_t target;
};

// Matches the start of `code`, which is at `address`. It needs no Capstone.
struct transfer instruction_transfer(enum arch arch, struct bytes code,
				     uint64_t address);

// The code of the instruction that makes a system call.
struct bytes instruction_system_call(enum arch arch);

// A place where the code names an address of code.
struct code_reference {
	uint64_t target;
	uint64_t jump_addr; // Where the jump is; 0 for any other reference.
};

DEFINE_VECTOR(code_references, struct code_reference);

// The code to search, and the targets that are wanted.
struct reference_search {
	struct bytes code;
	uint64_t address;
	uint64_t low, high;
	bool has_fixed_address; // The code may hold absolute addresses.
	struct code_references *found;
};

// Finds the calls, the long jumps and the instructions that take an address.
// This matches bytes without decoding, so it is fast, but a few results are
// chance.
void instruction_find_references(enum arch arch,
				 const struct reference_search *search);

#endif

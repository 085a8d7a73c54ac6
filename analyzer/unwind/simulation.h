// analyzer/unwind/simulation.h: running machine code without knowing its data.
//
// A simulation follows both ways of each branch from one address, and runs each
// instruction at most once. A path ends at a return or an indirect jump, and
// the total of instructions is limited. It knows each register only in terms of
// the registers and the stack as they were at the start. It steps over calls.
#ifndef ERPROF_SIMULATION_H
#define ERPROF_SIMULATION_H

#include "analyzer/machine/instruction.h"
#include "analyzer/object/object.h"
#include "common/base/index_map.h"

enum {
	MAX_LOADS = 2,
	MAX_SLOTS = 32,
};

// The value that register `base` had at the start, plus offsets[0]. Then, for
// each of `loads`, the word at that address plus the next offset.
struct value {
	// NO_REGISTER if nothing is known. A higher number stands for a stack
	// pointer that was realigned: its value is not known, but the slots
	// that it points to can be told apart.
	uint16_t base;
	uint16_t loads;
	int32_t offsets[MAX_LOADS + 1]; // The unused ones are 0.
};

static inline bool value_is_known(struct value value)
{
	return value.base < MAX_REGISTERS;
}

// Whether it is that register's starting value plus a constant.
static inline bool value_is_near(struct value value, unsigned number)
{
	return value.base == number && !value.loads;
}

// Whether it is that register's starting value.
static inline bool value_is(struct value value, unsigned number)
{
	return value_is_near(value, number) && !value.offsets[0];
}

// A word of the stack that a path has written.
struct slot {
	struct value address, value;
};

struct path {
	uint64_t elf_addr; // Of the next instruction.
	bool follows_call;
	struct value regs[MAX_REGISTERS];
	size_t slot_count;
	struct slot slots[MAX_SLOTS];
};

struct simulation {
	struct instruction_decoder *decoder;
	struct object *object;
	enum arch arch;
	const struct arch_facts *facts;
	struct index_map visited;
	VECTOR(struct path) paths;
	size_t next_path;
	unsigned realignments; // How often some path lost the stack pointer.
	// Some path was given up, for its length or for want of its code.
	bool is_cut_short;
};

void simulation_init(struct simulation *s, struct instruction_decoder *decoder,
		     struct object *object, uint64_t elf_addr);
void simulation_deinit(struct simulation *s);

// Takes the next path that has not been followed. False if there is none.
bool simulation_next_path(struct simulation *s, struct path *ret);

// Decodes the path's next instruction. False if the path ends here, because it
// traps or joins an earlier one.
bool simulation_fetch(struct simulation *s, const struct path *path,
		      struct instruction *ret);

// Runs that instruction, and queues the target of a branch as another path.
// False after a return or an indirect jump, whose destination is then the
// value of the PC.
bool simulation_run(struct simulation *s, struct path *path,
		    const struct instruction *instruction);

#endif

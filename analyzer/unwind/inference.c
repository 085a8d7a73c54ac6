// Infers a rule by simulating the instructions from an address up to a return.
// The simulation tracks only SP, FP and the return address, each in terms of
// the registers at the start. At the return, SP is the CFA, and the tracked
// values show where the return address and FP were saved.
#include "analyzer/unwind/inference.h"

#include "analyzer/object/code.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

enum {
	MAX_INSTRUCTIONS = 2000,
	MAX_INSTRUCTIONS_AFTER_CLONE = 4
};

// A value as one of the registers at the starting address, plus an offset.
// VALUE_LOST is a value that the simulation could not follow.
struct value {
	enum {
		VALUE_LOST,
		VALUE_SP,
		VALUE_FP,
		VALUE_LINK
	} base;
	int64_t offset;
	bool is_loaded; // The value is the word stored at that address.
};

struct tracked_register {
	struct value value;
	// Where this path first saved the register, and the value that it had.
	// A later load from the same slot restores that value.
	struct value stored_at, stored_value;
};

struct path {
	uint64_t elf_addr;
	struct value sp;
	struct tracked_register fp, link;
	bool follows_call;
};

struct search {
	struct instruction_decoder *decoder;
	struct object *object;
	enum arch arch;
	struct index_map visited;
	VECTOR(struct path) paths;
	// The rule to use if no path reaches a return. It takes the first
	// indirect jump for a tail call, as it is in a PLT entry.
	struct frame_rule fallback;
};

static struct value moved(struct value value, int64_t distance)
{
	if (value.is_loaded)
		return (struct value){ .base = VALUE_LOST };
	value.offset += distance;
	return value;
}

// Simulates a store of the register to the stack, or a load from there.
static void use_slot(struct tracked_register *reg, struct value sp,
		     struct slot_use use)
{
	struct value slot = moved(sp, use.offset);
	if (use.access == SLOT_STORE && reg->stored_at.base == VALUE_LOST) {
		reg->stored_at = slot;
		reg->stored_value = reg->value;
	} else if (use.access == SLOT_LOAD) {
		bool undoes = slot.base != VALUE_LOST &&
			      slot.base == reg->stored_at.base &&
			      slot.offset == reg->stored_at.offset;
		slot.is_loaded = true;
		reg->value = undoes ? reg->stored_value : slot;
	}
}

static void apply(struct path *path, const struct instruction *instruction)
{
	if (instruction->sets_sp_from_fp)
		path->sp = path->fp.value;
	if (instruction->loses_sp)
		path->sp.base = VALUE_LOST;
	path->sp = moved(path->sp, instruction->sp_change_before);
	use_slot(&path->fp, path->sp, instruction->fp_slot);
	use_slot(&path->link, path->sp, instruction->link_slot);
	if (instruction->sets_fp_from_sp)
		path->fp.value = moved(path->sp, instruction->fp_distance);
	path->sp = moved(path->sp, instruction->sp_change_after);
	if (instruction->flow == FLOW_CALL)
		path->link.value.base = VALUE_LOST;
	path->follows_call = instruction->flow == FLOW_CALL;
	path->elf_addr += instruction->size;
}

// Turns the caller's value of a register into an offset of a frame rule: 0 if
// it is still in that register (`own_base`), or else the offset of its slot
// from the CFA. Returns false if a rule cannot express it.
static bool offset_from_cfa(struct value value, unsigned own_base,
			    struct value cfa, int32_t *ret)
{
	if (!value.is_loaded) {
		*ret = 0;
		return value.base == own_base && !value.offset;
	}
	*ret = (int32_t)(value.offset - cfa.offset);
	return value.base == cfa.base && *ret < 0;
}

// Returns the rule for the starting address, given a path that has reached a
// return. Its kind is RULE_NONE if the simulation lost track.
static struct frame_rule rule_of_return(enum arch arch, struct path path)
{
	// Without a link register, the return instruction pops its address.
	bool pops = arch_facts(arch)->link_register == NO_REGISTER;
	if (pops) {
		use_slot(&path.link, path.sp,
			 (struct slot_use){ SLOT_LOAD, 0 });
		path.sp = moved(path.sp, 8);
	}
	struct frame_rule rule = {
		.kind = path.sp.base == VALUE_SP ? RULE_FROM_SP : RULE_FROM_FP,
		.cfa_offset = (int32_t)path.sp.offset,
	};
	if ((path.sp.base != VALUE_SP && path.sp.base != VALUE_FP) ||
	    path.sp.offset < (pops ? 8 : 0) ||
	    !offset_from_cfa(path.link.value, VALUE_LINK, path.sp,
			     &rule.return_offset) ||
	    !offset_from_cfa(path.fp.value, VALUE_FP, path.sp, &rule.fp_offset))
		rule.kind = RULE_NONE;
	return rule;
}

// Follows one path to a return, and queues the branches that it does not take.
// The kind of the result is RULE_NONE if the path ends in any other way.
static struct frame_rule follow(struct search *search, struct path path)
{
	const struct frame_rule none = { .kind = RULE_NONE };
	while (search->visited.count < MAX_INSTRUCTIONS &&
	       index_map_find(&search->visited, path.elf_addr) == INDEX_NONE) {
		index_map_intern(&search->visited, path.elf_addr, 0);
		struct instruction instruction = instruction_decode(
			search->decoder, search->arch,
			object_code(search->object, path.elf_addr),
			path.elf_addr);
		// Padding after a call means that the call does not return.
		if (instruction.flow == FLOW_STOP ||
		    (instruction.flow == FLOW_PADDING && path.follows_call))
			return none;
		apply(&path, &instruction);

		struct path taken = path;
		taken.elf_addr = instruction.target;
		if (instruction.flow == FLOW_RETURN)
			return rule_of_return(search->arch, path);
		if (instruction.flow == FLOW_INDIRECT_JUMP) {
			if (search->fallback.kind == RULE_NONE)
				search->fallback =
					rule_of_return(search->arch, path);
			return none;
		}
		if (instruction.flow == FLOW_BRANCH)
			vector_push(&search->paths, taken);
		if (instruction.flow == FLOW_JUMP)
			path = taken;
	}
	return none;
}

struct frame_rule infer_frame_rule(struct instruction_decoder *decoder,
				   struct object *object, uint64_t elf_addr)
{
	struct search search = { .decoder = decoder,
				 .object = object,
				 .arch = object_arch(object) };
	struct path start = {
		.elf_addr = elf_addr,
		.sp.base = VALUE_SP,
		.fp.value.base = VALUE_FP,
		.link.value.base = VALUE_LINK,
	};
	vector_push(&search.paths, start);
	struct frame_rule rule = { .kind = RULE_NONE };
	for (size_t i = 0; i < search.paths.count && rule.kind == RULE_NONE;
	     i++)
		rule = follow(&search, search.paths.items[i]);
	vector_deinit(&search.paths);
	index_map_deinit(&search.visited);
	return rule.kind == RULE_NONE ? search.fallback : rule;
}

static bool is_outermost(struct object *object, uint64_t elf_addr)
{
	return object_frame_rule(object, elf_addr).kind == RULE_OUTERMOST;
}

bool infer_thread_start(struct instruction_decoder *decoder,
			struct object *object, uint64_t elf_addr)
{
	for (int i = 0; i < MAX_INSTRUCTIONS_AFTER_CLONE; i++) {
		struct instruction instruction = instruction_decode(
			decoder, object_arch(object),
			object_code(object, elf_addr), elf_addr);
		if (instruction.flow != FLOW_NEXT &&
		    instruction.flow != FLOW_BRANCH)
			break;
		if (instruction.flow == FLOW_BRANCH &&
		    is_outermost(object, instruction.target))
			return true;
		elf_addr += instruction.size;
	}
	return false;
}

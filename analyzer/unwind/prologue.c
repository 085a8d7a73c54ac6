#include "analyzer/unwind/prologue.h"

#include "analyzer/object/code.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

enum {
	MAX_INSTRUCTIONS = 5000,
	NOT_KNOWN = -1
};

struct path {
	uint64_t elf_addr;
	bool has_fp;
	int64_t distance; // FP less SP, once the path has set FP.
};

struct search {
	struct instruction_decoder *decoder;
	struct object *object;
	uint64_t start, end, goal;
	struct index_map visited;
	VECTOR(struct path) paths;
	// The distance at the first call that was seen. It is the answer when
	// no path reaches the goal, because only a jump table or an exception
	// leads there.
	int64_t at_first_call;
};

static void advance(struct path *path, const struct instruction *instruction)
{
	path->distance -= instruction->sp_change_before;
	if (instruction->sets_fp_from_sp) {
		path->has_fp = true;
		path->distance = instruction->fp_distance;
	}
	path->distance -= instruction->sp_change_after;
	path->elf_addr += instruction->size;
}

// Follows one path from the function's entry, and queues the branches that it
// does not take. Returns true if it arrives at the instruction that holds
// `search->goal`.
static bool reaches_goal(struct search *search, struct path *path)
{
	while (path->elf_addr >= search->start &&
	       path->elf_addr < search->end &&
	       search->visited.count < MAX_INSTRUCTIONS &&
	       index_map_find(&search->visited, path->elf_addr) == INDEX_NONE) {
		index_map_intern(&search->visited, path->elf_addr, 0);
		struct instruction instruction = instruction_decode(
			search->decoder, object_arch(search->object),
			object_code(search->object, path->elf_addr),
			path->elf_addr);
		if (search->goal - path->elf_addr < instruction.size)
			return true;
		// SP changes by an unknown amount, as in alloca(), so no
		// distance in this function can be trusted.
		if (instruction.loses_sp) {
			search->at_first_call = NOT_KNOWN;
			search->paths.count = 0;
			return false;
		}
		if (instruction.flow == FLOW_CALL && path->has_fp &&
		    search->at_first_call == NOT_KNOWN)
			search->at_first_call = path->distance;
		if (instruction.sets_sp_from_fp ||
		    instruction.flow == FLOW_STOP ||
		    instruction.flow == FLOW_RETURN ||
		    instruction.flow == FLOW_INDIRECT_JUMP)
			return false;

		advance(path, &instruction);
		struct path taken = *path;
		taken.elf_addr = instruction.target;
		if (instruction.flow == FLOW_BRANCH)
			vector_push(&search->paths, taken);
		if (instruction.flow == FLOW_JUMP)
			*path = taken;
	}
	return false;
}

int64_t prologue_fp_distance(struct instruction_decoder *decoder,
			     struct object *object, uint64_t elf_addr)
{
	struct search search = { .decoder = decoder,
				 .object = object,
				 .goal = elf_addr,
				 .at_first_call = NOT_KNOWN };
	if (!object_function_range(object, elf_addr, &search.start,
				   &search.end))
		return NOT_KNOWN;

	struct path path = { .elf_addr = search.start };
	bool found = reaches_goal(&search, &path);
	while (!found && search.paths.count) {
		path = search.paths.items[--search.paths.count];
		found = reaches_goal(&search, &path);
	}
	vector_deinit(&search.paths);
	index_map_deinit(&search.visited);
	if (!found)
		return search.at_first_call;
	return path.has_fp ? path.distance : NOT_KNOWN;
}

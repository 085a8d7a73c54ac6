#include "analyzer/unwind/simulation.h"

#include "analyzer/object/code.h"

// The unrolled kernels of a linear algebra library have several thousand
// instructions between their entry and their only return.
enum {
	MAX_INSTRUCTIONS = 20000
};

static const struct value unknown = { .base = NO_REGISTER };

void simulation_init(struct simulation *s, struct instruction_decoder *decoder,
		     struct object *object, uint64_t elf_addr)
{
	*s = (struct simulation){ .decoder = decoder,
				  .object = object,
				  .arch = object_arch(object) };
	s->facts = arch_facts(s->arch);
	struct path start = { .elf_addr = elf_addr };
	for (unsigned number = 0; number < MAX_REGISTERS; number++)
		start.regs[number].base = number;
	vector_push(&s->paths, start);
}

void simulation_deinit(struct simulation *s)
{
	vector_deinit(&s->paths);
	index_map_deinit(&s->visited);
}

bool simulation_next_path(struct simulation *s, struct path *ret)
{
	if (s->next_path == s->paths.count)
		return false;
	*ret = s->paths.items[s->next_path++];
	return true;
}

static bool was_visited(const struct simulation *s, uint64_t elf_addr)
{
	return index_map_find(&s->visited, elf_addr) != INDEX_NONE;
}

bool simulation_fetch(struct simulation *s, const struct path *path,
		      struct instruction *ret)
{
	if (was_visited(s, path->elf_addr))
		return false;
	struct bytes code = object_code(s->object, path->elf_addr);
	if (!code.size || !instruction_can_decode(s->arch) ||
	    s->visited.count == MAX_INSTRUCTIONS) {
		s->is_cut_short = true;
		return false;
	}
	*ret = instruction_decode(s->decoder, s->arch, code, path->elf_addr);
	// Padding after a call means that the call does not return.
	if (ret->flow == FLOW_PADDING && path->follows_call)
		return false;
	index_map_intern(&s->visited, path->elf_addr, 0);
	return ret->flow != FLOW_STOP;
}

static struct value value_of(const struct path *path, unsigned number,
			     int32_t offset)
{
	if (number == NO_REGISTER || path->regs[number].base == NO_REGISTER)
		return unknown;
	struct value value = path->regs[number];
	int32_t *last = &value.offsets[value.loads];
	return __builtin_add_overflow(*last, offset, last) ? unknown : value;
}

static struct slot *find_slot(struct path *path, struct value address)
{
	for (size_t i = 0; i < path->slot_count; i++) {
		if (memcmp(&path->slots[i].address, &address,
			   sizeof(address)) == 0)
			return &path->slots[i];
	}
	return NULL;
}

static struct value load(struct path *path, struct value address)
{
	if (address.base == NO_REGISTER)
		return unknown;
	const struct slot *slot = find_slot(path, address);
	if (slot)
		return slot->value;
	if (!value_is_known(address) || address.loads == MAX_LOADS)
		return unknown;
	address.loads++;
	return address;
}

// A function saves its registers first, so those are the slots that are
// remembered if there are too many.
static void store(struct path *path, struct value address, struct value value)
{
	struct slot *slot = find_slot(path, address);
	if (!slot && address.base != NO_REGISTER &&
	    path->slot_count < MAX_SLOTS)
		slot = &path->slots[path->slot_count++];
	if (slot)
		*slot = (struct slot){ address, value };
}

static void apply(struct simulation *s, struct path *path, struct effect effect)
{
	struct value value = value_of(path, effect.base, effect.offset);
	if (effect.kind == EFFECT_STORE) {
		if (effect.base == s->facts->sp || effect.base == s->facts->fp)
			store(path, value, value_of(path, effect.reg, 0));
		return;
	}
	if (effect.kind == EFFECT_LOAD)
		value = load(path, value);
	if (effect.reg == s->facts->sp && value.base == NO_REGISTER)
		value.base += ++s->realignments;
	path->regs[effect.reg] = value;
}

bool simulation_run(struct simulation *s, struct path *path,
		    const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++)
		apply(s, path, instruction->effects[i]);
	enum flow flow = instruction->flow;
	path->follows_call = flow == FLOW_CALL;
	path->elf_addr = flow == FLOW_JUMP ? instruction->target
					   : path->elf_addr + instruction->size;
	if (flow == FLOW_BRANCH && !was_visited(s, instruction->target)) {
		vector_push(&s->paths, *path);
		s->paths.items[s->paths.count - 1].elf_addr =
			instruction->target;
	}
	return flow != FLOW_RETURN && flow != FLOW_INDIRECT_JUMP;
}

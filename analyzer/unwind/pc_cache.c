#include "analyzer/unwind/pc_cache.h"

#include <assert.h>

#include "analyzer/object/code.h"
#include "analyzer/unwind/arch_ops.h"

enum {
	MAX_ENTRY_CODE_SIZE = 96, // Of a _start without CFI.
	MAX_CALL_SIZE = 7,
	LEAST_ENTRY_COUNT = 1 << 12,
};

void pc_cache_init(struct pc_cache *cache)
{
	*cache = (struct pc_cache){
		.decoder = instruction_decoder_create(),
		.entries = XCNEWVEC(uint32_t, LEAST_ENTRY_COUNT),
		.entry_count = LEAST_ENTRY_COUNT,
	};
}

void pc_cache_deinit(struct pc_cache *cache)
{
	instruction_decoder_destroy(cache->decoder);
	index_map_deinit(&cache->finding_by_code);
	vector_for_each(findings, &cache->findings)
		free(findings->registers);
	vector_deinit(&cache->findings);
	vector_deinit(&cache->infos);
	free(cache->entries);
}

static bool call_ends_at(struct object *object, uint64_t elf_addr,
			 bool if_unknown)
{
	struct bytes code = object_code(object, elf_addr - MAX_CALL_SIZE);
	if (code.size < MAX_CALL_SIZE)
		return if_unknown;
	code.size = MAX_CALL_SIZE;
	return instruction_ends_with_call(object_arch(object), code);
}

// Returns whether the address is in a _start that has no CFI. Nothing gives the
// size of such a function, so this accepts anything shortly after the program's
// entry point.
static bool is_entry_code(struct object *object, uint64_t elf_addr)
{
	uint64_t entry = object_entry_point(object);
	return entry && elf_addr - entry < MAX_ENTRY_CODE_SIZE &&
	       object_frame_rule(object, entry).kind == RULE_NONE;
}

// Matches a Go symbol against a list. Go adds ".abi0" to the names of functions
// that are written in assembly.
static bool is_one_of(const char *symbol, const char *const *names)
{
	for (; symbol && *names; names++) {
		size_t length = strlen(*names);
		if (strncmp(symbol, *names, length) == 0 &&
		    (!symbol[length] || strcmp(symbol + length, ".abi0") == 0))
			return true;
	}
	return false;
}

// Go's CFI marks no frame as the outermost, and does not describe the runtime's
// switches from a goroutine's stack to the thread's own. The functions
// concerned are therefore recognised by name.
static void correct_go_rule(struct pc_info *info)
{
	static const char *const roots[] = {
		"runtime.goexit",
		"runtime.mstart",
		"runtime.rt0_go",
		"runtime.clone",
		NULL,
	};
	// These switch to the thread's own stack and call a function there, so
	// as callers they are the outermost frame of that stack.
	static const char *const switches[] = { "runtime.mcall",
						"runtime.morestack",
						"runtime.systemstack", NULL };
	// These switch to the thread's own stack only if they are not on it
	// already, so they may or may not have a caller there.
	static const char *const optional_switches[] = { "runtime.asmcgocall",
							 "runtime.nanotime1",
							 "runtime.walltime",
							 "time.now", NULL };
	const char *symbol =
		object_symbol(info->frame.object, info->frame.address);
	bool is_switch = is_one_of(symbol, switches);
	if (is_one_of(symbol, roots) ||
	    (is_switch && info->is_return_address)) {
		info->rule.kind = RULE_OUTERMOST;
	} else if (is_switch || is_one_of(symbol, optional_switches)) {
		info->rule.kind = RULE_NONE;
		info->method = METHOD_INFERRED;
		info->may_be_outermost = true;
	}
}

// The result is valid until the next call. All addresses without code share
// one entry, in which nothing is found.
static struct code_findings *
findings_at(struct pc_cache *cache, struct object *object, uint64_t elf_addr)
{
	uintptr_t key = (uintptr_t)object_code(object, elf_addr).data;
	uint32_t index = index_map_intern(&cache->finding_by_code, key,
					  cache->findings.count);
	if (index == cache->findings.count)
		vector_push(&cache->findings, { 0 });
	return &cache->findings.items[index];
}

static struct frame_rule inferred_rule(struct pc_cache *cache,
				       struct object *object, uint64_t elf_addr)
{
	struct code_findings *found = findings_at(cache, object, elf_addr);
	if (found->has_rule)
		return found->rule;
	// The registers take much room, so they are kept only if they will be
	// needed.
	struct inferred_registers registers;
	found->rule =
		infer_frame_rule(cache->decoder, object, elf_addr, &registers);
	found->has_rule = true;
	if (found->rule.kind == RULE_GENERAL && !found->registers)
		found->registers = xmemdup(&registers, sizeof(registers),
					   sizeof(registers));
	return found->rule;
}

const struct inferred_registers *
pc_cache_registers(struct pc_cache *cache, const struct unwound_frame *frame)
{
	uint64_t resume_addr = frame->address + frame->is_caller;
	struct code_findings *found =
		findings_at(cache, frame->object, resume_addr);
	if (!found->registers) {
		found->registers = XNEW(struct inferred_registers);
		for (unsigned number = 0; number < MAX_REGISTERS; number++)
			found->registers->regs[number] =
				(struct value){ .base = NO_REGISTER };
		infer_frame_rule(cache->decoder, frame->object, resume_addr,
				 found->registers);
	}
	return found->registers;
}

struct prologue pc_cache_prologue(struct pc_cache *cache,
				  const struct unwound_frame *frame)
{
	struct code_findings *found =
		findings_at(cache, frame->object, frame->address);
	if (!found->has_prologue)
		found->prologue = prologue_read(cache->decoder, frame->object,
						frame->address);
	found->has_prologue = true;
	return found->prologue;
}

// This starts from the function's entry. A frame that is past its last return,
// such as one that has called abort(), says nothing about the function.
bool pc_cache_never_returns(struct pc_cache *cache,
			    const struct unwound_frame *frame)
{
	uint64_t start, end;
	if (!object_function_range(frame->object, frame->address, &start, &end))
		return false;
	struct code_findings *found = findings_at(cache, frame->object, start);
	if (!found->has_never_returns)
		found->never_returns =
			infer_no_return(cache->decoder, frame->object, start);
	found->has_never_returns = true;
	return found->never_returns;
}

// Recognises a return address that a library of fibers has planted at the top
// of a new stack. No call precedes it. It is either the start of a function, or
// a label in assembly from which the code ends the fiber and cannot return.
static bool fill_planted(struct pc_cache *cache, struct pc_info *info,
			 uint64_t elf_addr)
{
	struct object *object = info->frame.object;
	uint64_t start, end;
	if (!info->is_return_address || object_is_go(object) ||
	    call_ends_at(object, elf_addr, true) ||
	    !object_function_range(object, elf_addr, &start, &end))
		return false;
	bool has_cfi = object_frame_rule(object, elf_addr).kind != RULE_NONE;
	struct instruction first =
		instruction_decode(cache->decoder, object_arch(object),
				   object_code(object, elf_addr), elf_addr);
	// A table of data among the code may look like a trap.
	if (has_cfi ? start != elf_addr || object_is_plt(object, elf_addr)
		    : first.flow == FLOW_STOP ||
			      !infer_no_return(cache->decoder, object,
					       elf_addr))
		return false;
	info->rule.kind = RULE_OUTERMOST;
	if (start == elf_addr)
		info->method = METHOD_PLANTED;
	return true;
}

// Fills in `info` and returns true if the address is the trampoline of a signal
// handler, of makecontext() or of a fiber. A function returns to these although
// they never called it, so the address must not be moved back into a call
// instruction.
static bool fill_trampoline(struct pc_cache *cache, struct pc_info *info,
			    enum arch arch, uint64_t elf_addr)
{
	const struct unwind_ops *ops = unwind_ops_of(arch);
	struct bytes code = object_code(info->frame.object, elf_addr);
	if (ops->is_signal_return(code)) {
		info->method = METHOD_SIGNAL_RETURN;
		info->rule = (struct frame_rule){ .kind = RULE_GENERAL };
	} else if (info->is_return_address && ops->is_context_end(code) &&
		   !call_ends_at(info->frame.object, elf_addr, true)) {
		info->rule.kind = RULE_OUTERMOST;
	} else if (!fill_planted(cache, info, elf_addr)) {
		return false;
	}
	info->frame.address = elf_addr;
	info->frame.is_caller = false;
	return true;
}

// Finds the object and the rule for a PC. A return address is looked up one
// byte earlier, inside the call instruction, because a call that never returns
// can be the last instruction of its function.
static void fill_info(struct pc_cache *cache, const struct address_space *space,
		      struct pc_info *info)
{
	struct unwound_frame *frame = &info->frame;
	frame->is_caller = info->is_return_address;
	frame->address = info->runtime_pc - frame->is_caller;
	struct code_mapping mapping;
	if (!space->find(space->context, frame->address, &mapping)) {
		info->method = METHOD_INFERRED;
		return;
	}
	struct object *object = frame->object = mapping.object;
	frame->address -= mapping.load_bias;
	frame->mapping_flags = mapping.flags;
	uint64_t resume_addr = info->runtime_pc - mapping.load_bias;

	// Looking for a trampoline reads the code, which can cost a page fault.
	// So look only where the CFI suggests one: it is missing, marks a
	// signal frame, or changes exactly at the return address. Go's CFI
	// gives no such hint.
	info->rule = object_frame_rule(object, frame->address);
	if ((info->rule.kind == RULE_NONE || info->rule.is_signal_frame ||
	     info->rule.ends_row || object_is_go(object)) &&
	    fill_trampoline(cache, info, space->arch, resume_addr))
		return;

	if (info->rule.kind == RULE_NONE) {
		if (object_is_plt(object, frame->address)) {
			info->method = METHOD_PLT;
			return;
		}
		if (is_entry_code(object, frame->address)) {
			info->rule.kind = RULE_OUTERMOST;
			return;
		}
		info->method = METHOD_INFERRED;
		info->rule = inferred_rule(cache, object, resume_addr);
	}
	if (object_is_go(object))
		correct_go_rule(info);
}

static void add_entry(struct pc_cache *cache, uint32_t index)
{
	const struct pc_info *info = &cache->infos.items[index];
	uint64_t hash = pc_cache_hash(info->space_id, info->runtime_pc);
	size_t at = hash >> 32, mask = cache->entry_count - 1;
	while (cache->entries[at & mask])
		at++;
	cache->entries[at & mask] = pc_cache_tag(hash) | index;
}

// Enlarges the hash table, or empties the cache if it has reached its limit.
static void make_room(struct pc_cache *cache)
{
	if (cache->infos.count == MAX_CACHED_PCS)
		cache->infos.count = 0;
	else
		cache->entry_count *= 4;
	free(cache->entries);
	cache->entries = XCNEWVEC(uint32_t, cache->entry_count);
	vector_reserve(&cache->infos, cache->entry_count / 2);
	for (uint32_t i = 0; i < cache->infos.count; i++)
		add_entry(cache, i);
}

const struct pc_info *pc_cache_add(struct pc_cache *cache,
				   const struct address_space *space,
				   uint64_t runtime_pc, bool is_return_address)
{
	if (cache->infos.count == MIN(cache->entry_count / 2, MAX_CACHED_PCS))
		make_room(cache);
	uint32_t index = cache->infos.count;
	assert(index < MAX_CACHED_PCS); // Or it would spill into the tag.
	vector_push(&cache->infos,
		    (struct pc_info){ .space_id = space->id,
				      .runtime_pc = runtime_pc,
				      .is_return_address = is_return_address });
	add_entry(cache, index);
	fill_info(cache, space, &cache->infos.items[index]);
	return &cache->infos.items[index];
}

bool pc_follows_call(const struct pc_info *info, bool if_unknown)
{
	const struct unwound_frame *frame = &info->frame;
	// Any pointer to a function would pass for a planted address.
	if (info->method == METHOD_PLANTED)
		return false;
	// The kernel or a runtime writes the return address to a trampoline or
	// to an outermost frame, so no call need precede it.
	if (!frame->is_caller || info->rule.kind == RULE_OUTERMOST)
		return true;
	return frame->object ? call_ends_at(frame->object, frame->address + 1,
					    if_unknown)
			     : if_unknown;
}

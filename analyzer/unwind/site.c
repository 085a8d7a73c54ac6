#include "analyzer/unwind/site.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/inference.h"

enum {
	MAX_ENTRY_CODE_SIZE = 96, // Of a _start without CFI.
	MAX_CALL_SIZE = 7,
	LEAST_ENTRY_COUNT = 1 << 12,
};

void site_cache_init(struct site_cache *cache)
{
	*cache = (struct site_cache){
		.decoder = instruction_decoder_create(),
		.entries = XCNEWVEC(uint32_t, LEAST_ENTRY_COUNT),
		.entry_count = LEAST_ENTRY_COUNT,
	};
}

void site_cache_deinit(struct site_cache *cache)
{
	instruction_decoder_destroy(cache->decoder);
	index_map_deinit(&cache->inferred_by_place);
	index_map_deinit(&cache->fp_distances);
	vector_deinit(&cache->inferred);
	vector_deinit(&cache->sites);
	free(cache->entries);
}

#define CODE_IS(code, text)                 \
	((code).size >= sizeof(text) - 1 && \
	 memcmp((code).data, text, sizeof(text) - 1) == 0)

static bool is_signal_return(enum arch arch, struct bytes code)
{
	if (arch == ARCH_X86_64) // mov $15, %rax or %eax; syscall
		return CODE_IS(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
		       CODE_IS(code, "\xb8\x0f\0\0\0\x0f\x05");
	return CODE_IS(code,
		       "\x68\x11\x80\xd2\x01\0\0\xd4"); // mov x8, 139; svc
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

// What a function given to glibc's makecontext() returns to.
static bool is_context_end(enum arch arch, struct bytes code)
{
	if (CODE_IS(code, "\xf3\x0f\x1e\xfa") || // endbr64
	    CODE_IS(code, "\x5f\x24\x03\xd5") || // bti c
	    CODE_IS(code, "\x1f\x20\x03\xd5")) // nop
		code = (struct bytes){ code.data + 4, code.size - 4 };
	if (arch == ARCH_X86_64) // mov %rbx, %rsp; mov (%rsp), %rdi
		return CODE_IS(code, "\x48\x89\xdc\x48\x8b\x3c\x24");
	// mov x0, x19; cbnz x0, setcontext
	return CODE_IS(code, "\xe0\x03\x13\xaa") && code.size >= 8 &&
	       code.data[7] == 0xb5;
}

static bool is_entry_code(struct object *object, uint64_t elf_addr)
{
	uint64_t entry = object_entry_point(object);
	return entry && elf_addr - entry < MAX_ENTRY_CODE_SIZE &&
	       object_frame_rule(object, entry).kind == RULE_NONE;
}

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

// Go's CFI marks no frame as the outermost, and ignores switches of stack.
static void correct_go_rule(struct site *site)
{
	static const char *const roots[] = {
		"runtime.goexit",
		"runtime.mstart",
		"runtime.rt0_go",
		"runtime.clone",
		NULL,
	};
	// What these call runs at the bottom of the scheduler's stack.
	static const char *const switches[] = { "runtime.mcall",
						"runtime.morestack",
						"runtime.systemstack", NULL };
	// These move there unless they are there already.
	static const char *const visitors[] = { "runtime.asmcgocall",
						"runtime.nanotime1",
						"runtime.walltime", "time.now",
						NULL };
	const char *symbol =
		object_symbol(site->frame.object, site->frame.address);
	bool is_switch = is_one_of(symbol, switches);
	if (is_one_of(symbol, roots) ||
	    (is_switch && site->is_return_address)) {
		site->rule.kind = RULE_OUTERMOST;
	} else if (is_switch || is_one_of(symbol, visitors)) {
		site->rule.kind = RULE_NONE;
		site->method = METHOD_INFERRED;
		site->may_be_outermost = true;
	}
}

static struct frame_rule inferred_rule(struct site_cache *cache,
				       struct object *object, uint64_t elf_addr)
{
	struct bytes code = object_code(object, elf_addr);
	if (!code.size)
		return (struct frame_rule){ .kind = RULE_NONE };
	uint32_t index =
		index_map_intern(&cache->inferred_by_place,
				 (uintptr_t)code.data, cache->inferred.count);
	if (index == cache->inferred.count)
		vector_push(&cache->inferred,
			    infer_frame_rule(cache->decoder, object, elf_addr));
	return cache->inferred.items[index];
}

// Code that is returned to without having called. False if this is none.
static bool fill_trampoline(struct site *site, enum arch arch,
			    uint64_t elf_addr)
{
	struct bytes code = object_code(site->frame.object, elf_addr);
	if (is_signal_return(arch, code)) {
		site->method = METHOD_SIGNAL_RETURN;
		site->rule = (struct frame_rule){ .kind = RULE_GENERAL };
	} else if (site->is_return_address && is_context_end(arch, code) &&
		   !call_ends_at(site->frame.object, elf_addr, true)) {
		site->rule.kind = RULE_OUTERMOST;
	} else {
		return false;
	}
	site->frame.address = elf_addr;
	site->frame.is_caller = false;
	return true;
}

static void site_fill(struct site_cache *cache,
		      const struct address_space *space, struct site *site)
{
	struct unwound_frame *frame = &site->frame;
	frame->is_caller = site->is_return_address;
	frame->address = site->runtime_pc - frame->is_caller;
	struct code_mapping mapping;
	if (!space->find(space->context, frame->address, &mapping)) {
		site->method = METHOD_INFERRED;
		return;
	}
	struct object *object = frame->object = mapping.object;
	frame->address -= mapping.load_bias;
	frame->mapping_flags = mapping.flags;
	uint64_t resume_addr = site->runtime_pc - mapping.load_bias;

	// Reading the code costs a page fault, so only where there is a hint.
	site->rule = object_frame_rule(object, frame->address);
	if ((site->rule.kind == RULE_NONE || site->rule.is_signal_frame ||
	     site->rule.ends_row || object_is_go(object)) &&
	    fill_trampoline(site, space->arch, resume_addr))
		return;

	if (site->rule.kind == RULE_NONE) {
		if (is_entry_code(object, frame->address)) {
			site->rule.kind = RULE_OUTERMOST;
			return;
		}
		site->method = METHOD_INFERRED;
		site->rule = inferred_rule(cache, object, resume_addr);
	}
	if (object_is_go(object))
		correct_go_rule(site);
}

static void enter_site(struct site_cache *cache, uint32_t index)
{
	const struct site *site = &cache->sites.items[index];
	uint64_t hash = site_hash(site->space_id, site->runtime_pc);
	size_t at = hash >> 32, mask = cache->entry_count - 1;
	while (cache->entries[at & mask])
		at++;
	cache->entries[at & mask] = site_tag(hash) | index;
}

static void make_room(struct site_cache *cache)
{
	if (cache->sites.count == MAX_CACHED_SITES)
		cache->sites.count = 0;
	else
		cache->entry_count *= 4;
	free(cache->entries);
	cache->entries = XCNEWVEC(uint32_t, cache->entry_count);
	vector_reserve(&cache->sites, cache->entry_count / 2);
	for (uint32_t i = 0; i < cache->sites.count; i++)
		enter_site(cache, i);
}

const struct site *site_add(struct site_cache *cache,
			    const struct address_space *space,
			    uint64_t runtime_pc, bool is_return_address)
{
	if (cache->sites.count == MIN(cache->entry_count / 2, MAX_CACHED_SITES))
		make_room(cache);
	uint32_t index = cache->sites.count;
	vector_push(&cache->sites,
		    (struct site){ .space_id = space->id,
				   .runtime_pc = runtime_pc,
				   .is_return_address = is_return_address });
	enter_site(cache, index);
	site_fill(cache, space, &cache->sites.items[index]);
	return &cache->sites.items[index];
}

bool site_follows_call(const struct site *site, bool if_unknown)
{
	const struct unwound_frame *frame = &site->frame;
	if (!frame->is_caller || site->rule.kind == RULE_OUTERMOST)
		return true; // These return addresses are planted.
	return frame->object ? call_ends_at(frame->object, frame->address + 1,
					    if_unknown)
			     : if_unknown;
}

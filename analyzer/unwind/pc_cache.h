// analyzer/unwind/pc_cache.h: all that the unwinder knows of one PC, cached.
#ifndef ERPROF_PC_CACHE_H
#define ERPROF_PC_CACHE_H

#include "analyzer/object/frame_rule.h"
#include "analyzer/unwind/inference.h"
#include "analyzer/unwind/prologue.h"
#include "analyzer/unwind/unwinder.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

enum unwind_method {
	METHOD_CFI,
	METHOD_INFERRED, // The rule is a guess, or there is none.
	METHOD_SIGNAL_RETURN, // The stack holds the kernel's signal frame.
	METHOD_PLT, // A PLT entry without CFI.
	// No call pushed this return address: it is the start of a function.
	// The frame is the outermost of a fiber, if CFI led to it.
	METHOD_PLANTED,
};

struct pc_info {
	uint64_t space_id, runtime_pc;
	struct unwound_frame frame;
	struct frame_rule rule;
	bool is_return_address;
	bool may_be_outermost; // If no caller is found, the stack is whole.
	uint8_t method; // enum unwind_method.
};

enum {
	// The cache starts again when it has this many.
	MAX_CACHED_PCS = 1 << 17
};

// What simulating the code has shown about one address. Each part is worked out
// when it is first needed.
struct code_findings {
	bool has_rule, has_prologue, has_never_returns;
	bool never_returns;
	struct frame_rule rule;
	struct prologue prologue;
	struct inferred_registers *registers;
};

struct pc_cache {
	struct instruction_decoder *decoder;
	// Reading instructions is slow, so these results are kept even when the
	// cache starts again. They are keyed by where the code is in our own
	// memory, which is the same for all processes that mapped the object.
	struct index_map finding_by_code;
	VECTOR(struct code_findings) findings;
	VECTOR(struct pc_info) infos;
	// A hash table over `infos`, with linear probing. An entry holds an
	// index in its low bits and a tag from the hash above them, so that
	// most mismatches are seen without reading `infos`. A free entry is 0.
	uint32_t *entries;
	size_t entry_count; // A power of two.
};

void pc_cache_init(struct pc_cache *cache);
void pc_cache_deinit(struct pc_cache *cache);

// The slow half of pc_cache_find(), for a PC that is not cached yet.
const struct pc_info *pc_cache_add(struct pc_cache *cache,
				   const struct address_space *space,
				   uint64_t runtime_pc, bool is_return_address);

static inline uint64_t pc_cache_hash(uint64_t space_id, uint64_t runtime_pc)
{
	uint64_t key = runtime_pc + (space_id << 20);
	return (key ^ key >> 29) * 0x9e3779b97f4a7c15;
}

// The bits of an entry above its index. One of them is always set, so that an
// entry in use is never 0.
static inline uint32_t pc_cache_tag(uint64_t hash)
{
	return (uint32_t)(hash >> 50 | 1 << 14) * MAX_CACHED_PCS;
}

// The result is valid until the next call.
static inline const struct pc_info *
pc_cache_find(struct pc_cache *cache, const struct address_space *space,
	      uint64_t runtime_pc, bool is_return_address)
{
	uint64_t hash = pc_cache_hash(space->id, runtime_pc);
	for (size_t at = hash >> 32;; at++) {
		uint32_t entry = cache->entries[at & (cache->entry_count - 1)];
		if (!entry)
			return pc_cache_add(cache, space, runtime_pc,
					    is_return_address);
		uint32_t index = entry ^ pc_cache_tag(hash);
		if (index >= MAX_CACHED_PCS)
			continue;
		const struct pc_info *info = &cache->infos.items[index];
		if (info->runtime_pc == runtime_pc &&
		    info->space_id == space->id &&
		    info->is_return_address == is_return_address)
			return info;
	}
}

// These are cached forms of what inference.h and prologue.h offer. The frame
// must have an object.
const struct inferred_registers *
pc_cache_registers(struct pc_cache *cache, const struct unwound_frame *frame);
struct prologue pc_cache_prologue(struct pc_cache *cache,
				  const struct unwound_frame *frame);
bool pc_cache_never_returns(struct pc_cache *cache,
			    const struct unwound_frame *frame);

// Whether a call instruction ends at this PC, as it must at a true return
// address. If the code is not available, returns `if_unknown`.
bool pc_follows_call(const struct pc_info *info, bool if_unknown);

#endif

// analyzer/unwind/site.h: all that the unwinder knows of one PC, cached.
#ifndef ERPROF_SITE_H
#define ERPROF_SITE_H

#include "analyzer/object/frame_rule.h"
#include "analyzer/unwind/instruction.h"
#include "analyzer/unwind/unwinder.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

enum site_method {
	METHOD_CFI,
	METHOD_INFERRED, // The rule is a guess, or there is none.
	METHOD_SIGNAL_RETURN, // The stack holds the kernel's signal frame.
};

struct site {
	uint64_t space_id, runtime_pc;
	struct unwound_frame frame;
	struct frame_rule rule;
	bool is_return_address;
	bool may_be_outermost; // It is if no caller is found.
	uint8_t method; // enum site_method.
};

enum {
	// The cache starts again when it has this many.
	MAX_CACHED_SITES = 1 << 17
};

struct site_cache {
	struct instruction_decoder *decoder;
	// Inference is too slow to repeat for each process and each eviction.
	struct index_map inferred_by_place;
	VECTOR(struct frame_rule) inferred;
	struct index_map fp_distances; // From prologues, by place.
	VECTOR(struct site) sites;
	// A hash table of them. An entry has some bits of the hash above the
	// site's index, and is 0 while free.
	uint32_t *entries;
	size_t entry_count; // A power of two.
};

void site_cache_init(struct site_cache *cache);
void site_cache_deinit(struct site_cache *cache);

// For site_find().
const struct site *site_add(struct site_cache *cache,
			    const struct address_space *space,
			    uint64_t runtime_pc, bool is_return_address);

static inline uint64_t site_hash(uint64_t space_id, uint64_t runtime_pc)
{
	uint64_t key = runtime_pc + (space_id << 20);
	return (key ^ key >> 29) * 0x9e3779b97f4a7c15;
}

// The bits of an entry that are not its index.
static inline uint32_t site_tag(uint64_t hash)
{
	return (uint32_t)(hash >> 50 | 1 << 14) * MAX_CACHED_SITES;
}

// The result is valid until the next call.
static inline const struct site *site_find(struct site_cache *cache,
					   const struct address_space *space,
					   uint64_t runtime_pc,
					   bool is_return_address)
{
	uint64_t hash = site_hash(space->id, runtime_pc);
	for (size_t at = hash >> 32;; at++) {
		uint32_t entry = cache->entries[at & (cache->entry_count - 1)];
		if (!entry)
			return site_add(cache, space, runtime_pc,
					is_return_address);
		uint32_t index = entry ^ site_tag(hash);
		if (index >= MAX_CACHED_SITES)
			continue;
		const struct site *site = &cache->sites.items[index];
		if (site->runtime_pc == runtime_pc &&
		    site->space_id == space->id &&
		    site->is_return_address == is_return_address)
			return site;
	}
}

// Whether a call could have left this site's PC as its return address. Where
// the code is not at hand, that is `if_unknown`.
bool site_follows_call(const struct site *site, bool if_unknown);

#endif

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
	SITE_CACHE_BITS = 14
};

struct site_cache {
	struct instruction_decoder *decoder;
	// Inference is too slow to repeat for each process and each eviction.
	struct index_map inferred_by_place;
	VECTOR(struct frame_rule) inferred;
	struct index_map fp_distances; // From prologues, by place.
	struct site *sites; // Direct-mapped.
};

void site_cache_init(struct site_cache *cache);
void site_cache_deinit(struct site_cache *cache);

void site_fill(struct site_cache *cache, const struct address_space *space,
	       struct site *site);

// The result is valid until the next call.
static inline const struct site *site_find(struct site_cache *cache,
					   const struct address_space *space,
					   uint64_t runtime_pc,
					   bool is_return_address)
{
	uint64_t hash = (runtime_pc + (space->id << 20)) * 0x9e3779b97f4a7c15;
	struct site *site = &cache->sites[hash >> (64 - SITE_CACHE_BITS)];
	if (site->runtime_pc != runtime_pc || site->space_id != space->id ||
	    site->is_return_address != is_return_address) {
		*site = (struct site){ .space_id = space->id,
				       .runtime_pc = runtime_pc,
				       .is_return_address = is_return_address };
		site_fill(cache, space, site);
	}
	return site;
}

// Whether a call could have left this site's PC as its return address. Where
// the code is not at hand, that is `if_unknown`.
bool site_follows_call(const struct site *site, bool if_unknown);

#endif

#include "analyzer/input/perf/perf_deferred.h"

void deferred_chains_deinit(struct deferred_chains *chains)
{
	index_map_deinit(&chains->start_by_cookie);
	vector_deinit(&chains->words);
}

bool deferred_chains_add(struct deferred_chains *chains,
			 const struct kernel_record *record)
{
	struct reader r = record->body;
	uint64_t cookie, count;
	if (!reader_u64(&r, &cookie) || !reader_u64(&r, &count) ||
	    count > reader_left(&r) / sizeof(uint64_t) ||
	    chains->words.count >= INDEX_NONE)
		return false;
	// Each event that asked for the chain gets a copy. One is enough.
	uint32_t start = chains->words.count;
	if (index_map_intern(&chains->start_by_cookie, cookie, start) != start)
		return true;
	vector_push(&chains->words, count);
	for (uint64_t pc; count && reader_u64(&r, &pc); count--)
		vector_push(&chains->words, pc);
	return true;
}

struct pc_list deferred_chains_find(const struct deferred_chains *chains,
				    uint64_t cookie)
{
	uint32_t start = index_map_find(&chains->start_by_cookie, cookie);
	if (start == INDEX_NONE)
		return (struct pc_list){ 0 };
	const uint64_t *words = chains->words.items + start;
	return (struct pc_list){ words + 1, words[0] };
}

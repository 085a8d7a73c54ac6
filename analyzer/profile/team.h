// analyzer/profile/team.h: several processes that load one profile together.
//
// Every member opens the same inputs, and unwinds its share of the batches into
// a trie of its own. The tries are merged pairwise, in the order of the shares,
// so member 0 ends with just what it would have had alone.
#ifndef ERPROF_TEAM_H
#define ERPROF_TEAM_H

#include "analyzer/profile/batch.h"

struct profile;

// How the members reach each other. Messages arrive in order.
struct team {
	unsigned member, size;
	// Member 0 calls this once its inputs are open, to have the others call
	// profile_create() on them. False if they cannot.
	bool (*recruit)(void *context);
	void (*send)(unsigned to, struct bytes message);
	struct bytes (*receive)(unsigned from); // To be freed.
	// Ends every member, since the others would wait for ever.
	__attribute__((noreturn)) void (*give_up)(struct error *err);
	void *context;
};

// The samples that a member keeps for member 0, as compressed messages.
DEFINE_VECTOR(parcels, struct bytes);

// `stacks` has the stack of each sample of the batch.
void parcels_add(struct parcels *parcels, uint32_t run,
		 const struct batch *batch, const uint32_t *stacks);

// What must be the same for all members. Take it before any unwinding.
struct team_inputs {
	uint64_t runs, processes, objects, batches;
};

// Takes in the work of the members below this one in the tree, and passes it
// up with this one's own. Empties `parcels`.
void team_reduce(const struct team *team, struct team_inputs inputs,
		 struct profile *profile, struct parcels *parcels);

#endif

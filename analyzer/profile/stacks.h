// analyzer/profile/stacks.h: every distinct stack, as a trie of addresses.
#ifndef ERPROF_STACKS_H
#define ERPROF_STACKS_H

#include "analyzer/object/object.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

// The first three addresses are not code, and each has the trie node of the
// same index. <truncated> and <unsampled> are children of the root.
enum {
	STACK_ROOT,
	STACK_TRUNCATED,
	STACK_UNSAMPLED,
	SPECIAL_STACK_COUNT
};

struct code_address {
	struct object *object; // NULL for the special ones.
	uint64_t elf_addr;
	bool is_return;
	// It stands for a system call, and what the C library inlined on the
	// way to that is left out.
	bool hides_inlines;
	const struct location *location; // NULL until it is needed.
};

// A node stands for the stack that leads from the root to it. Its parent has a
// lower index.
struct stack_node {
	uint32_t parent, address;
};

// Finds the nodes that do not directly follow their parents.
struct branch_table {
	struct branch {
		uint32_t hash, node; // The node is 0 in a free entry.
	} * entries;
	size_t capacity, count; // The capacity is a power of two.
};

struct stacks {
	VECTOR(struct code_address) addresses;
	VECTOR(struct stack_node) nodes;
	// Only while stacks are added.
	VECTOR(struct index_map) addresses_by_object;
	struct branch_table branches;
};

void stacks_init(struct stacks *stacks);
void stacks_deinit(struct stacks *stacks);

// The index of an address, which may be new.
uint32_t stacks_address(struct stacks *stacks, struct object *object,
			uint64_t elf_addr, bool is_return);

// The stack that has one more frame than `parent`.
uint32_t stacks_extend(struct stacks *stacks, uint32_t parent,
		       uint32_t address);

// Frees the hash tables of stacks_address() and stacks_extend(), which must not
// be called afterwards.
void stacks_seal(struct stacks *stacks);

// Looks up the addresses that are `wanted` (NULL for all), in parallel.
void stacks_locate_many(struct stacks *stacks, const bool *wanted,
			size_t thread_count);

DEFINE_VECTOR(locations, const struct location *);

// Replaces `frames` with those at an address, outermost first.
void stacks_frames_at(struct stacks *stacks, uint32_t address, bool inlines,
		      struct locations *frames);

#endif

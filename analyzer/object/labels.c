// Assemblers leave labels in the symbol table as local symbols without a type
// or a size. A function that its author did not declare looks just the same,
// so we go by how the code around it reaches it.
#include "analyzer/object/labels.h"

#include "analyzer/object/disassembly.h"
#include "common/base/index_map.h"
#include "common/safe/affix.h"

// The ways in which an address is reached.
enum {
	BY_CALL = 1,
	BY_FALLING_THROUGH = 2,
	BY_FORWARD_JUMP = 4,
	BY_BACKWARD_JUMP = 8,
	// Not a way in: the code before it ends with a direct jump.
	AFTER_JUMP = 16,
};

static uint32_t ways_to(const struct index_map *ways, uint64_t elf_addr)
{
	uint32_t found = index_map_find(ways, elf_addr);
	return found == INDEX_NONE ? 0 : found;
}

static void add_way(struct index_map *ways, uint64_t elf_addr, uint32_t way)
{
	index_map_set(ways, elf_addr, ways_to(ways, elf_addr) | way);
}

static void find_ways(struct object *object, uint64_t start, uint64_t end,
		      struct index_map *ways)
{
	AUTO(disassembly_deinit) struct disassembly code = { 0 };
	error_destroy(disassembly_init_range(&code, object, start, end));
	// A function may start with padding, and fall through that.
	uint32_t from_previous = BY_FALLING_THROUGH;
	vector_for_each(at, &code.instructions) {
		add_way(ways, at->elf_addr, from_previous);
		if (at->target)
			add_way(ways, at->target,
				at->is_call		    ? BY_CALL
				: at->target > at->elf_addr ? BY_FORWARD_JUMP
							    : BY_BACKWARD_JUMP);
		if (!at->falls_through && !at->is_call)
			from_previous = at->target ? AFTER_JUMP : 0;
		else if (!starts_with(at->mnemonic, "nop"))
			from_previous = BY_FALLING_THROUGH;
	}
}

// A backward jump alone does not make a label, since a function may start with
// a loop. It does when the code before jumps over it to the loop's test.
static bool is_way_to_label(uint32_t ways)
{
	return !(ways & BY_CALL) &&
	       ((ways & (BY_FALLING_THROUGH | BY_FORWARD_JUMP)) ||
		ways == (BY_BACKWARD_JUMP | AFTER_JUMP));
}

static const struct symbol *symbol_of(const struct symtab *symtab,
				      const struct address_range *range)
{
	return &symtab->symbols.items[range->value];
}

// `first` has no size, and the ranges after it up to `end` may be labels. A
// label's range is made empty.
static void join_run(const struct symtab *symtab, struct object *object,
		     struct address_range *first, struct address_range *end)
{
	AUTO(index_map_deinit) struct index_map ways = { 0 };
	struct address_range *function = first;
	for (struct address_range *at = first + 1; at < end; at++) {
		// NASM writes the label ".loop" of "sum" as "sum.loop".
		bool is_label = strchr(symbol_of(symtab, at)->name, '.');
		if (!is_label && at->start > function->start) {
			if (!ways.count)
				find_ways(object, first->start, end[-1].end,
					  &ways);
			is_label = is_way_to_label(ways_to(&ways, at->start));
		}
		if (!is_label && at->start > function->start) {
			function = at;
		} else {
			function->end = at->end;
			at->end = at->start;
		}
	}
}

void labels_join_functions(struct symtab *symtab, struct object *object)
{
	if (!symtab->has_labels)
		return;
	struct range_index *ranges = &symtab->ranges;
	struct address_range *last = ranges->items + ranges->count;
	for (struct address_range *first = ranges->items, *end; first < last;
	     first = end) {
		// Of several names for one start, the last takes the labels,
		// and the others then get the same end.
		end = first + 1;
		if (end < last && end->start == first->start &&
		    !symbol_of(symtab, end)->may_be_label)
			continue;
		if (symbol_of(symtab, first)->is_sized)
			continue;
		while (end < last && symbol_of(symtab, end)->may_be_label &&
		       end->start <= end[-1].end)
			end++;
		join_run(symtab, object, first, end);
		for (struct address_range *alias = first;
		     alias > ranges->items && alias[-1].start == first->start;
		     alias--)
			if (!symbol_of(symtab, alias - 1)->is_sized)
				alias[-1].end = first->end;
	}
	size_t kept = 0;
	vector_for_each(range, ranges)
		if (range->start < range->end)
			ranges->items[kept++] = *range;
	ranges->count = kept;
	range_index_sort(ranges);
}

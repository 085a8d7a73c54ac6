// A gap is a stretch of code that no symbol or unwind entry covers. A function
// starts wherever the rest of the object refers to the gap: by a call, by a
// jump from outside, by taking an address, or by a pointer in its data.
//
// Finding those references means reading the whole object, and nearly every
// stripped object has a small gap, for the stubs that run its constructors. So
// a small gap is split by its own jumps alone.
#include "analyzer/object/stripped_code.h"

#include "analyzer/object/code.h"
#include "common/base/alloc.h"

enum {
	MAX_SMALL_GAP_SIZE = 1024,
	FUNCTION_ALIGNMENT = 16,
};

// A place where a function may start.
struct start {
	uint64_t elf_addr;
	enum {
		START_UNCHECKED,
		START_TRUE,
		START_FALSE
	} verdict;
};

struct gap {
	struct object *object;
	struct instruction_decoder *decoder;
	uint64_t start, end;
	VECTOR(struct start) starts; // In order. The first is `start`.
};

void stripped_code_deinit(struct stripped_code *code)
{
	vector_for_each(gap, &code->gaps) {
		vector_deinit(&(*gap)->starts);
		free(*gap);
	}
	vector_deinit(&code->gaps);
	vector_deinit(&code->references);
	if (code->decoder)
		instruction_decoder_destroy(code->decoder);
}

static struct instruction decode(const struct gap *gap, uint64_t elf_addr)
{
	return instruction_decode(gap->decoder, object_arch(gap->object),
				  object_code(gap->object, elf_addr), elf_addr);
}

static bool is_filler(enum flow flow)
{
	return flow == FLOW_PADDING || flow == FLOW_STOP;
}

// Starts a function at each instruction that nothing runs into, and that no
// jump passes over. The cases of a switch look the same, so after an indirect
// jump only an aligned address will do.
static void split_by_jumps(struct gap *gap)
{
	bool is_passed[MAX_SMALL_GAP_SIZE] = { 0 };
	bool is_cut_off = false, has_switch = false;
	for (uint64_t at = gap->start; at < gap->end;) {
		struct instruction next = decode(gap, at);
		if (is_cut_off && !is_filler(next.flow) &&
		    (!has_switch || at % FUNCTION_ALIGNMENT == 0))
			vector_push(&gap->starts, { at, START_TRUE });
		// An unconditional jump may be a tail call.
		if (next.flow == FLOW_BRANCH && next.target >= gap->start &&
		    next.target < gap->end) {
			uint64_t low = MIN(at, next.target) + 1;
			memset(is_passed + (low - gap->start), true,
			       MAX(at, next.target) + 1 - low);
		}
		has_switch |= next.flow == FLOW_INDIRECT_JUMP;
		if (next.flow != FLOW_PADDING)
			is_cut_off = next.flow != FLOW_NEXT &&
				     next.flow != FLOW_BRANCH &&
				     next.flow != FLOW_CALL;
		at += next.size;
	}
	vector_for_each(start, &gap->starts) {
		if (is_passed[start->elf_addr - gap->start])
			start->verdict = START_FALSE;
	}
}

// Finds the aligned words of data that point to code.
static void find_pointers(struct bytes data,
			  const struct reference_search *search)
{
	struct reader r = reader_of(data);
	for (uint64_t word; reader_u64(&r, &word);) {
		if (word >= search->low && word < search->high)
			vector_push(search->found, { word, 0 });
	}
}

// In a file that can be loaded anywhere, a pointer is the addend of a
// relocation, the value of a dynamic symbol, or a word of writable data. Its
// constants are skipped, since small numbers would pass for its addresses.
static bool may_hold_pointers(const GElf_Shdr *header, bool has_fixed_address)
{
	return (header->sh_flags & SHF_ALLOC) &&
	       header->sh_type != SHT_NOBITS &&
	       (header->sh_type == SHT_RELA || header->sh_type == SHT_DYNSYM ||
		(header->sh_flags & SHF_WRITE) ||
		(has_fixed_address && header->sh_type == SHT_PROGBITS));
}

static bool is_code_segment(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

static void find_references(struct stripped_code *code, struct object *object,
			    const struct elf_file *file)
{
	struct reference_search search = {
		.low = UINT64_MAX,
		.has_fixed_address = file->header.e_type == ET_EXEC,
		.found = &code->references,
	};
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (is_code_segment(&segment)) {
			search.low = MIN(search.low, segment.p_vaddr);
			search.high = MAX(search.high,
					  segment.p_vaddr + segment.p_filesz);
		}
	}
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (!is_code_segment(&segment))
			continue;
		search.address = segment.p_vaddr;
		search.code = object_code(object, segment.p_vaddr);
		instruction_find_references(object_arch(object), &search);
	}
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (gelf_getshdr(at, &header) &&
		    !(header.sh_flags & SHF_EXECINSTR) &&
		    may_hold_pointers(&header, search.has_fixed_address))
			find_pointers(elf_section_bytes(at), &search);
	}
	code->has_references = true;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct start *)a)->elf_addr,
		       ((const struct start *)b)->elf_addr);
}

static void split_by_references(struct gap *gap,
				const struct code_references *references)
{
	vector_for_each(reference, references) {
		// A jump within the gap mostly stays within its function.
		if (reference->target > gap->start &&
		    reference->target < gap->end &&
		    (reference->jump_addr < gap->start ||
		     reference->jump_addr >= gap->end))
			vector_push(&gap->starts,
				    { reference->target, START_UNCHECKED });
	}
	vector_sort(&gap->starts, compare_starts);
	size_t count = 1;
	vector_for_each(start, &gap->starts) {
		if (start->elf_addr != gap->starts.items[count - 1].elf_addr)
			gap->starts.items[count++] = *start;
	}
	gap->starts.count = count;
}

// Decodes from `from` up to `to`. Returns whether an instruction starts there,
// and the one before it can be the end of a function or padding.
static bool follows_an_end(const struct gap *gap, uint64_t from, uint64_t to)
{
	struct instruction last = { 0 };
	for (; from < to; from += last.size)
		last = decode(gap, from);
	return from == to && last.flow != FLOW_NEXT && last.flow != FLOW_BRANCH;
}

// Some references are chance patterns of bytes. Checking one takes time, so
// that is done only around the addresses that are asked about. The check
// decodes from the previous possible start. That one may be chance too, and lie
// inside an instruction, so on failure it tries from the one before.
static bool is_true_start(struct gap *gap, size_t index)
{
	struct start *start = &gap->starts.items[index];
	if (start->verdict == START_UNCHECKED) {
		bool is_true =
			follows_an_end(gap, start[-1].elf_addr,
				       start->elf_addr) ||
			(index > 1 && follows_an_end(gap, start[-2].elf_addr,
						     start->elf_addr));
		start->verdict = is_true ? START_TRUE : START_FALSE;
	}
	return start->verdict == START_TRUE;
}

// Keeps `bounds` within the section that holds the address, or within the
// segment if the file has no sections. Returns false if that is not code.
static bool clip_to_code(const struct elf_file *file, uint64_t elf_addr,
			 struct address_range *bounds)
{
	bool is_code = false;
	GElf_Phdr segment;
	for (int i = 0; !is_code && gelf_getphdr(file->elf, i, &segment); i++)
		is_code = is_code_segment(&segment) &&
			  elf_addr - segment.p_vaddr < segment.p_filesz;
	if (!is_code)
		return false;
	bounds->start = MAX(bounds->start, segment.p_vaddr);
	bounds->end = MIN(bounds->end, segment.p_vaddr + segment.p_filesz);
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) ||
		    !(header.sh_flags & SHF_EXECINSTR))
			continue;
		is_code = elf_addr - header.sh_addr < header.sh_size;
		if (is_code) {
			bounds->start = MAX(bounds->start, header.sh_addr);
			bounds->end = MIN(bounds->end,
					  header.sh_addr + header.sh_size);
			break;
		}
	}
	return is_code && elf_addr < bounds->end;
}

static struct gap *gap_at(struct stripped_code *code, struct object *object,
			  const struct elf_file *file,
			  struct address_range bounds, uint64_t elf_addr)
{
	vector_for_each(gap, &code->gaps) {
		if (elf_addr >= (*gap)->start && elf_addr < (*gap)->end)
			return *gap;
	}
	if (!object_code(object, elf_addr).size ||
	    !clip_to_code(file, elf_addr, &bounds))
		return NULL;
	if (!instruction_can_decode(object_arch(object))) {
		object_note_undecoded(object);
		return NULL;
	}
	code->decoder = code->decoder ?: instruction_decoder_create();
	struct gap *gap = XNEW(struct gap);
	*gap = (struct gap){ .object = object,
			     .decoder = code->decoder,
			     .start = bounds.start,
			     .end = bounds.end };
	vector_push(&code->gaps, gap);
	vector_push(&gap->starts, { gap->start, START_TRUE });
	// The padding after the function before belongs to none.
	uint64_t first = gap->start;
	for (struct instruction next;
	     first < gap->end && is_filler((next = decode(gap, first)).flow);)
		first += next.size;
	if (first > gap->start && first < gap->end)
		vector_push(&gap->starts, { first, START_TRUE });
	if (gap->end - gap->start <= MAX_SMALL_GAP_SIZE) {
		split_by_jumps(gap);
		return gap;
	}
	if (!code->has_references)
		find_references(code, object, file);
	split_by_references(gap, &code->references);
	return gap;
}

bool stripped_code_find(struct stripped_code *code, struct object *object,
			const struct elf_file *file,
			struct address_range bounds, uint64_t elf_addr,
			struct address_range *ret)
{
	struct gap *gap = gap_at(code, object, file, bounds, elf_addr);
	if (!gap)
		return false;
	const struct start *starts = gap->starts.items;
	size_t next = PARTITION_POINT(i, 1, gap->starts.count,
				      starts[i].elf_addr <= elf_addr);
	size_t own = next - 1;
	while (!is_true_start(gap, own))
		own--;
	while (next < gap->starts.count && !is_true_start(gap, next))
		next++;
	*ret = (struct address_range){
		.start = starts[own].elf_addr,
		.end = next < gap->starts.count ? starts[next].elf_addr
						: gap->end,
	};
	return true;
}

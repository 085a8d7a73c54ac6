// Chooses what goes into the reduced copies of an object's files.
//
// The profile has been unwound by this time, and the object has noted every
// block of code that the unwinder asked about. Those blocks and their unwind
// entries are all that it takes to unwind the same samples again.
#include "analyzer/object/code.h"
#include "analyzer/object/fde_index.h"
#include "analyzer/object/internal.h"
#include "common/base/index_map.h"

enum {
	// Functions that are only callers are most of the code of a large
	// profile, and are seldom disassembled. Their code is kept only if it
	// is at most this many bytes in all.
	MAX_CALLERS_SIZE = 256 << 10
};

// Keeps as much of this range as is in the file.
static void keep(struct reduction_plan *plan, uint64_t offset, uint64_t size)
{
	if (offset < plan->file.size)
		range_index_add(&plan->parts, offset,
				offset + MIN(size, plan->file.size - offset),
				0);
}

static void keep_section(struct reduction_plan *plan,
			 const struct elf_file *file, const char *name,
			 uint64_t max_size)
{
	GElf_Shdr header;
	if (elf_file_section(file, name, &header))
		keep(plan, header.sh_offset, MIN(header.sh_size, max_size));
}

// Keeps what it takes to open the file, to identify it, and to find its debug
// file.
static void keep_headers(struct reduction_plan *plan,
			 const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	keep(plan, 0, sizeof(*header));
	keep(plan, header->e_phoff, header->e_phnum * sizeof(GElf_Phdr));
	keep(plan, header->e_shoff, header->e_shnum * sizeof(GElf_Shdr));
	GElf_Shdr names;
	if (gelf_getshdr(elf_getscn(file->elf, header->e_shstrndx), &names))
		keep(plan, names.sh_offset, names.sh_size);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			keep(plan, segment.p_offset, segment.p_filesz);
	keep_section(plan, file, ".note.gnu.build-id", UINT64_MAX);
	keep_section(plan, file, ".gnu_debuglink", UINT64_MAX);
}

// .debug_frame has no index through which to pick entries, so all are kept.
static void keep_debug_frame(struct reduction_plan *plan,
			     const struct elf_file *file)
{
	keep_section(plan, file, ".debug_frame", UINT64_MAX);
	keep_section(plan, file, ".zdebug_frame", UINT64_MAX);
}

// Keeps the entry of .eh_frame at this offset in the file. Returns the offset
// of the CIE that it refers to, which for a CIE has no meaning.
static uint64_t keep_unwind_entry(struct reduction_plan *plan, uint64_t offset)
{
	struct reader r = reader_of(plan->file);
	uint32_t length, back = 0;
	if (reader_take(&r, offset) && reader_u32(&r, &length) &&
	    reader_u32(&r, &back))
		keep(plan, offset, sizeof(length) + (uint64_t)length);
	return offset + sizeof(length) - back;
}

struct fde_row {
	int32_t start, entry;
};

static struct fde_row fde_row_at(const struct fde_index *index, size_t number)
{
	struct fde_row row;
	memcpy(&row, index->table.data + number * FDE_ROW_SIZE, sizeof(row));
	return row;
}

// Keeps the entries of .eh_frame for this code, and their rows in the table of
// .eh_frame_hdr.
static void keep_unwind_entries(struct reduction_plan *plan,
				const struct fde_index *index,
				const struct range_index *code)
{
	enum {
		TABLE_HEADER_SIZE = 12
	};
	uint64_t table = index->table.data - plan->file.data;
	uint64_t entries =
		(const uint8_t *)index->entries->d_buf - plan->file.data;
	size_t count = index->table.size / FDE_ROW_SIZE;
	plan->fde_table_offset = table;
	keep(plan, table - TABLE_HEADER_SIZE, TABLE_HEADER_SIZE);
	keep_unwind_entry(plan, entries);
	vector_for_each(range, code) {
		size_t after = PARTITION_POINT(
			i, 0, count,
			index->table_base + fde_row_at(index, i).start <=
				range->start);
		for (size_t i = after ? after - 1 : 0; i < count; i++) {
			struct fde_row row = fde_row_at(index, i);
			if (index->table_base + row.start >= range->end)
				break;
			keep(plan, table + i * FDE_ROW_SIZE, FDE_ROW_SIZE);
			uint64_t entry = entries + index->table_base +
					 row.entry - index->entries_addr;
			keep_unwind_entry(plan, keep_unwind_entry(plan, entry));
		}
	}
}

static void keep_unwind_tables(struct reduction_plan *plan,
			       const struct elf_file *file,
			       const struct range_index *code)
{
	AUTO(fde_index_deinit) struct fde_index index = { .file = file };
	fde_index_find(&index, 0, &(struct address_range){ 0 });
	if (index.table.data) {
		keep_unwind_entries(plan, &index, code);
	} else {
		keep_section(plan, file, ".eh_frame", UINT64_MAX);
		keep_section(plan, file, ".eh_frame_hdr", UINT64_MAX);
	}
	keep_debug_frame(plan, file);
}

// Adds the ranges of addresses that the unwinder may have read. It may read on
// past the end of a block, so the next block goes with each.
static void add_used_code(const struct object *object, struct range_index *code)
{
	vector_for_each(segment, &object->code_segments) {
		uint64_t first = segment->p_offset;
		uint64_t end = first + segment->p_filesz;
		uint64_t to_addr = segment->p_vaddr - first;
		for (uint64_t at = first / CODE_BLOCK_SIZE * CODE_BLOCK_SIZE;
		     at < end; at += CODE_BLOCK_SIZE)
			if (object->used_blocks[at / CODE_BLOCK_SIZE])
				range_index_add(
					code, MAX(at, first) + to_addr,
					MIN(at + 2 * CODE_BLOCK_SIZE, end) +
						to_addr,
					0);
	}
}

static void keep_code(struct reduction_plan *plan, const struct object *object,
		      const struct range_index *code)
{
	vector_for_each(range, code) {
		vector_for_each(segment, &object->code_segments) {
			uint64_t offset = range->start - segment->p_vaddr;
			if (offset < segment->p_filesz)
				keep(plan, segment->p_offset + offset,
				     MIN(range->end - range->start,
					 segment->p_filesz - offset));
		}
	}
}

// Makes one entry for each range of a function. An address gets an entry of its
// own if its bounds are unknown, or if DWARF gives it to another function than
// the first address that was met in the range.
static void name_addresses(struct reduction_plan *plan, struct object *object,
			   const struct stack_address *addresses, size_t count)
{
	AUTO(index_map_deinit) struct index_map by_start = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct location *frame =
			object_locate(object, addresses[i].elf_addr);
		while (frame->caller)
			frame = frame->caller;
		struct kept_code code = {
			.low = addresses[i].elf_addr,
			.high = addresses[i].elf_addr + 1,
			.symbol = object_symbol(object, addresses[i].elf_addr),
			.function = (struct function *)frame->function,
		};
		if (object_function_range(object, addresses[i].elf_addr,
					  &code.start, &code.end)) {
			uint32_t first = index_map_intern(&by_start, code.start,
							  plan->codes.count);
			if (first >= plan->codes.count) {
				code.low = code.start;
				code.high = code.end;
			} else if (plan->codes.items[first].function ==
					   code.function &&
				   plan->codes.items[first].end == code.end) {
				continue;
			}
		}
		vector_push(&plan->codes, code);
	}
}

static void plan_deinit(struct reduction_plan *plan)
{
	vector_deinit(&plan->parts);
	vector_deinit(&plan->codes);
}

static void close_file(struct elf_file **file)
{
	elf_file_close(*file);
}

static struct error *store_plan(struct reduction_plan *plan,
				const char *whole_name,
				struct archive_store *store)
{
	AUTO(buffer_deinit) struct buffer stored = { 0 };
	if (!reduced_copy_encode(plan, &stored))
		return error_new("%s is too large to reduce; use ldobjects to "
				 "copy it whole",
				 whole_name);
	AUTO_FREE char *name =
		archive_name_of_reduced(whole_name, buffer_contents(&stored));
	return archive_store_add_bytes(store, name, buffer_contents(&stored));
}

// Beside a whole binary, every symbol of the debug file is kept. That binary
// may belong to a process that is still running, and will reach new functions.
static struct error *reduce_debug_file(struct object *object,
				       const struct elf_file *file,
				       bool keeps_symbols,
				       struct archive_store *store)
{
	AUTO(plan_deinit)
	struct reduction_plan plan = { .file = elf_file_bytes(file) };
	keep_debug_frame(&plan, file);
	if (keeps_symbols) {
		keep_section(&plan, file, ".symtab", UINT64_MAX);
		keep_section(&plan, file, ".strtab", UINT64_MAX);
	}
	if (!plan.parts.count)
		return NULL;
	keep_headers(&plan, file);
	AUTO_FREE char *name = archive_name_of_debug_file(&object->identity);
	return store_plan(&plan, name, store);
}

// Adds the functions that are to be kept whole, for -disasm.
static void add_functions(const struct reduction_plan *plan,
			  struct object *object,
			  const struct stack_address *addresses, size_t count,
			  struct range_index *code)
{
	AUTO(index_map_deinit) struct index_map sampled = { 0 };
	for (size_t i = 0; i < count; i++) {
		uint64_t start, end;
		if (!addresses[i].is_caller &&
		    object_function_range(object, addresses[i].elf_addr, &start,
					  &end))
			index_map_intern(&sampled, start, 0);
	}
	uint64_t callers_size = 0;
	vector_for_each(kept, &plan->codes)
		if (index_map_find(&sampled, kept->start) == INDEX_NONE)
			callers_size += kept->end - kept->start;
	vector_for_each(kept, &plan->codes)
		if (callers_size <= MAX_CALLERS_SIZE ||
		    index_map_find(&sampled, kept->start) != INDEX_NONE)
			range_index_add(code, kept->start, kept->end, 0);
}

static void plan_binary(struct reduction_plan *plan, struct object *object,
			const struct elf_file *binary,
			const struct stack_address *addresses, size_t count)
{
	struct range_index code = { 0 };
	// This comes first, since finding names may read much other code.
	add_used_code(object, &code);
	name_addresses(plan, object, addresses, count);
	add_functions(plan, object, addresses, count, &code);
	keep_code(plan, object, &code);
	keep_unwind_tables(plan, binary, &code);
	vector_deinit(&code);
	keep_headers(plan, binary);
	// A Go program is recognised by having one of these.
	keep_section(plan, binary, ".go.buildinfo", 1);
	keep_section(plan, binary, ".gopclntab", 1);
}

struct error *object_archive_reduced(struct object *object,
				     const struct stack_address *addresses,
				     size_t count, struct archive_store *store)
{
	AUTO_FREE char *name = archive_name_of_binary(&object->identity);
	bool is_whole = archive_store_has(store, name);
	if (!is_whole && !object->binary_searched)
		return NULL;
	AUTO(close_file) struct elf_file *binary = object_clone_binary(object);
	if (!binary || object->is_reduced)
		return NULL;
	AUTO(close_file)
	struct elf_file *debug_file = object_clone_debug_file(object);
	AUTO_FREE char *debug_name =
		archive_name_of_debug_file(&object->identity);
	if (is_whole && (!debug_file || archive_store_has(store, debug_name)))
		return NULL;

	AUTO(plan_deinit)
	struct reduction_plan plan = { .file = elf_file_bytes(binary),
				       .flags = object->reduced.flags };
	if (debug_file)
		plan.flags |= REDUCED_HAD_DEBUG_FILE;
	if (elf_file_has_debug_section(debug_file ?: binary, "info"))
		plan.flags |= REDUCED_HAD_LINES;
	plan_binary(&plan, object, binary, addresses, count);
	struct error *err = store_plan(&plan, name, store);
	return err || !debug_file
		       ? err
		       : reduce_debug_file(object, debug_file, is_whole, store);
}

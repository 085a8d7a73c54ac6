// doc/reference/experiment-format.md describes the stored form.
#include "analyzer/object/reduced_copy.h"

#include <sys/mman.h>
#include <zstd.h>

#include "analyzer/object/names.h"
#include "common/base/index_map.h"

#define MAX_FILE_SIZE (UINT64_C(1) << 32)

enum {
	// The copy is made while the user waits for `collect` to end.
	COMPRESSION_LEVEL = 1,
	// Real code and names stay far below this, so more means damage.
	MAX_COMPRESSION_RATIO = 1024,
};

// Sorts the parts, and joins those that overlap or touch.
static void join_parts(struct range_index *parts)
{
	range_index_sort(parts);
	size_t count = 0;
	vector_for_each(part, parts) {
		struct address_range *last =
			count ? &parts->items[count - 1] : NULL;
		if (last && part->start <= last->end)
			last->end = MAX(last->end, part->end);
		else
			parts->items[count++] = *part;
	}
	parts->count = count;
	range_index_sort(parts);
}

static void put_string(struct buffer *out, const char *text)
{
	buffer_sized(out, text, text ? strlen(text) + 1 : 0);
}

static void put_parts(struct buffer *out, struct reduction_plan *plan)
{
	join_parts(&plan->parts);
	buffer_varint(out, plan->parts.count);
	uint64_t end = 0;
	vector_for_each(part, &plan->parts) {
		buffer_varint(out, part->start - end);
		buffer_sized(out, plan->file.data + part->start,
			     part->end - part->start);
		end = part->end;
	}
}

static void put_function(struct buffer *out, const struct function *function)
{
	for (int style = 0; style < NAME_STYLE_COUNT; style++)
		put_string(out, function->names[style]);
	put_string(out, function->file);
	buffer_varint(out, function->line);
	buffer_varint(out, function->is_local);
	buffer_varint(out, function->elf_addr);
	buffer_varint(out, function->size);
}

// Folded code is followed by the functions that it may be, so that their names
// still find it.
static void put_folded(struct buffer *out, const struct function *function)
{
	buffer_varint(out, function->folded_count);
	for (uint32_t i = 0; i < function->folded_count; i++)
		put_function(out, function->folded[i]);
}

static void put_codes(struct buffer *out, const struct kept_codes *codes)
{
	AUTO(index_map_deinit) struct index_map numbers = { 0 };
	buffer_varint(out, codes->count);
	vector_for_each(code, codes) {
		buffer_varint(out, code->low);
		buffer_difference(out, code->low, code->high);
		buffer_difference(out, code->low, code->start);
		buffer_difference(out, code->high, code->end);
		put_string(out, code->symbol);
		size_t known = numbers.count;
		uint32_t number = index_map_intern(
			&numbers, (uintptr_t)code->function, known);
		buffer_varint(out, number);
		if (number != known)
			continue;
		put_function(out, code->function);
		put_folded(out, code->function);
	}
}

bool reduced_copy_encode(struct reduction_plan *plan, struct buffer *out)
{
	if (plan->file.size > MAX_FILE_SIZE)
		return false;
	AUTO(buffer_deinit) struct buffer plain = { 0 };
	buffer_varint(&plain, plan->flags);
	buffer_varint(&plain, plan->file.size);
	buffer_varint(&plain, plan->fde_table_offset);
	put_parts(&plain, plan);
	put_codes(&plain, &plan->codes);

	size_t room = ZSTD_compressBound(plain.count);
	vector_reserve(out, out->count + room);
	size_t size = ZSTD_compress(out->items + out->count, room, plain.items,
				    plain.count, COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		xmalloc_failed(room);
	out->count += size;
	return true;
}

static bool take_sized(struct reader *r, struct bytes *ret)
{
	uint64_t size;
	if (!reader_varint(r, &size))
		return false;
	*ret = (struct bytes){ reader_take(r, size), size };
	return ret->data;
}

static bool take_string(struct reader *r, const char **ret)
{
	struct bytes text;
	if (!take_sized(r, &text) || (text.size && text.data[text.size - 1]))
		return false;
	*ret = text.size ? (const char *)text.data : NULL;
	return true;
}

// With `is_wanted` false, the parts are only passed over.
static bool take_parts(struct reader *r, struct reduced_copy *copy,
		       bool is_wanted)
{
	uint64_t count, offset = 0, gap;
	if (!reader_varint(r, &count))
		return false;
	for (struct bytes part; count--; offset += part.size) {
		if (!reader_varint(r, &gap) || !take_sized(r, &part))
			return false;
		offset += gap;
		if (!is_wanted)
			continue;
		if (offset > copy->size || part.size > copy->size - offset)
			return false;
		memcpy(copy->image + offset, part.data, part.size);
		range_index_add(&copy->parts, offset, offset + part.size, 0);
	}
	return true;
}

static hashval_t hash_function(const void *function)
{
	return htab_hash_string(
		((const struct function *)function)->names[NAME_LONG]);
}

static int is_same_function(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	return strcmp(a->names[NAME_LONG], b->names[NAME_LONG]) == 0 &&
	       a->is_local == b->is_local &&
	       (!a->is_local || a->elf_addr == b->elf_addr);
}

// Returns NULL for damage. A function that an earlier copy had is shared.
static struct function *take_function(struct reader *r,
				      struct reduced_copy *copy)
{
	struct function function = { .object = copy->object };
	for (int style = 0; style < NAME_STYLE_COUNT; style++)
		if (!take_string(r, &function.names[style]) ||
		    !function.names[style])
			return NULL;
	uint64_t line, is_local;
	if (!take_string(r, &function.file) || !reader_varint(r, &line) ||
	    !reader_varint(r, &is_local) ||
	    !reader_varint(r, &function.elf_addr) ||
	    !reader_varint(r, &function.size))
		return NULL;
	function.line = (uint32_t)line;
	function.is_local = is_local;
	void **slot = htab_find_slot(copy->functions, &function, INSERT);
	if (!*slot)
		*slot = xmemdup(&function, sizeof(function), sizeof(function));
	return *slot;
}

// Reads a function, and those that it may be if it is folded code. Returns NULL
// for damage.
static struct function *take_folded_function(struct reader *r,
					     struct reduced_copy *copy)
{
	struct function *function = take_function(r, copy);
	uint64_t count;
	if (!function || !reader_varint(r, &count))
		return NULL;
	VECTOR(const struct function *) folded = { 0 };
	for (const struct function *each;
	     folded.count < count && (each = take_function(r, copy));)
		vector_push(&folded, each);
	if (folded.count) {
		vector_push(&copy->blocks, folded.items);
		function->folded = folded.items;
		function->folded_count = folded.count;
	}
	return folded.count == count ? function : NULL;
}

static bool take_codes(struct reader *r, struct reduced_copy *copy)
{
	VECTOR(struct function *) functions = { 0 };
	uint64_t count = 1, number;
	struct kept_code code;
	for (bool ok = reader_varint(r, &count); ok && count; count--) {
		if (!reader_varint(r, &code.low) ||
		    !reader_difference(r, code.low, &code.high) ||
		    !reader_difference(r, code.low, &code.start) ||
		    !reader_difference(r, code.high, &code.end) ||
		    !take_string(r, &code.symbol) ||
		    !reader_varint(r, &number) || number > functions.count)
			break;
		if (number == functions.count)
			vector_push(&functions, take_folded_function(r, copy));
		code.function = functions.items[number];
		if (!code.function)
			break;
		// An entry for a single address overrides one for a whole
		// function, because of two that start together the later wins.
		range_index_add(&copy->code_ranges, code.low, code.high,
				copy->codes.count);
		vector_push(&copy->codes, code);
	}
	vector_deinit(&functions);
	return !count;
}

// The flags come first, so this decompresses only the start of the copy.
static bool has_no_flags(struct bytes stored)
{
	uint8_t flags = 0;
	ZSTD_outBuffer out = { &flags, sizeof(flags), 0 };
	ZSTD_inBuffer in = { stored.data, stored.size, 0 };
	ZSTD_DCtx *context = ZSTD_createDCtx();
	if (context)
		ZSTD_decompressStream(context, &out, &in);
	ZSTD_freeDCtx(context);
	return out.pos && !flags;
}

bool reduced_copy_add(struct reduced_copy *copy, struct bytes stored)
{
	if (copy->has_real_binary && has_no_flags(stored))
		return true;
	uint64_t size = ZSTD_getFrameContentSize(stored.data, stored.size);
	if (size / MAX_COMPRESSION_RATIO > stored.size)
		return false;
	uint8_t *plain = xmalloc(size);
	vector_push(&copy->blocks, plain);
	struct reader r = { plain, size, 0 };
	uint64_t flags, file_size, table_offset;
	if (ZSTD_decompress(plain, size, stored.data, stored.size) != size ||
	    !reader_varint(&r, &flags) || !reader_varint(&r, &file_size) ||
	    !reader_varint(&r, &table_offset) || file_size > MAX_FILE_SIZE)
		return false;
	if (!copy->image) {
		copy->image = elf_file_blank_image(file_size);
		if (!copy->image)
			return false;
		copy->size = file_size;
		copy->fde_table_offset = table_offset;
		copy->functions =
			htab_create(64, hash_function, is_same_function, free);
	}
	copy->flags |= flags;
	// A stripped file has the build-id of the unstripped one, but not its
	// layout. Their parts cannot be mixed, though their names can.
	return take_parts(&r, copy, file_size == copy->size) &&
	       take_codes(&r, copy);
}

// Moves the rows that were kept to the start of the table, so that a binary
// search meets no others.
static void close_up_fde_table(struct reduced_copy *copy)
{
	uint64_t table = copy->fde_table_offset;
	uint32_t count, kept = 0;
	if (table < sizeof(count) || table > copy->size)
		return;
	memcpy(&count, copy->image + table - sizeof(count), sizeof(count));
	uint64_t end = MIN(table + (uint64_t)count * FDE_ROW_SIZE, copy->size);
	vector_for_each(part, &copy->parts) {
		uint64_t first = MAX(part->start, table);
		uint64_t last = MIN(part->end, end);
		if (first >= last)
			continue;
		memmove(copy->image + table + (size_t)kept * FDE_ROW_SIZE,
			copy->image + first, last - first);
		kept += (last - first) / FDE_ROW_SIZE;
	}
	memcpy(copy->image + table - sizeof(kept), &kept, sizeof(kept));
	range_index_add(&copy->parts, table,
			table + (uint64_t)kept * FDE_ROW_SIZE, 0);
	join_parts(&copy->parts);
}

// Marks the sections that were left out as having no contents, so that nobody
// takes their zeros for data. Sections of code stay, since they are how a
// binary is told from its debug file.
static void hide_lost_sections(struct reduced_copy *copy)
{
	struct reader r = { copy->image, copy->size, 0 };
	Elf64_Ehdr header;
	if (!reader_copy(&r, &header, sizeof(header)) ||
	    header.e_shoff > copy->size)
		return;
	r.offset = header.e_shoff;
	Elf64_Shdr section;
	for (int i = 0;
	     i < header.e_shnum && reader_copy(&r, &section, sizeof(section));
	     i++) {
		if (!i || (section.sh_flags & SHF_EXECINSTR) ||
		    reduced_copy_bytes(copy, section.sh_offset).size)
			continue;
		section.sh_type = SHT_NOBITS;
		memcpy(copy->image + r.offset - sizeof(section), &section,
		       sizeof(section));
	}
}

void reduced_copy_finish(struct reduced_copy *copy)
{
	if (!copy->image)
		return;
	range_index_sort(&copy->code_ranges);
	join_parts(&copy->parts);
	close_up_fde_table(copy);
	hide_lost_sections(copy);
	copy->file = elf_file_of_parts(
		(struct bytes){ copy->image, copy->size }, &copy->parts);
}

void reduced_copy_deinit(struct reduced_copy *copy)
{
	elf_file_close(copy->file);
	if (copy->image) {
		munmap(copy->image, copy->size);
		htab_delete(copy->functions);
	}
	vector_for_each(block, &copy->blocks)
		free(*block);
	vector_deinit(&copy->blocks);
	vector_deinit(&copy->parts);
	vector_deinit(&copy->codes);
	vector_deinit(&copy->code_ranges);
}

struct bytes reduced_copy_bytes(const struct reduced_copy *copy,
				uint64_t offset)
{
	const struct address_range *part =
		range_index_find(&copy->parts, offset);
	return part ? (struct bytes){ copy->image + offset, part->end - offset }
		    : (struct bytes){ 0 };
}

const struct kept_code *reduced_copy_code(const struct reduced_copy *copy,
					  uint64_t elf_addr)
{
	const struct address_range *range =
		range_index_find(&copy->code_ranges, elf_addr);
	return range ? &copy->codes.items[range->value] : NULL;
}

uint64_t reduced_copy_address(const struct reduced_copy *copy, const char *name)
{
	vector_for_each(code, &copy->codes)
		if (code->symbol && name_is_version_of(code->symbol, name))
			return code->start;
	return 0;
}

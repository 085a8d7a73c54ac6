// In a package, each section is the sections of all the .dwo files one after
// another, and an index says which slice belongs to which unit. Only the
// strings are shared. libdw reads packages from version 0.191, and only beside
// the binary, so we cut a unit's slices out and make a .dwo file of them again.
#include "analyzer/object/dwarf/dwarf_package.h"

#include "common/base/alloc.h"

enum section {
	SECTION_INFO,
	SECTION_ABBREV,
	SECTION_LINE,
	SECTION_STR_OFFSETS,
	SECTION_RNGLISTS,
	SECTION_STR,
	SECTION_COUNT
};

// What follows ".debug_" in the names of the sections that we use.
static const char *const section_names[] = {
	"info.dwo",	"abbrev.dwo", "line.dwo", "str_offsets.dwo",
	"rnglists.dwo", "str.dwo",    "cu_index", NULL,
};

// The index has version 2 for DWARF 4, and 5 for DWARF 5. After this header
// come the id of the unit in each slot of a hash table, the row number for each
// slot, the kind of section in each column, the rows of offsets, and the rows
// of sizes.
struct index_header {
	uint32_t version, column_count, row_count, slot_count;
};

struct elf_file *dwarf_package_open(const char *path)
{
	struct elf_file *file = elf_file_open(path);
	if (!file || !elf_file_has_debug_section(file, "cu_index")) {
		elf_file_close(file);
		return NULL;
	}
	elf_file_begin_dwarf(file, section_names);
	return file;
}

static struct bytes section_bytes(const struct elf_file *package,
				  const char *name)
{
	AUTO_FREE char *whole = concat(".debug_", name, NULL);
	return elf_section_bytes(elf_file_section(package, whole, NULL));
}

// Returns SECTION_COUNT for a section that we do not use.
static enum section section_of_column(uint32_t kind, uint32_t version)
{
	switch (kind) {
	case 1:
		return SECTION_INFO;
	case 3:
		return SECTION_ABBREV;
	case 4:
		return SECTION_LINE;
	case 6:
		return SECTION_STR_OFFSETS;
	case 8:
		return version == 5 ? SECTION_RNGLISTS : SECTION_COUNT;
	default:
		return SECTION_COUNT;
	}
}

// Reads an element of an array of numbers that are `width` bytes wide. Past the
// end, the result is 0.
static uint64_t element(struct reader array, uint64_t index, size_t width)
{
	uint64_t value = 0;
	if (index < array.size && reader_take(&array, index * width))
		reader_copy(&array, &value, width);
	return value;
}

// Returns the unit's row, counting from 1, or 0. Leaves `r` after the hash
// table.
static uint32_t find_row(struct reader *r, uint32_t slot_count, uint64_t id)
{
	struct reader ids = *r;
	if (!reader_take(r, (size_t)slot_count * 8))
		return 0;
	struct reader rows = *r;
	if (!reader_take(r, (size_t)slot_count * 4))
		return 0;
	uint32_t mask = slot_count - 1, step = ((id >> 32) & mask) | 1;
	for (uint32_t tries = 0, slot = id & mask; tries < slot_count;
	     tries++, slot = (slot + step) & mask) {
		uint32_t row = element(rows, slot, 4);
		if (!row || element(ids, slot, 8) == id)
			return row;
	}
	return 0;
}

static bool find_slices(const struct elf_file *package, uint64_t unit_id,
			struct bytes slices[SECTION_COUNT])
{
	struct reader r = reader_of(section_bytes(package, "cu_index"));
	struct index_header index;
	if (!reader_copy(&r, &index, sizeof(index)) ||
	    (index.version != 2 && index.version != 5) ||
	    index.column_count > 16)
		return false;
	uint64_t row = find_row(&r, index.slot_count, unit_id);
	if (!row || row > index.row_count)
		return false;
	uint64_t offsets = row * index.column_count;
	uint64_t sizes = (row + index.row_count) * index.column_count;
	for (uint32_t column = 0; column < index.column_count; column++) {
		enum section section =
			section_of_column(element(r, column, 4), index.version);
		if (section == SECTION_COUNT)
			continue;
		struct bytes all =
			section_bytes(package, section_names[section]);
		uint64_t offset = element(r, offsets + column, 4);
		uint64_t size = element(r, sizes + column, 4);
		if (offset + size > all.size)
			return false;
		if (size)
			slices[section] =
				(struct bytes){ all.data + offset, size };
	}
	return slices[SECTION_INFO].size;
}

// Copies the strings that the unit uses, and makes a table of their new
// offsets. All the strings of a large program would be too much to copy for
// each unit.
static bool copy_strings(struct bytes all, const struct bytes *slices,
			 struct buffer *offsets, struct buffer *strings)
{
	// A unit starts with its length, which in 64-bit DWARF follows four
	// bytes of ones. Then comes the version.
	struct reader info = reader_of(slices[SECTION_INFO]);
	size_t width = element(info, 0, 4) == UINT32_MAX ? 8 : 4;
	bool has_header = element(info, width == 8 ? 6 : 2, 2) >= 5;

	struct reader r = reader_of(slices[SECTION_STR_OFFSETS]);
	if (has_header && reader_take(&r, 2 * width))
		buffer_append(offsets, r.data, 2 * width);
	for (uint64_t offset = 0; reader_copy(&r, &offset, width);) {
		// A unit lists a string once, so the copies cannot outgrow the
		// whole unless the table is damaged.
		if (offset >= all.size || strings->count / 2 > all.size)
			return false;
		uint64_t new_offset = strings->count;
		buffer_append(offsets, &new_offset, width);
		const char *text = (const char *)all.data + offset;
		buffer_append(strings, text, strnlen(text, all.size - offset));
		buffer_append(strings, "", 1);
	}
	return true;
}

static void write_elf(GElf_Ehdr header, const struct bytes *slices,
		      struct buffer *out)
{
	Elf64_Shdr sections[SECTION_COUNT + 2] = { 0 };
	AUTO(buffer_deinit) struct buffer names = { 0 };
	buffer_append(&names, "", 1);
	buffer_append(out, &header, sizeof(header));
	buffer_append(out, sections, sizeof(sections));

	size_t count = 1;
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (!slices[i].size)
			continue;
		sections[count++] = (Elf64_Shdr){ .sh_name = names.count,
						  .sh_type = SHT_PROGBITS,
						  .sh_offset = out->count,
						  .sh_size = slices[i].size };
		buffer_append(out, slices[i].data, slices[i].size);
		buffer_append(&names, ".debug_", strlen(".debug_"));
		buffer_append(&names, section_names[i],
			      strlen(section_names[i]) + 1);
	}
	sections[count] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					.sh_offset = out->count,
					.sh_size = names.count };
	buffer_append(out, names.items, names.count);

	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = sizeof(header);
	header.e_shentsize = sizeof(*sections);
	header.e_shnum = count + 1;
	header.e_shstrndx = count;
	memcpy(out->items, &header, sizeof(header));
	memcpy(out->items + sizeof(header), sections, sizeof(sections));
}

bool dwarf_package_extract(const struct elf_file *package, uint64_t unit_id,
			   struct buffer *ret)
{
	struct bytes slices[SECTION_COUNT] = { 0 };
	AUTO(buffer_deinit) struct buffer offsets = { 0 };
	AUTO(buffer_deinit) struct buffer strings = { 0 };
	if (!find_slices(package, unit_id, slices) ||
	    !copy_strings(section_bytes(package, section_names[SECTION_STR]),
			  slices, &offsets, &strings))
		return false;
	slices[SECTION_STR_OFFSETS] = buffer_contents(&offsets);
	slices[SECTION_STR] = buffer_contents(&strings);
	write_elf(package->header, slices, ret);
	return true;
}

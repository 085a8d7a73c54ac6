// .eh_frame has a frame description entry (FDE) for each function, which gives
// its range of addresses. Each FDE refers to a common information entry (CIE),
// which says among other things how those addresses are encoded.
#include "analyzer/object/fde_index.h"

#include <dwarf.h>

// Reads a number in one of the DW_EH_PE encodings. If the encoding is relative
// to some address, the caller must add that.
static bool read_encoded(struct reader *r, uint8_t encoding, uint64_t *ret)
{
	uint32_t word;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return reader_u64(r, ret);
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		if (!reader_u32(r, &word))
			return false;
		*ret = encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)word
						  : word;
		return true;
	default:
		return false;
	}
}

// Returns how the FDEs of a CIE encode their addresses. The CIE's augmentation
// string has a letter for each item of its augmentation data. The item for R is
// the answer, and those for L and P must be skipped to reach it.
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	struct reader r = { cie->augmentation_data, cie->augmentation_data_size,
			    0 };
	for (const char *letter = cie->augmentation; *letter; letter++) {
		uint8_t encoding;
		uint64_t personality;
		if (!strchr("RLP", *letter))
			continue;
		if (!reader_u8(&r, &encoding) ||
		    (*letter == 'P' &&
		     !read_encoded(&r, encoding, &personality)))
			return DW_EH_PE_omit;
		if (*letter == 'R')
			return encoding;
	}
	return DW_EH_PE_absptr;
}

static bool read_entry(const struct fde_index *index, Dwarf_Off offset,
		       Dwarf_Off *next_ret, Dwarf_CFI_Entry *ret)
{
	return dwarf_next_cfi(index->file->header.e_ident, index->entries, true,
			      offset, next_ret, ret) == 0;
}

static bool range_of(const struct fde_index *index,
		     const Dwarf_CFI_Entry *entry, struct address_range *ret)
{
	Dwarf_CFI_Entry common;
	Dwarf_Off next;
	if (dwarf_cfi_cie_p(entry) ||
	    !read_entry(index, entry->fde.CIE_pointer, &next, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	uint8_t encoding = address_encoding(&common.cie);
	struct reader r = { entry->fde.start, entry->fde.end - entry->fde.start,
			    0 };
	uint64_t start, size;
	if (!read_encoded(&r, encoding, &start) ||
	    !read_encoded(&r, encoding, &size))
		return false;
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += index->entries_addr +
			 (r.data - (const uint8_t *)index->entries->d_buf);
	*ret = (struct address_range){ .start = start, .end = start + size };
	return true;
}

// A row of the table in .eh_frame_hdr: where a function starts, and where its
// FDE is. Both are offsets from the start of .eh_frame_hdr.
struct table_row {
	int32_t start, entry;
};

// Returns the file's bytes from an address to the end of its segment, or NULL
// if no segment holds the address.
static Elf_Data *loaded_from(const struct elf_file *file, uint64_t elf_addr)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t offset = elf_addr - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
			return elf_getdata_rawchunk(
				file->elf, (int64_t)(segment.p_offset + offset),
				segment.p_filesz - offset, ELF_T_BYTE);
	}
	return NULL;
}

static bool find_table_segment(const struct elf_file *file, GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(file->elf, i, ret); i++)
		if (ret->p_type == PT_GNU_EH_FRAME)
			return true;
	return false;
}

// Uses the sorted table that the linker put in .eh_frame_hdr, if there is one.
// It is found through the program headers, since a file may have no section
// headers.
static bool use_linkers_table(struct fde_index *index)
{
	// The version and the encodings that linkers normally choose. A table
	// with any others is not used.
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
					 DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Phdr segment;
	Elf_Data *header = find_table_segment(index->file, &segment)
				   ? loaded_from(index->file, segment.p_vaddr)
				   : NULL;
	if (!header)
		return false;
	struct reader r = { header->d_buf, header->d_size, 0 };
	const uint8_t *start = reader_take(&r, sizeof(usual));
	uint32_t to_entries, count;
	if (!start || memcmp(start, usual, sizeof(usual)) != 0 ||
	    !reader_u32(&r, &to_entries) || !reader_u32(&r, &count))
		return false;
	index->table_base = segment.p_vaddr;
	index->entries_addr =
		segment.p_vaddr + sizeof(usual) + (int32_t)to_entries;
	index->entries = loaded_from(index->file, index->entries_addr);
	size_t size = count * sizeof(struct table_row);
	if (index->entries)
		index->table = (struct bytes){ reader_take(&r, size), size };
	return index->table.data;
}

static void read_index(struct fde_index *index)
{
	if (use_linkers_table(index))
		return;
	GElf_Shdr header = { 0 };
	index->entries = elf_getdata(
		elf_file_section(index->file, ".eh_frame", &header), NULL);
	index->entries_addr = header.sh_addr;
	if (!index->entries || !index->entries->d_buf)
		return;
	Dwarf_CFI_Entry entry;
	struct address_range range;
	for (Dwarf_Off at = 0; read_entry(index, at, &at, &entry);) {
		if (range_of(index, &entry, &range))
			range_index_add(&index->ranges, range.start, range.end,
					0);
	}
	range_index_sort(&index->ranges);
}

static struct table_row row_at(const struct fde_index *index, size_t number)
{
	struct table_row row;
	memcpy(&row, index->table.data + number * sizeof(row), sizeof(row));
	return row;
}

static size_t row_count(const struct fde_index *index)
{
	return index->table.size / sizeof(struct table_row);
}

// Returns the number of rows that start at or before the address.
static size_t rows_up_to(const struct fde_index *index, uint64_t elf_addr)
{
	return PARTITION_POINT(i, 0, row_count(index),
			       index->table_base + row_at(index, i).start <=
				       elf_addr);
}

static bool range_of_row(const struct fde_index *index, size_t number,
			 struct address_range *ret)
{
	Dwarf_Off offset = index->table_base + row_at(index, number).entry -
			   index->entries_addr;
	Dwarf_CFI_Entry entry;
	return offset < index->entries->d_size &&
	       read_entry(index, offset, &offset, &entry) &&
	       range_of(index, &entry, ret);
}

static bool find_in_table(const struct fde_index *index, uint64_t elf_addr,
			  struct address_range *ret)
{
	size_t count = rows_up_to(index, elf_addr);
	return count && range_of_row(index, count - 1, ret) &&
	       elf_addr >= ret->start && elf_addr < ret->end;
}

static void ensure_read(struct fde_index *index)
{
	if (!index->is_read && index->file)
		read_index(index);
	index->is_read = true;
}

void fde_index_narrow_gap(struct fde_index *index, uint64_t elf_addr,
			  struct address_range *gap)
{
	ensure_read(index);
	range_index_narrow_gap(&index->ranges, elf_addr, gap);
	if (!index->table.data)
		return;
	size_t count = rows_up_to(index, elf_addr);
	struct address_range before;
	if (count && range_of_row(index, count - 1, &before) &&
	    before.end <= elf_addr)
		gap->start = MAX(gap->start, before.end);
	uint64_t next = count < row_count(index)
				? index->table_base + row_at(index, count).start
				: 0;
	if (next > elf_addr)
		gap->end = MIN(gap->end, next);
}

bool fde_index_find(struct fde_index *index, uint64_t elf_addr,
		    struct address_range *ret)
{
	ensure_read(index);
	if (index->table.data)
		return find_in_table(index, elf_addr, ret);
	const struct address_range *range =
		range_index_find(&index->ranges, elf_addr);
	if (range)
		*ret = *range;
	return range;
}

void fde_index_deinit(struct fde_index *index)
{
	vector_deinit(&index->ranges);
}

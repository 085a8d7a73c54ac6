#include "analyzer/object/fde_index.h"

#include <dwarf.h>

#include "common/base/index_map.h"

// Reads the number in a pointer encoding, without applying its base.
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

// How the FDEs of a CIE encode their addresses.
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

static void add_fde(struct range_index *index, const Dwarf_FDE *fde,
		    uint8_t encoding, uint64_t field_addr)
{
	struct reader r = { fde->start, fde->end - fde->start, 0 };
	uint64_t start, size;
	if (!read_encoded(&r, encoding, &start) ||
	    !read_encoded(&r, encoding, &size))
		return;
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += field_addr;
	range_index_add(index, start, start + size, 0);
}

void fde_index_build(const struct elf_file *file, struct range_index *index)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
	if (!data || !data->d_buf)
		return;

	AUTO(index_map_deinit) struct index_map encodings = { 0 }; // By CIE.
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	for (Dwarf_Off at = 0; dwarf_next_cfi(file->header.e_ident, data, true,
					      at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			index_map_intern(&encodings, at,
					 address_encoding(&entry.cie));
			continue;
		}
		size_t offset = entry.fde.start - (const uint8_t *)data->d_buf;
		// An unknown CIE gives all ones, which is DW_EH_PE_omit.
		add_fde(index, &entry.fde,
			index_map_find(&encodings, entry.fde.CIE_pointer),
			header.sh_addr + offset);
	}
	range_index_sort(index);
}

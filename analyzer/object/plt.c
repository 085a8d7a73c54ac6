#include "analyzer/object/plt.h"

#include "common/arch/registers.h"

struct table {
	struct bytes code;
	uint64_t elf_addr, entry_size;
};

static bool find_table(const struct elf_file *file, uint64_t elf_addr,
		       struct table *ret)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) ||
		    !(header.sh_flags & SHF_EXECINSTR) ||
		    elf_addr - header.sh_addr >= header.sh_size)
			continue;
		const char *name = elf_file_section_name(file, &header);
		if (strncmp(name, ".plt", 4) != 0 && strcmp(name, ".iplt") != 0)
			return false;
		*ret = (struct table){ elf_section_bytes(at), header.sh_addr,
				       header.sh_entsize };
		return elf_addr - header.sh_addr < ret->code.size;
	}
	return false;
}

// An entry holds "jmp *SLOT(%rip)", perhaps behind endbr64 or a prefix.
static uint64_t x86_64_slot(const struct table *table, size_t offset,
			    struct plt_entry *entry)
{
	// A static program does not state the size; its entries pad with 66 90.
	bool is_short = table->entry_size == 8 ||
			(table->code.size >= 8 && table->code.data[6] == 0x66 &&
			 table->code.data[7] == 0x90);
	size_t size = is_short ? 8 : 16;
	offset = ALIGN_DOWN(offset, size);
	entry->start = table->elf_addr + offset;
	entry->end = entry->start + size;

	struct reader r = { table->code.data + offset,
			    MIN(size, table->code.size - offset), 0 };
	const uint8_t *jump = memmem(r.data, r.size, "\xff\x25", 2);
	uint32_t displacement;
	if (!jump || !reader_take(&r, jump + 2 - r.data) ||
	    !reader_u32(&r, &displacement))
		return 0;
	return entry->start + r.offset + (int32_t)displacement;
}

static uint32_t instruction_at(const struct table *table, size_t offset)
{
	struct reader r = reader_of(table->code);
	uint32_t word;
	return reader_take(&r, offset) && reader_u32(&r, &word) ? word : 0;
}

// An entry is "[bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...".
static uint64_t aarch64_slot(const struct table *table, size_t offset,
			     struct plt_entry *entry)
{
	const uint32_t bti_c = 0xd503245f;
	offset = ALIGN_DOWN(offset, 4);
	if (instruction_at(table, offset) == bti_c)
		offset += 4;
	for (int back = 0; back < 6; back++, offset -= 4) {
		uint32_t adrp = instruction_at(table, offset);
		uint32_t load = instruction_at(table, offset + 4);
		if ((adrp & 0x9f00001f) != 0x90000010 ||
		    (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t address = table->elf_addr + offset;
		bool has_bti = instruction_at(table, offset - 4) == bti_c;
		entry->start = address - (has_bti ? 4 : 0);
		entry->end = address + 16;
		uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		int64_t distance = (int64_t)((uint64_t)pages << 43) >> 31;
		return ALIGN_DOWN(address, 4096) + distance +
		       (uint64_t)(load >> 10 & 0xfff) * 8;
	}
	return 0;
}

static const char *relocation_target(Elf *elf, const struct symtab *symtab,
				     const GElf_Shdr *relocations,
				     const GElf_Rela *relocation)
{
	int index = GELF_R_SYM(relocation->r_info);
	if (!index) { // An IFUNC, whose resolver has the function's name.
		struct symbol_match match;
		uint64_t resolver = relocation->r_addend;
		return symtab_find(symtab, resolver, &match) &&
				       match.start == resolver
			       ? match.symbol->name
			       : NULL;
	}
	Elf_Scn *symbols = elf_getscn(elf, relocations->sh_link);
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

const char *plt_slot_target(const struct elf_file *file,
			    const struct symtab *symtab, uint64_t slot_addr)
{
	static const char *const sections[] = { ".rela.plt", ".rela.dyn" };
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		Elf_Data *data = elf_getdata(
			elf_file_section(file, sections[i], &header), NULL);
		GElf_Rela entry;
		for (int at = 0; data && gelf_getrela(data, at, &entry); at++) {
			if (entry.r_offset == slot_addr)
				return relocation_target(file->elf, symtab,
							 &header, &entry);
		}
	}
	return NULL;
}

bool plt_find(const struct elf_file *file, const struct symtab *symtab,
	      uint64_t elf_addr, struct plt_entry *ret)
{
	struct table table;
	if (!find_table(file, elf_addr, &table))
		return false;
	*ret = (struct plt_entry){ table.elf_addr,
				   table.elf_addr + table.code.size, NULL };
	size_t offset = elf_addr - table.elf_addr;
	uint64_t slot = file->header.e_machine == ARCH_X86_64
				? x86_64_slot(&table, offset, ret)
				: aarch64_slot(&table, offset, ret);
	if (slot)
		ret->target = plt_slot_target(file, symtab, slot);
	return true;
}

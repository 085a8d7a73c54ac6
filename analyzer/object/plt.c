#include "analyzer/object/plt.h"

#include "analyzer/object/arch_ops.h"

static bool find_section(const struct elf_file *file, uint64_t elf_addr,
			 struct plt_section *ret)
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
		*ret = (struct plt_section){ elf_section_bytes(at),
					     header.sh_addr,
					     header.sh_entsize };
		return elf_addr - header.sh_addr < ret->code.size;
	}
	return false;
}

static const char *relocation_target(Elf *elf, const struct symtab *symtab,
				     const GElf_Shdr *relocations,
				     const GElf_Rela *relocation)
{
	int index = GELF_R_SYM(relocation->r_info);
	// A relocation without a symbol is for an IFUNC. Its addend is the
	// address of the resolver, whose symbol has the function's name.
	if (!index) {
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
	struct plt_section section;
	if (!find_section(file, elf_addr, &section))
		return false;
	*ret = (struct plt_entry){ section.elf_addr,
				   section.elf_addr + section.code.size, NULL };
	size_t offset = elf_addr - section.elf_addr;
	uint64_t slot = object_ops_of(file->header.e_machine)
				->plt_slot(&section, offset, ret);
	if (slot)
		ret->target = plt_slot_target(file, symtab, slot);
	return true;
}

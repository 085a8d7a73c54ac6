#include "analyzer/object/plt.h"

#include "analyzer/object/arch_ops.h"
#include "common/base/alloc.h"
#include "common/safe/affix.h"

void plt_sections_read(const struct elf_file *file, struct plt_sections *ret)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) ||
		    !(header.sh_flags & SHF_EXECINSTR))
			continue;
		const char *name = elf_file_section_name(file, &header);
		if (starts_with(name, ".plt") || strcmp(name, ".iplt") == 0)
			vector_push(ret, { elf_section_bytes(at),
					   header.sh_addr, header.sh_entsize });
	}
}

const struct plt_section *plt_section_at(const struct plt_sections *sections,
					 uint64_t elf_addr)
{
	vector_for_each(section, sections) {
		if (elf_addr - section->elf_addr < section->code.size)
			return section;
	}
	return NULL;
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

struct plt_entry plt_entry_at(const struct elf_file *file,
			      const struct plt_section *section,
			      uint64_t elf_addr)
{
	struct plt_entry entry = { .start = section->elf_addr,
				   .end = section->elf_addr +
					  section->code.size };
	entry.slot_addr =
		object_ops_of(file->header.e_machine)
			->plt_slot(section, elf_addr - section->elf_addr,
				   &entry);
	return entry;
}

char *plt_entry_target(const struct elf_file *file, const struct symtab *symtab,
		       const struct plt_entry *entry)
{
	if (!entry->slot_addr)
		return NULL;
	// mold names its entries "f$plt" or "f$pltgot". lld moves the symbol of
	// an IFUNC to its entry, which may leave the resolver without one.
	struct symbol_match match;
	const char *name = symtab_find(symtab, entry->start, &match) &&
					   match.start == entry->start
				   ? match.symbol->name
				   : NULL;
	if (!name || strcmp(name, "_PROCEDURE_LINKAGE_TABLE_") == 0)
		name = plt_slot_target(file, symtab, entry->slot_addr);
	if (!name)
		return NULL;
	const char *ending = strstr(name, "$plt");
	return ending ? xstrndup(name, ending - name) : xstrdup(name);
}

char *plt_veneer_target(const struct elf_file *file, const char *symbol)
{
	size_t length = strlen(symbol);
	for (const struct stub_affixes *form =
		     object_ops_of(file->header.e_machine)->veneer_names;
	     form && form->prefix; form++) {
		size_t before = strlen(form->prefix),
		       after = strlen(form->suffix);
		if (length > before + after &&
		    starts_with(symbol, form->prefix) &&
		    ends_with(symbol, form->suffix))
			return xstrndup(symbol + before,
					length - before - after);
	}
	return NULL;
}

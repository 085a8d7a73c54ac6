#include "analyzer/object/symtab.h"

#include <inttypes.h>

#include "analyzer/object/names.h"
#include "common/base/line_reader.h"
#include "common/safe/affix.h"

// kallsyms gives no sizes, so a symbol extends to the next one. This limits the
// last symbol of the kernel or of a module.
enum {
	MAX_KERNEL_FUNCTION_SIZE = 256 << 10
};

void symtab_deinit(struct symtab *symtab)
{
	vector_deinit(&symtab->symbols);
	vector_deinit(&symtab->ranges);
}

static void add_symbol(struct symtab *symtab, struct symbol symbol,
		       uint64_t start, uint64_t end)
{
	range_index_add(&symtab->ranges, start, end, symtab->symbols.count);
	vector_push(&symtab->symbols, symbol);
}

// Returns the end of the symbol's section, or 0 if that is not a section of
// code.
static uint64_t code_section_end(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;
	if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_EXECINSTR) ||
	    symbol->st_value < header.sh_addr)
		return 0;
	return header.sh_addr + header.sh_size;
}

// Accepts symbols without a type too, since assembly often leaves it out. Of
// those, "$x" and "$d" only mark code and data on AArch64, and names such as
// ".L1" are local labels.
static bool may_be_function(const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	if (symbol->st_shndx == SHN_UNDEF || !*name)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && *name != '$' && *name != '.');
}

static void add_section(struct symtab *symtab, Elf *elf, Elf_Scn *section,
			const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	struct bytes names =
		elf_section_bytes(elf_getscn(elf, header->sh_link));
	if (!data || !names.size || names.data[names.size - 1])
		return;

	size_t most = symtab->symbols.count + data->d_size / sizeof(Elf64_Sym);
	vector_reserve(&symtab->symbols, most);
	vector_reserve(&symtab->ranges, most);

	const char *file = NULL;
	uint32_t file_number = 0;
	bool is_linkers_own = false;
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		if (entry.st_name >= names.size)
			continue;
		const char *name = (const char *)names.data + entry.st_name;
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
			file = *name ? name : NULL;
			file_number = i;
			is_linkers_own = !*name;
		}
		// A symbol without a size extends to the next symbol. The
		// dynamic table lacks most functions, so there it would swallow
		// its neighbours, and is skipped.
		if (!may_be_function(&entry, name) ||
		    (!entry.st_size && header->sh_type == SHT_DYNSYM))
			continue;

		struct symbol symbol = {
			.name = name,
			.is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
			.is_sized = entry.st_size,
			.is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
			// The linker makes hidden functions local, and bfd then
			// lists them after a file without a name.
			.may_be_label =
				entry.st_info ==
					GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) &&
				!entry.st_size &&
				entry.st_other == STV_DEFAULT &&
				!is_linkers_own,
		};
		symtab->has_labels |= symbol.may_be_label;
		// A local symbol belongs to the file that the last STT_FILE
		// entry named. The linker also makes hidden global functions
		// local, and those belong to no file.
		if (!symbol.is_global && file &&
		    GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT) {
			symbol.file = file;
			symbol.file_number = file_number;
		}
		add_symbol(symtab, symbol, entry.st_value,
			   entry.st_size ? entry.st_value + entry.st_size
					 : code_section_end(elf, &entry));
	}
}

bool symtab_add_elf(struct symtab *symtab, const struct elf_file *file,
		    uint32_t section_type)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; file && (at = elf_nextscn(file->elf, at));) {
		if (gelf_getshdr(at, &header) &&
		    header.sh_type == section_type) {
			add_section(symtab, file->elf, at, &header);
			return true;
		}
	}
	return false;
}

// The header of .gopclntab in Go 1.18 and later. Its last five fields are
// offsets of tables, from the start of the section.
struct go_header {
	uint32_t magic, sizes;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, pc_tables, functions;
};

static const char *go_function_name(struct bytes table,
				    const struct go_header *header,
				    uint32_t record_offset)
{
	struct reader record = reader_of(table), name = reader_of(table);
	uint32_t name_offset;
	if (!reader_take(&record, header->functions + record_offset + 4) ||
	    !reader_u32(&record, &name_offset) ||
	    !reader_take(&name, header->names + name_offset) ||
	    !memchr(name.data + name.offset, '\0', reader_left(&name)))
		return NULL;
	return (const char *)name.data + name.offset;
}

void symtab_add_go_table(struct symtab *symtab, const struct elf_file *file)
{
	struct bytes table = elf_section_bytes(
		elf_file_section(file, ".gopclntab", NULL)
			?: elf_file_section(file, ".data.rel.ro.gopclntab",
					    NULL));
	struct reader r = reader_of(table);
	struct go_header header;
	if (!reader_copy(&r, &header, sizeof(header)) ||
	    (header.magic != 0xfffffff0 && header.magic != 0xfffffff1) ||
	    !header.text_start)
		return;

	// For each function the table has its start and the offset of its
	// record. A function ends where the next starts, and one more start
	// follows the last pair.
	r = reader_of(table);
	uint32_t start, end, record_offset;
	if (!reader_take(&r, header.functions) || !reader_u32(&r, &start))
		return;
	for (uint64_t i = 0;
	     i < header.function_count && reader_u32(&r, &record_offset) &&
	     reader_u32(&r, &end);
	     i++, start = end) {
		struct symbol symbol = {
			.name = go_function_name(table, &header, record_offset),
			.is_global = true,
			.is_sized = true,
		};
		if (symbol.name)
			add_symbol(symtab, symbol, header.text_start + start,
				   header.text_start + end);
	}
}

// Reads a hexadecimal number and the blanks after it.
static bool take_hex(char **text, uint64_t *ret)
{
	char *end;
	*ret = strtoumax(*text, &end, 16);
	if (end == *text || !strspn(end, BLANKS))
		return false;
	*text = end + strspn(end, BLANKS);
	return true;
}

void symtab_add_perf_map(struct symtab *symtab, char *text)
{
	symtab->latest_wins = true;
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_text(text, strlen(text));
	for (char *line; (line = line_reader_next(&lines));) {
		uint64_t start, size;
		if (!take_hex(&line, &start) || !take_hex(&line, &size) ||
		    !*line)
			continue;
		struct symbol symbol = { .name = line, .is_sized = true };
		add_symbol(symtab, symbol, start, start + size);
	}
}

void symtab_add_kallsyms(struct symtab *symtab, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t start;
		// The kernel shows every address as 0 to a user who may not see
		// them. Types t, T, w and W are code.
		if (!take_hex(&line, &start) || !start || !line[0] ||
		    !strchr("tTwW", line[0]) || line[1] != ' ')
			continue;
		struct symbol symbol = { .is_global = line[0] == 'T' };
		line += 2;
		symbol.name = strsep(&line, "\t");
		add_symbol(symtab, symbol, start,
			   start + MAX_KERNEL_FUNCTION_SIZE);
	}
}

// Sorts the symbols, and ends each one that has no size at the start of the
// next.
void symtab_finish(struct symtab *symtab)
{
	struct range_index *ranges = &symtab->ranges;
	range_index_sort(ranges);
	uint64_t next_start = UINT64_MAX;
	for (size_t i = ranges->count; i--;) {
		struct address_range *range = &ranges->items[i];
		if (i + 1 < ranges->count && range[1].start > range->start)
			next_start = range[1].start;
		if (!symtab->symbols.items[range->value].is_sized)
			range->end = MIN(range->end, next_start);
	}
	range_index_sort(ranges);
}

// Prefers "malloc" to "__libc_malloc", and "free" to "cfree".
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		       ?: COMPARE(b->is_global, a->is_global)
		       ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"))
		       ?: strcmp(a->name, b->name);
}

static bool is_better(const struct symtab *symtab,
		      const struct address_range *range,
		      const struct address_range *best)
{
	const struct symbol *a = &symtab->symbols.items[range->value];
	const struct symbol *b = &symtab->symbols.items[best->value];
	if (symtab->latest_wins)
		return range->value > best->value;
	if (a->is_sized != b->is_sized)
		return a->is_sized;
	return range->start == best->start && compare_aliases(a, b) < 0;
}

bool symtab_find(const struct symtab *symtab, uint64_t address,
		 struct symbol_match *ret)
{
	const struct address_range *best = NULL;
	size_t count = 0;
	range_index_for_each(range, &symtab->ranges, address) {
		if (!best || is_better(symtab, range, best))
			best = range;
		count++;
	}
	if (best)
		*ret = (struct symbol_match){
			.symbol = &symtab->symbols.items[best->value],
			.start = best->start,
			.end = best->end,
			.has_aliases = count > 1,
		};
	return best;
}

bool symtab_has_prefix(const struct symtab *symtab, uint64_t address,
		       const char *prefix)
{
	range_index_for_each(range, &symtab->ranges, address) {
		const struct symbol *at = &symtab->symbols.items[range->value];
		if (at->is_sized && starts_with(at->name, prefix))
			return true;
	}
	return false;
}

bool symtab_is_global(const struct symtab *symtab, const char *name,
		      uint32_t file_number)
{
	// A symbol table lists its local symbols first, so a static function of
	// this file is met before a global one of the same name.
	vector_for_each(symbol, &symtab->symbols) {
		if ((!symbol->file || symbol->file_number == file_number) &&
		    strcmp(symbol->name, name) == 0)
			return !symbol->file;
	}
	return false;
}

uint64_t symtab_global_address(const struct symtab *symtab, const char *name)
{
	vector_for_each(range, &symtab->ranges) {
		const struct symbol *at = &symtab->symbols.items[range->value];
		if (at->is_global && name_is_version_of(at->name, name))
			return range->start;
	}
	return 0;
}

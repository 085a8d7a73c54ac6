// Gives an address the best name there is: from DWARF, a PLT entry, a symbol,
// or the start of its stripped function, in that order.
#include <fcntl.h>
#include <inttypes.h>
#include <lzma.h>

#include "analyzer/object/code.h"
#include "analyzer/object/dwarf/debug_info.h"
#include "analyzer/object/fde_index.h"
#include "analyzer/object/folded_code.h"
#include "analyzer/object/internal.h"
#include "analyzer/object/labels.h"
#include "analyzer/object/manglings.h"
#include "analyzer/object/names.h"
#include "analyzer/object/plt.h"
#include "analyzer/object/stripped_code.h"
#include "common/base/file.h"
#include "common/base/index_map.h"
#include "common/base/line_reader.h"
#include "common/base/text.h"

enum {
	MAX_SYMBOL_LIST_SIZE = 1 << 30,
	MAX_MINI_DEBUG_SIZE = 1 << 30
};

#define STEM_IS_SHARED (INDEX_NONE - 1)

struct symbolizer {
	struct object *object;
	struct elf_file *binary, *debug_file, *mini_debug_file;
	char *symbol_list;
	struct symtab symtab;
	struct function_table functions;

	// The functions of code that DWARF does not describe; see
	// known_function().
	struct index_map function_by_key;
	VECTOR(struct function *) plain_functions;

	struct folded_code folded;

	// What the symbols say as a whole; see survey_symbols().
	bool is_surveyed, has_ada;
	// For each stem, the hash of its one symbol, or STEM_IS_SHARED.
	struct index_map stems;

	bool debug_info_searched;
	struct debug_info *debug_info;
	struct fde_index fdes;
	struct stripped_code stripped;
};

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	debug_info_destroy(symbolizer->debug_info);
	fde_index_deinit(&symbolizer->fdes);
	stripped_code_deinit(&symbolizer->stripped);
	folded_code_deinit(&symbolizer->folded);
	index_map_deinit(&symbolizer->stems);
	vector_deinit(&symbolizer->plain_functions);
	index_map_deinit(&symbolizer->function_by_key);
	function_table_deinit(&symbolizer->functions);
	symtab_deinit(&symbolizer->symtab);
	free(symbolizer->symbol_list);
	elf_file_close(symbolizer->mini_debug_file);
	elf_file_close(symbolizer->debug_file);
	elf_file_close(symbolizer->binary);
	free(symbolizer);
}

// MiniDebugInfo: an xz-compressed ELF file with the symbols that were stripped.
static struct elf_file *open_mini_debug_file(const struct elf_file *binary)
{
	struct bytes packed = elf_section_bytes(
		elf_file_section(binary, ".gnu_debugdata", NULL));
	for (size_t room = packed.size * 16;
	     room && room <= MAX_MINI_DEBUG_SIZE; room *= 4) {
		AUTO_FREE uint8_t *out = xmalloc(room);
		uint64_t memory_limit = MAX_MINI_DEBUG_SIZE;
		size_t used = 0, size = 0;
		lzma_ret status = lzma_stream_buffer_decode(
			&memory_limit, 0, NULL, packed.data, &used, packed.size,
			out, &size, room);
		if (status == LZMA_OK)
			return elf_file_of_bytes((struct bytes){ out, size });
		if (status != LZMA_BUF_ERROR)
			break;
	}
	return NULL;
}

// Uses the full symbol table of the debug file or of the binary. If both lack
// one, it gathers what stripping leaves: MiniDebugInfo, the dynamic symbols and
// Go's table of functions.
static void read_elf_symbols(struct symbolizer *s)
{
	s->binary = object_clone_binary(s->object);
	s->fdes.file = s->binary;
	s->debug_file = object_clone_debug_file(s->object);
	if (!s->binary ||
	    symtab_add_elf(&s->symtab, s->debug_file, SHT_SYMTAB) ||
	    symtab_add_elf(&s->symtab, s->binary, SHT_SYMTAB))
		return;
	s->mini_debug_file = open_mini_debug_file(s->binary);
	symtab_add_elf(&s->symtab, s->mini_debug_file, SHT_SYMTAB);
	symtab_add_elf(&s->symtab, s->binary, SHT_DYNSYM);
	symtab_add_go_table(&s->symtab, s->binary);
}

// Reads a JIT map or a list of kernel symbols. Returns NULL if the file is
// missing, which is common, or is UTF-16, which gets a note.
static char *read_list_file(struct object *object, const char *path)
{
	char *list = NULL;
	AUTO(file_unmap) struct bytes text = { 0 };
	// /proc/kallsyms cannot be mapped, so it is read. Any other path comes
	// from the experiment and might be a pipe or a device, which
	// file_map_at_most() refuses.
	if (strcmp(path, "/proc/kallsyms") == 0)
		error_destroy(file_read(AT_FDCWD, path, SIZE_MAX, &list, NULL));
	else
		error_destroy(file_map_at_most(AT_FDCWD, path,
					       MAX_SYMBOL_LIST_SIZE, &text));
	struct error *err = refuse_utf16(text);
	if (err) {
		LOCK_SCOPE(&object->files_lock);
		object->names_note = xasprintf("%s gives no names, because %s",
					       path, error_message(err));
		error_destroy(err);
		return NULL;
	}
	return text.size ? xmemdup(text.data, text.size, text.size + 1) : list;
}

static void read_symbol_list(struct symbolizer *s)
{
	const char *path = s->object->symbol_list_path;
	if (path && archive_set_accepts(s->object->paths->archives, path))
		s->symbol_list = read_list_file(s->object, path);
	if (!s->symbol_list)
		return;
	if (s->object->kind == OBJECT_JIT)
		symtab_add_perf_map(&s->symtab, s->symbol_list);
	else
		symtab_add_kallsyms(&s->symtab, s->symbol_list);
}

static symbol_function_fn function_of_symbol;

static struct symbolizer *symbolizer_of(struct object *object)
{
	if (object->symbolizer)
		return object->symbolizer;
	struct symbolizer *s = XCNEW(struct symbolizer);
	s->object = object;
	function_table_init(&s->functions, object);
	if (object->kind == OBJECT_ELF)
		read_elf_symbols(s);
	else
		read_symbol_list(s);
	symtab_finish(&s->symtab);
	labels_join_functions(&s->symtab, object);
	s->folded = (struct folded_code){
		.table = &s->functions,
		.symtab = &s->symtab,
		.binary = s->binary,
		.function_of_symbol = function_of_symbol,
		.context = s,
	};
	return object->symbolizer = s;
}

// Removes endings such as ".cold" and "@VERSION", except from Go and JIT names,
// in which dots and at signs are part of the name.
static char *whole_function_symbol(const struct symbolizer *s, const char *name)
{
	return s->object->is_go || s->object->kind == OBJECT_JIT
		       ? xstrdup(name)
		       : name_of_whole_function(name);
}

static uint64_t stem_key(const char *symbol, size_t length)
{
	return (uint64_t)length << 32 | iterative_hash(symbol, length, 0);
}

// Finds the stems (see name_stem_length()) that several symbols have, and looks
// for the symbols that GNAT puts in every Ada program and library. Few names
// need this, so it is done on demand.
static void survey_symbols(struct symbolizer *s)
{
	if (s->is_surveyed)
		return;
	s->is_surveyed = true;
	vector_for_each(symbol, &s->symtab.symbols) {
		const char *name = symbol->name;
		s->has_ada |= strcmp(name, "adainit") == 0 ||
			      starts_with(name, "__gnat_") ||
			      strstr(name, "___elab");
		if (!strpbrk(name, ".$"))
			continue;
		// The parts and clones of a function do not count again.
		AUTO_FREE char *whole = name_of_whole_function(name);
		size_t length = name_stem_length(whole);
		if (!length)
			continue;
		uint32_t own = htab_hash_string(whole) >> 1;
		uint64_t key = stem_key(whole, length);
		if (index_map_intern(&s->stems, key, own) != own)
			index_map_set(&s->stems, key, STEM_IS_SHARED);
	}
}

// The long name for a symbol, or NULL if demangling gives it. A number that
// keeps it apart from its namesakes is shown only if it has any, because the
// number may differ in the next build.
static char *name_of_symbol(struct symbolizer *s, const char *symbol)
{
	size_t length = name_stem_length(symbol);
	bool may_be_ada = starts_with(symbol, "_ada_") ||
			  (*symbol != '_' && strstr(symbol, "__"));
	if (s->object->kind != OBJECT_ELF || s->object->is_go ||
	    (!length && !may_be_ada))
		return NULL;
	survey_symbols(s);
	bool is_shared =
		length && index_map_find(&s->stems, stem_key(symbol, length)) ==
				  STEM_IS_SHARED;
	if (length && symbol[length] != '.') {
		AUTO_FREE char *name = name_demangled(symbol);
		if (!is_shared || !ends_with(name, "{{closure}}"))
			return NULL;
		return xasprintf("%.*s{closure#%.8s}",
				 (int)(strlen(name) - strlen("{{closure}}")),
				 name, symbol + length);
	}
	AUTO_FREE char *stem = xstrndup(symbol, length ?: strlen(symbol));
	AUTO_FREE char *name =
		may_be_ada && s->has_ada ? demangle_ada(stem) : NULL;
	if (!name && length)
		name = name_demangled(stem);
	return is_shared ? concat(name, symbol + length, NULL) : TAKE(name);
}

// Link-time optimisation merges files, and then tells static functions of the
// same name apart by an ending such as ".lto_priv.N". Returns that ending.
static char *unique_ending(const char *symbol)
{
	const char *ending = strstr(symbol, ".lto_priv.");
	// The instances of a generic Rust function are meant to be one row.
	if (!ending && !starts_with(symbol, "_R") && !strstr(symbol, "17h"))
		ending = strstr(symbol, ".llvm.");
	if (!ending)
		return NULL;
	const char *number = strchr(ending + 1, '.') + 1;
	return xstrndup(ending, number - ending + strcspn(number, "."));
}

// Records where the function's main code is. A symbol with a dot, such as
// "f.cold", names only a part or a clone, so it is used only while nothing else
// is known.
static void note_code(struct function *function, const char *symbol,
		      uint64_t start, uint64_t end)
{
	if (!function->size || !strchr(symbol, '.')) {
		function->elf_addr = start;
		function->size = end - start;
	}
}

static struct function *function_of_symbol(void *symbolizer,
					   const struct symbol_match *match)
{
	struct symbolizer *s = symbolizer;
	const struct symbol *symbol = match->symbol;
	AUTO_FREE char *name = whole_function_symbol(s, symbol->name);
	// A part of a global function, such as "f.cold", has a local symbol. It
	// must not be taken for a static function of that file.
	bool is_local =
		symbol->file && !s->object->is_go &&
		(strcmp(name, symbol->name) == 0 ||
		 !symtab_is_global(&s->symtab, name, symbol->file_number));
	AUTO_FREE char *scope =
		unique_ending(symbol->name)
			?: is_local ? xasprintf("%u", symbol->file_number)
				    : xstrdup("");
	AUTO_FREE char *long_name = name_of_symbol(s, name);
	struct function *function =
		function_table_intern_as(&s->functions, name, long_name, scope);
	if (is_local && !function->file)
		function->file = symbol->file;
	note_code(function, symbol->name, match->start, match->end);
	return function;
}

// Consumes `name`.
static struct function *made_up_function(struct symbolizer *s, char *name,
					 uint64_t start, uint64_t end)
{
	struct function *function =
		function_table_intern(&s->functions, name, "");
	free(name);
	note_code(function, "", start, end);
	return function;
}

static bool find_symbol(struct symbolizer *s, uint64_t elf_addr,
			struct symbol_match *ret)
{
	if (!symtab_find(&s->symtab, elf_addr, ret))
		return false;
	if (ret->symbol->is_sized)
		return true;
	// A symbol without a size is taken to extend to the next symbol. But if
	// an FDE starts between it and the address, the address is in another
	// function, whose symbol was stripped.
	struct address_range fde;
	return !fde_index_find(&s->fdes, elf_addr, &fde) ||
	       fde.start <= ret->start;
}

// Returns the cache slot for the function of a symbol or of an FDE. A new slot
// holds NULL.
static struct function **known_function(struct symbolizer *s, uint64_t key)
{
	uint32_t index = index_map_intern(&s->function_by_key, key,
					  s->plain_functions.count);
	if (index == s->plain_functions.count)
		vector_push(&s->plain_functions, NULL);
	return &s->plain_functions.items[index];
}

static bool find_plt_entry(struct symbolizer *s, uint64_t elf_addr,
			   struct plt_entry *ret)
{
	const struct plt_section *section =
		s->binary ? plt_section_at(&s->object->plt_sections, elf_addr)
			  : NULL;
	if (section)
		*ret = plt_entry_at(s->binary, section, elf_addr);
	return section;
}

// Consumes `target`, which is NULL for the code that all PLT entries share.
static struct function *function_of_stub(struct symbolizer *s, char *target,
					 uint64_t start, uint64_t end)
{
	AUTO_FREE char *whole = target ? name_of_whole_function(target) : NULL;
	free(target);
	return made_up_function(
		s, whole ? concat(whole, "@plt", NULL) : xstrdup(".plt"), start,
		end);
}

// Finds the bounds of a function that has no symbol: from its unwind entry, or
// else from the code that lies between the entries and symbols around it.
static bool find_stripped(struct symbolizer *s, uint64_t elf_addr,
			  struct address_range *ret)
{
	if (fde_index_find(&s->fdes, elf_addr, ret))
		return true;
	if (!s->binary)
		return false;
	struct address_range gap = { .end = UINT64_MAX };
	fde_index_narrow_gap(&s->fdes, elf_addr, &gap);
	range_index_narrow_gap(&s->symtab.ranges, elf_addr, &gap);
	return stripped_code_find(&s->stripped, s->object, s->binary, gap,
				  elf_addr, ret);
}

static struct function *function_without_symbol(struct symbolizer *s,
						uint64_t elf_addr)
{
	const char *name = object_name(s->object);
	struct address_range range;
	if (find_stripped(s, elf_addr, &range)) {
		struct function **known = known_function(s, range.start);
		if (!*known)
			*known = made_up_function(
				s,
				xasprintf("%s+0x%" PRIx64, name, range.start),
				range.start, range.end);
		return *known;
	}
	if (s->object->kind == OBJECT_ELF)
		return made_up_function(s, xasprintf("<unknown in %s>", name),
					0, 0);
	return made_up_function(s,
				xstrdup(s->object->kind == OBJECT_JIT
						? "<unknown>"
						: "<kernel>"),
				0, 0);
}

static bool can_be_folded(const struct symbolizer *s)
{
	return s->binary && !s->object->is_go;
}

// Finds the function at an address without the help of DWARF.
static struct function *plain_function(struct symbolizer *s, uint64_t elf_addr)
{
	struct function *kept = object_kept_function(s->object, elf_addr);
	if (kept)
		return kept;
	// Whatever symbols a linker gives to its PLT, the entries read alike.
	struct plt_entry entry;
	if (find_plt_entry(s, elf_addr, &entry))
		return function_of_stub(
			s, plt_entry_target(s->binary, &s->symtab, &entry),
			entry.start, entry.end);
	struct symbol_match match;
	if (!find_symbol(s, elf_addr, &match))
		return function_without_symbol(s, elf_addr);
	// FDEs are keyed by their start address. Inverting the bits of the
	// symbol's pointer keeps the two kinds of key apart.
	struct function **known = known_function(s, ~(uintptr_t)match.symbol);
	if (*known)
		return *known;
	char *target =
		s->binary ? plt_veneer_target(s->binary, match.symbol->name)
			  : NULL;
	*known = target ? function_of_stub(s, target, match.start, match.end)
			: function_of_symbol(s, &match);
	if (!target && match.has_aliases && can_be_folded(s))
		*known = folded_code_resolve(&s->folded, NULL, *known,
					     match.start);
	return *known;
}

// Gives a function that DWARF found the bounds of its symbol, and often the
// symbol's name too. That name is usually better: it has the parameters that
// DWARF's may lack, and is "malloc" where DWARF says "__libc_malloc". But where
// the linker merged identical functions, it may be another function's. So when
// several symbols cover the address, only an internal name that starts with an
// underscore is replaced.
static void adopt_symbol(struct symbolizer *s, const struct inline_chain *chain,
			 uint64_t elf_addr)
{
	struct function *function = chain->function;
	if (elf_addr - function->elf_addr < function->size)
		return;
	struct symbol_match match;
	if (!find_symbol(s, elf_addr, &match)) {
		note_code(function, ".", chain->start, chain->end);
		return;
	}
	const char *own = function->names[NAME_MANGLED];
	bool is_internal = *own == '_' && !name_is_mangled(own);
	if (!s->object->is_go && (!match.has_aliases || is_internal) &&
	    (!function->size || is_internal)) {
		AUTO_FREE char *name =
			whole_function_symbol(s, match.symbol->name);
		AUTO_FREE char *long_name = name_of_symbol(s, name);
		function_table_rename(&s->functions, function, name, long_name);
	}
	note_code(function, match.symbol->name, match.start, match.end);
}

// The function that has the frame, at an address that DWARF describes.
static struct function *described_function(struct symbolizer *s,
					   struct inline_chain *chain,
					   uint64_t elf_addr)
{
	// In GCC's DWARF, the instances of a template for two lambdas have one
	// name, such as "run<main()::<lambda()> >". Only their symbols differ.
	struct symbol_match match;
	const struct function *vague = chain->function;
	if (strstr(vague->names[NAME_MANGLED], "<lambda(") &&
	    find_symbol(s, elf_addr, &match)) {
		struct function *function = plain_function(s, elf_addr);
		function->file = vague->file;
		function->line = vague->line;
		return function;
	}
	adopt_symbol(s, chain, elf_addr);
	return can_be_folded(s)
		       ? folded_code_resolve(&s->folded, s->debug_info,
					     chain->function, chain->entry)
		       : chain->function;
}

static struct symbolizer *symbolizer_with_debug_info(struct object *object)
{
	struct symbolizer *s = symbolizer_of(object);
	if (!s->debug_info_searched) {
		s->debug_info_searched = true;
		s->debug_info = debug_info_create(s->debug_file ?: s->binary,
						  object->paths, &s->functions);
	}
	return s;
}

void object_read_ahead(struct object *object, const uint64_t *elf_addrs,
		       size_t count, size_t thread_count)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct debug_info *info =
		symbolizer_with_debug_info(object)->debug_info;
	if (info)
		debug_info_read_ahead(info, elf_addrs, count, thread_count);
}

const struct location *object_locate(struct object *object, uint64_t elf_addr)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct symbolizer *s = symbolizer_with_debug_info(object);
	struct inline_chain chain = { 0 };
	if (!s->debug_info ||
	    !debug_info_locate(s->debug_info, elf_addr, &chain))
		chain.innermost = chain.outermost = function_table_location(
			&s->functions, (struct location){ 0 });
	chain.outermost->function =
		chain.function ? described_function(s, &chain, elf_addr)
			       : plain_function(s, elf_addr);
	return chain.innermost;
}

const char *object_symbol(struct object *object, uint64_t elf_addr)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct symbolizer *s = symbolizer_of(object);
	const struct kept_code *kept = object_kept_code(object, elf_addr);
	if (kept)
		return kept->symbol;
	struct symbol_match match;
	return find_symbol(s, elf_addr, &match) ? match.symbol->name : NULL;
}

const struct function *object_plain_function(struct object *object,
					     uint64_t elf_addr)
{
	LOCK_SCOPE(&object->symbols_lock);
	return plain_function(symbolizer_of(object), elf_addr);
}

bool object_is_local(struct object *object, uint64_t elf_addr)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct symbolizer *s = symbolizer_of(object);
	const struct kept_code *kept = object_kept_code(object, elf_addr);
	struct symbol_match match;
	return kept ? kept->function->is_local
		    : find_symbol(s, elf_addr, &match) &&
			       !match.symbol->is_global;
}

bool object_has_alias(struct object *object, uint64_t elf_addr,
		      const char *prefix)
{
	LOCK_SCOPE(&object->symbols_lock);
	return symtab_has_prefix(&symbolizer_of(object)->symtab, elf_addr,
				 prefix);
}

uint64_t object_global_address(struct object *object, const char *symbol)
{
	LOCK_SCOPE(&object->symbols_lock);
	return symtab_global_address(&symbolizer_of(object)->symtab, symbol)
		       ?: reduced_copy_address(&object->reduced, symbol);
}

bool object_function_range(struct object *object, uint64_t elf_addr,
			   uint64_t *start_ret, uint64_t *end_ret)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct symbolizer *s = symbolizer_of(object);
	const struct kept_code *kept = object_kept_code(object, elf_addr);
	if (kept) {
		*start_ret = kept->start;
		*end_ret = kept->end;
		return kept->start < kept->end;
	}
	if (object->is_reduced && !s->debug_file)
		return false;
	struct symbol_match match;
	struct plt_entry entry;
	struct address_range range;
	if (find_plt_entry(s, elf_addr, &entry)) {
		*start_ret = entry.start;
		*end_ret = entry.end;
	} else if (find_symbol(s, elf_addr, &match)) {
		*start_ret = match.start;
		*end_ret = match.end;
	} else if (find_stripped(s, elf_addr, &range)) {
		*start_ret = range.start;
		*end_ret = range.end;
	} else {
		return false;
	}
	return true;
}

const char *object_slot_target(struct object *object, uint64_t slot_addr)
{
	LOCK_SCOPE(&object->symbols_lock);
	struct symbolizer *s = symbolizer_of(object);
	return s->binary ? plt_slot_target(s->binary, &s->symtab, slot_addr)
			 : NULL;
}

void object_add_code_lines(struct object *object, uint64_t elf_addr,
			   const char *file, struct line_numbers *lines)
{
	LOCK_SCOPE(&object->symbols_lock);
	if (object->symbolizer && object->symbolizer->debug_info)
		debug_info_add_lines(object->symbolizer->debug_info, elf_addr,
				     file, lines);
}

struct error *object_archive_dwarf_files(struct object *object,
					 struct archive_store *store)
{
	LOCK_SCOPE(&object->symbols_lock);
	if (object->symbolizer && object->symbolizer->debug_info)
		return debug_info_archive(object->symbolizer->debug_info,
					  store);
	return NULL;
}

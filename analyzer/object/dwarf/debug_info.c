#include "analyzer/object/dwarf/debug_info.h"

#include <assert.h>
#include <dwarf.h>

#include "analyzer/object/code.h"
#include "analyzer/object/dwarf/die_names.h"
#include "analyzer/object/dwarf/split_unit.h"
#include "analyzer/object/range_index.h"
#include "common/base/activity.h"
#include "common/base/parallel.h"

// Bounds the recursion that damaged DWARF can cause.
enum {
	MAX_DIE_DEPTH = 512
};

enum {
	MIN_UNITS_PER_THREAD = 4
};

struct inlined_call {
	Dwarf_Die die;
	uint32_t parent; // INDEX_NONE if directly in the subprogram.
};

struct subprogram {
	Dwarf_Die die;
	uint64_t entry; // The start of its first range, which is the main one.
	bool calls_read;
	VECTOR(struct inlined_call) calls; // Outer ones before inner ones.
	struct range_index call_ranges;
};

enum unit_state {
	UNIT_UNREAD,
	// The functions at file and namespace scope are known, but not those
	// that are nested in types or in other functions.
	UNIT_TOP_LEVEL_READ,
	UNIT_READ
};

struct unit {
	Dwarf_Die die; // Leads to the line table.
	// The parent of the unit's entries. It is `die`, except that with split
	// DWARF it is in the .dwo file.
	Dwarf_Die root;
	enum unit_state state;
	VECTOR(struct subprogram) subprograms;
	struct range_index ranges;
	// Those that debug_info_take_codeless() has yet to give.
	VECTOR(const char *) codeless;
};

// A libdw handle is not thread-safe, so each thread that reads ahead gets one
// of its own on the same sections. A unit's entries point into the handle that
// read them, so the handles are kept to the end.
struct thread_handle {
	Dwarf *dwarf, *shared_dwarf;
};

struct debug_info {
	struct split_files split;
	struct elf_file *file, *shared_file;
	VECTOR(struct thread_handle) handles;
	struct die_names names;
	VECTOR(struct unit) units;
	struct range_index ranges;
};

static void add_range(struct debug_info *info, struct range_index *index,
		      uint64_t start, uint64_t end, size_t value)
{
	// DWARF still describes functions that the linker discarded, with
	// addresses at or near 0. Skip any range that does not start in code.
	if (start > 1 && object_has_code(info->names.table->object, start))
		range_index_add(index, start, end, value);
}

static void add_ranges(struct debug_info *info, struct range_index *index,
		       Dwarf_Die *die, size_t value)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0;
	     (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		add_range(info, index, start, end, value);
}

// Starts a unit's part of .debug_aranges; pairs of address and size follow.
struct __attribute__((packed)) aranges_header {
	uint32_t size; // Of what follows this field.
	uint16_t version;
	uint32_t unit_offset;
	uint8_t address_size, segment_size;
	uint32_t padding;
};

// Maps each unit's offset in .debug_info to the offset of its address ranges in
// .debug_aranges.
static void find_aranges(struct bytes section, struct index_map *ret)
{
	struct reader r = reader_of(section);
	struct aranges_header header;
	for (size_t at = 0;
	     reader_copy(&r, &header, sizeof(header)) &&
	     reader_take(&r, (size_t)header.size + 4 - sizeof(header));
	     at = r.offset) {
		if (header.version == 2 && header.address_size == 8 &&
		    !header.segment_size)
			index_map_intern(ret, header.unit_offset, at);
	}
}

static void add_aranges(struct debug_info *info, const uint8_t *entry)
{
	struct aranges_header header;
	memcpy(&header, entry, sizeof(header));
	struct reader r = { entry, (size_t)header.size + 4, sizeof(header) };
	for (uint64_t start, size;
	     reader_u64(&r, &start) && reader_u64(&r, &size);)
		add_range(info, &info->ranges, start, start + size,
			  info->units.count);
}

// Finds the addresses that each compilation unit covers. .debug_aranges is the
// quick way, since the unit's abbreviations need not be parsed. Clang does not
// write that section, so other units are asked for their own ranges.
static void index_units(struct debug_info *info, const struct elf_file *file)
{
	struct bytes aranges = elf_section_bytes(
		elf_file_section(file, ".debug_aranges", NULL));
	AUTO(index_map_deinit) struct index_map by_unit = { 0 };
	find_aranges(aranges, &by_unit);

	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *at = NULL; dwarf_get_units(file->dwarf, at, &at, NULL,
						  &type, &die, NULL) == 0;) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		size_t before = info->ranges.count;
		uint32_t entry = index_map_find(
			&by_unit, dwarf_dieoffset(&die) - dwarf_cuoffset(&die));
		if (entry != INDEX_NONE)
			add_aranges(info, aranges.data + entry);
		else
			add_ranges(info, &info->ranges, &die,
				   info->units.count);
		if (info->ranges.count > before)
			vector_push(&info->units, { .die = die });
	}
	range_index_sort(&info->ranges);
}

struct debug_info *debug_info_create(struct elf_file *file,
				     const struct search_paths *paths,
				     struct function_table *functions)
{
	static const char *const sections[] = {
		"info",	    "abbrev",	   "str",  "line",
		"line_str", "str_offsets", "addr", "ranges",
		"rnglists", "aranges",	   NULL,
	};
	if (!file || !elf_file_has_debug_section(file, "info"))
		return NULL;
	struct debug_info *info = XCNEW(struct debug_info);
	info->file = file;
	info->names.table = functions;
	AUTO_FREE char *path = elf_file_real_path(file);
	split_files_init(&info->split, paths, object_path(functions->object),
			 path);
	if (path && !split_package_is_safe(path, paths->archives))
		return info;
	info->shared_file = search_shared_debug_file(paths, file);
	Dwarf *dwarf = elf_file_begin_dwarf(file, sections);
	if (!dwarf)
		return info;
	if (info->shared_file)
		dwarf_setalt(dwarf,
			     elf_file_begin_dwarf(info->shared_file, sections));
	index_units(info, file);
	return info;
}

static void unit_clear(struct unit *unit)
{
	vector_for_each(subprogram, &unit->subprograms) {
		vector_deinit(&subprogram->calls);
		vector_deinit(&subprogram->call_ranges);
	}
	vector_deinit(&unit->subprograms);
	vector_deinit(&unit->ranges);
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	vector_for_each(unit, &info->units) {
		unit_clear(unit);
		vector_deinit(&unit->codeless);
	}
	vector_deinit(&info->units);
	vector_deinit(&info->ranges);
	vector_for_each(handle, &info->handles) {
		dwarf_end(handle->dwarf);
		dwarf_end(handle->shared_dwarf);
	}
	vector_deinit(&info->handles);
	die_names_deinit(&info->names);
	elf_file_close(info->shared_file);
	split_files_deinit(&info->split);
	free(info);
}

static void add_subprogram(struct debug_info *info, struct unit *unit,
			   Dwarf_Die *die)
{
	if (dwarf_hasattr(die, DW_AT_low_pc) ||
	    dwarf_hasattr(die, DW_AT_ranges)) {
		size_t first = unit->ranges.count;
		add_ranges(info, &unit->ranges, die, unit->subprograms.count);
		if (unit->ranges.count > first)
			vector_push(
				&unit->subprograms,
				{ .die = *die,
				  .entry = unit->ranges.items[first].start });
	} else if (unit->state == UNIT_TOP_LEVEL_READ &&
		   !dwarf_hasattr(die, DW_AT_inline) && die_symbol(die)) {
		vector_push(&unit->codeless, die_symbol(die));
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
static void find_subprograms(struct debug_info *info, struct unit *unit,
			     Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;
	for_each_child(&die, scope) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram &&
		    !dwarf_hasattr(&die, DW_AT_declaration))
			add_subprogram(info, unit, &die);
		if (depth < MAX_DIE_DEPTH &&
		    (unit->state == UNIT_READ || tag == DW_TAG_namespace ||
		     tag == DW_TAG_module))
			find_subprograms(info, unit, &die, depth + 1);
	}
}

// Takes a unit to its next state. Most functions are at the top level, so the
// far more numerous nested entries are read only when an address is not found
// among those.
static void read_further(struct debug_info *info, struct unit *unit)
{
	assert(unit->state != UNIT_READ);
	if (unit->state == UNIT_UNREAD)
		unit->root =
			split_unit_root(&info->split, info->file, &unit->die);
	unit_clear(unit);
	unit->state++;
	find_subprograms(info, unit, &unit->root, 0);
	range_index_sort(&unit->ranges);
}

static const struct address_range *
find_subprogram(struct debug_info *info, struct unit *unit, uint64_t elf_addr)
{
	const struct address_range *range;
	while (!(range = range_index_find(&unit->ranges, elf_addr)) &&
	       unit->state != UNIT_READ)
		read_further(info, unit);
	return range;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void find_calls(struct debug_info *info, struct subprogram *subprogram,
		       Dwarf_Die *scope, uint32_t parent, int depth)
{
	Dwarf_Die die;
	for_each_child(&die, scope) {
		int tag = dwarf_tag(&die);
		uint32_t inner = parent;
		if (tag == DW_TAG_inlined_subroutine) {
			inner = subprogram->calls.count;
			add_ranges(info, &subprogram->call_ranges, &die, inner);
			vector_push(&subprogram->calls, { die, parent });
		} else if (tag != DW_TAG_lexical_block &&
			   tag != DW_TAG_try_block &&
			   tag != DW_TAG_catch_block) {
			continue;
		}
		if (depth < MAX_DIE_DEPTH)
			find_calls(info, subprogram, &die, inner, depth + 1);
	}
}

// Returns the index of the most deeply nested inlined call at the address, or
// INDEX_NONE. Outer calls are listed first, so that is the highest index.
static uint32_t innermost_call(struct debug_info *info,
			       struct subprogram *subprogram, uint64_t elf_addr)
{
	if (!subprogram->calls_read) {
		subprogram->calls_read = true;
		find_calls(info, subprogram, &subprogram->die, INDEX_NONE, 0);
		range_index_sort(&subprogram->call_ranges);
	}
	uint32_t call = INDEX_NONE;
	range_index_for_each(range, &subprogram->call_ranges, elf_addr) {
		if (call == INDEX_NONE || range->value > call)
			call = range->value;
	}
	return call;
}

static struct location *new_location(struct debug_info *info, const char *file,
				     uint32_t line)
{
	// Line 0 is the compiler's way to say that code belongs to no line.
	struct location location = { .file = line ? file : NULL,
				     .line = file ? line : 0 };
	return function_table_location(info->names.table, location);
}

static struct location *line_at(struct debug_info *info, struct unit *unit,
				uint64_t elf_addr)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, elf_addr);
	int line;
	if (!row || dwarf_lineno(row, &line) != 0)
		return new_location(info, NULL, 0);
	const char *name = dwarf_linesrc(row, NULL, NULL);
	return new_location(
		info, die_source_path(&info->names, &unit->die, name), line);
}

// Extends the chain outwards by one inlined call. The location that was
// outermost gets the inlined function's name, and the place of the call becomes
// its caller. If the function has no name, the place of the call replaces that
// location.
static void add_call_site(struct debug_info *info, Dwarf_Die *call,
			  struct inline_chain *chain)
{
	Dwarf_Attribute file;
	struct location *site =
		new_location(info,
			     die_file(&info->names,
				      dwarf_attr(call, DW_AT_call_file, &file)),
			     die_number(call, DW_AT_call_line));
	struct location *inlined = chain->outermost;
	inlined->function = die_function(&info->names, call);
	if (inlined->function) {
		inlined->caller = site;
		chain->outermost = site;
	} else {
		*inlined = *site;
	}
}

// Several units may claim an address, when each had a copy of one inline
// function or template. The linker keeps the first copy, so use the first unit.
static struct unit *find_unit(struct debug_info *info, uint64_t elf_addr)
{
	size_t first = SIZE_MAX;
	range_index_for_each(range, &info->ranges, elf_addr)
		first = MIN(first, range->value);
	return first == SIZE_MAX ? NULL : &info->units.items[first];
}

// A unit to be read ahead, and for which addresses.
struct unit_job {
	struct unit *unit;
	Dwarf_Off die_offset;
	VECTOR(uint64_t) elf_addrs;
};

struct read_ahead {
	struct debug_info *info;
	VECTOR(struct unit_job) list;
	atomic_size_t next, next_handle;
};

// Reads the line table, functions and inlined calls that the job's addresses
// will need, with the calling thread's own handle.
static void read_unit(struct debug_info *info, Dwarf *dwarf,
		      const struct unit_job *job)
{
	struct unit *unit = job->unit;
	Dwarf_Die die;
	if (!dwarf_offdie(dwarf, job->die_offset, &die))
		return;
	unit->die = die;
	dwarf_getsrc_die(&unit->die, job->elf_addrs.items[0]);
	// split_unit_root() briefly edits a section that all threads share, so
	// a split unit is left until it is needed.
	if (split_unit_is_skeleton(&unit->die))
		return;
	vector_for_each(elf_addr, &job->elf_addrs) {
		const struct address_range *range =
			find_subprogram(info, unit, *elf_addr);
		if (range)
			innermost_call(info,
				       &unit->subprograms.items[range->value],
				       *elf_addr);
	}
}

static void read_units(void *context)
{
	struct read_ahead *ahead = context;
	Dwarf *dwarf = ahead->info->handles.items[ahead->next_handle++].dwarf;
	for (size_t at;
	     (at = ahead->next++) < ahead->list.count && !activity_must_stop();)
		read_unit(ahead->info, dwarf, &ahead->list.items[at]);
}

// Groups the addresses by compilation unit, leaving out the units that have
// been read.
static void list_jobs(struct read_ahead *ahead, const uint64_t *elf_addrs,
		      size_t count)
{
	AUTO(index_map_deinit) struct index_map by_unit = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct unit *unit = find_unit(ahead->info, elf_addrs[i]);
		if (!unit || unit->state != UNIT_UNREAD)
			continue;
		uint32_t at = index_map_intern(&by_unit, (uintptr_t)unit,
					       ahead->list.count);
		while (at >= ahead->list.count)
			vector_push(
				&ahead->list,
				{ .unit = unit,
				  .die_offset = dwarf_dieoffset(&unit->die) });
		vector_push(&ahead->list.items[at].elf_addrs, elf_addrs[i]);
	}
}

static bool add_thread_handle(struct debug_info *info)
{
	struct thread_handle handle = { .dwarf = elf_file_new_dwarf(
						info->file) };
	if (!handle.dwarf)
		return false;
	if (info->shared_file && info->shared_file->dwarf) {
		handle.shared_dwarf = elf_file_new_dwarf(info->shared_file);
		dwarf_setalt(handle.dwarf, handle.shared_dwarf);
	}
	vector_push(&info->handles, handle);
	return true;
}

void debug_info_read_ahead(struct debug_info *info, const uint64_t *elf_addrs,
			   size_t count, size_t thread_count)
{
	if (thread_count < 2)
		return;
	struct read_ahead ahead = { .info = info };
	list_jobs(&ahead, elf_addrs, count);
	size_t handles =
		MIN(thread_count, ahead.list.count / MIN_UNITS_PER_THREAD);
	while (handles > 1 && info->handles.count < handles)
		if (!add_thread_handle(info))
			handles = info->handles.count;
	if (handles > 1)
		parallel_run(handles, read_units, &ahead);
	vector_for_each(job, &ahead.list)
		vector_deinit(&job->elf_addrs);
	vector_deinit(&ahead.list);
}

bool debug_info_locate(struct debug_info *info, uint64_t elf_addr,
		       struct inline_chain *ret)
{
	struct unit *unit = find_unit(info, elf_addr);
	if (!unit)
		return false;
	struct location *innermost = line_at(info, unit, elf_addr);
	*ret = (struct inline_chain){ .innermost = innermost,
				      .outermost = innermost };
	const struct address_range *range =
		find_subprogram(info, unit, elf_addr);
	if (!range)
		return true;

	struct subprogram *subprogram = &unit->subprograms.items[range->value];
	for (uint32_t call = innermost_call(info, subprogram, elf_addr);
	     call != INDEX_NONE; call = subprogram->calls.items[call].parent)
		add_call_site(info, &subprogram->calls.items[call].die, ret);
	ret->function = die_function(&info->names, &subprogram->die);
	ret->start = range->start;
	ret->end = range->end;
	ret->entry = subprogram->entry;
	return true;
}

// An assembler writes an entry for each name of a function, even an alias.
static bool is_assembly(struct unit *unit)
{
	return dwarf_srclang(&unit->root) == DW_LANG_Mips_Assembler;
}

void debug_info_add_functions_at(struct debug_info *info, uint64_t entry,
				 struct function_list *list)
{
	struct unit *unit = find_unit(info, entry);
	if (!unit || unit->state == UNIT_UNREAD || is_assembly(unit))
		return;
	range_index_for_each(range, &unit->ranges, entry) {
		struct subprogram *at = &unit->subprograms.items[range->value];
		if (at->entry == entry)
			function_list_add(list,
					  die_function(&info->names, &at->die));
	}
}

struct function *debug_info_find_definition(struct debug_info *info,
					    uint64_t elf_addr,
					    const char *symbol)
{
	struct unit *unit = find_unit(info, elf_addr);
	if (!unit || unit->state == UNIT_UNREAD || is_assembly(unit))
		return NULL;
	Dwarf_Die die;
	for_each_child(&die, &unit->root) {
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    !dwarf_hasattr(&die, DW_AT_declaration) &&
		    strcmp(die_symbol(&die) ?: "", symbol) == 0)
			return die_function(&info->names, &die);
	}
	return NULL;
}

const char *debug_info_take_codeless(struct debug_info *info, uint64_t elf_addr)
{
	struct unit *unit = find_unit(info, elf_addr);
	return unit && unit->codeless.count
		       ? unit->codeless.items[--unit->codeless.count]
		       : NULL;
}

void debug_info_add_lines(struct debug_info *info, uint64_t elf_addr,
			  const char *file, struct line_numbers *lines)
{
	struct unit *unit = find_unit(info, elf_addr);
	Dwarf_Lines *rows;
	size_t count;
	if (!unit)
		return;
	size_t known = lines->units_seen.count;
	index_map_intern(&lines->units_seen, (uintptr_t)unit, 0);
	if (lines->units_seen.count == known ||
	    dwarf_getsrclines(&unit->die, &rows, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		const char *path =
			die_source_path(&info->names, &unit->die,
					dwarf_linesrc(row, NULL, NULL));
		int line;
		if (path && strcmp(path, file) == 0 &&
		    dwarf_lineno(row, &line) == 0)
			vector_push(&lines->numbers, line);
	}
}

struct error *debug_info_archive(struct debug_info *info,
				 struct archive_store *store)
{
	struct error *err = NULL;
	if (info->shared_file) {
		struct file_identity identity = {
			.build_id = info->shared_file->build_id
		};
		AUTO_FREE char *name = archive_name_of_debug_file(&identity);
		err = archive_store_add_file(store, name,
					     info->shared_file->path);
	}
	vector_for_each(unit, &info->units) {
		if (!err && unit->state != UNIT_UNREAD &&
		    unit->root.addr != unit->die.addr)
			err = split_unit_archive(&info->split, &unit->die,
						 store);
	}
	return err;
}

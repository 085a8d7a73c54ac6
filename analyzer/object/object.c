// One object's binary and debug file, which are found and opened on first use.
#include <errno.h>
#include <fnmatch.h>

#include "analyzer/object/code.h"
#include "analyzer/object/debuginfod.h"
#include "analyzer/object/internal.h"
#include "common/arch/host.h"
#include "common/safe/affix.h"

void object_destroy(struct object *object)
{
	symbolizer_destroy(object->symbolizer);
	frame_table_destroy(object->frames);
	elf_file_close(object->binary);
	elf_file_close(object->debug_file);
	reduced_copy_deinit(&object->reduced);
	reduced_copy_deinit(&object->reduced_debug);
	free(object->used_blocks);
	vector_deinit(&object->code_segments);
	vector_deinit(&object->plt_sections);
	free(object->problem);
	free(object->names_note);
	free(object->undecoded_note);
	free(object->symbol_list_path);
	free((void *)object->identity.build_id.data);
	free((void *)object->identity.path);
	free(object->key);
	free(object);
}

size_t object_index(const struct object *object)
{
	return object->index;
}

const char *object_path(const struct object *object)
{
	return object->identity.path;
}

const char *object_name(const struct object *object)
{
	return lbasename(object->identity.path);
}

struct bytes object_build_id(const struct object *object)
{
	return object->identity.build_id;
}

static char *explain_missing(const char *path)
{
	if (*path == '[')
		return xasprintf("%s was not saved, so its code has no names",
				 path);
	struct elf_file *other = elf_file_open(path);
	AUTO_FREE char *cause =
		other ? xstrdup("has changed since the run")
		: errno == ENOENT || errno == ENOTDIR ? xstrdup("is missing")
		: errno == ENOEXEC
			? xstrdup("cannot be read as a 64-bit ELF file")
			: xasprintf("cannot be opened (%s)", strerror(errno));
	elf_file_close(other);
	return xasprintf("%s %s and is not in the archive, so its code has no "
			 "names and stacks may end there; give the original's "
			 "folder with -addpath",
			 path, cause);
}

static void read_program_headers(struct object *object)
{
	const struct elf_file *file = object->binary;
	object->image = elf_file_bytes(file);
	object->used_blocks =
		xcalloc(object->image.size / CODE_BLOCK_SIZE + 1, 1);
	object->is_go = elf_file_section(file, ".go.buildinfo", NULL) ||
			elf_file_section(file, ".gopclntab", NULL);
	plt_sections_read(file, &object->plt_sections);
	// The dynamic loader looks like a library, but a process starts at its
	// entry point, so it counts as a program.
	object->is_program = file->header.e_type == ET_EXEC ||
			     strncmp(object_name(object), "ld-", 3) == 0;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		object->has_interpreter |= header.p_type == PT_INTERP;
		object->is_program |= object->has_interpreter;
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    header.p_offset <= object->image.size &&
		    header.p_filesz <= object->image.size - header.p_offset)
			vector_push(&object->code_segments, header);
	}
}

static void read_reduced_binary(struct object *object)
{
	AUTO_FREE char *name = archive_name_of_binary(&object->identity);
	object->reduced.object = object;
	object->reduced.has_real_binary = object->binary;
	search_reduced_copies(object->paths, name, &object->reduced);
}

// Searches for the binary and opens it, the first time that any thread asks.
// Later calls take no lock.
static void ensure_binary(struct object *object)
{
	if (__atomic_load_n(&object->binary_searched, __ATOMIC_ACQUIRE))
		return;
	LOCK_SCOPE(&object->files_lock);
	if (object->binary_searched)
		return;
	if (object->kind == OBJECT_ELF) {
		if (!object->binary)
			object->binary =
				search_binary(object->paths, &object->identity);
		if (!object->binary) {
			read_reduced_binary(object);
			object->binary = elf_file_clone(object->reduced.file);
			object->is_reduced = object->binary;
		}
		if (object->binary)
			read_program_headers(object);
		else
			object->problem = explain_missing(object_path(object));
	}
	__atomic_store_n(&object->binary_searched, true, __ATOMIC_RELEASE);
}

const char *object_problem(struct object *object)
{
	LOCK_SCOPE(&object->files_lock);
	return object->problem;
}

const char *object_note(struct object *object)
{
	LOCK_SCOPE(&object->files_lock);
	return object->problem ?: object->names_note ?: object->undecoded_note;
}

void object_note_undecoded(struct object *object)
{
	LOCK_SCOPE(&object->files_lock);
	if (!object->undecoded_note)
		object->undecoded_note = xasprintf(
			"erprof was built without Capstone, so stacks may stop "
			"early in %s where it has no unwind tables, and its "
			"functions may be split or unnamed; an analyze with "
			"Capstone does better with the same experiment",
			object_name(object));
}

// The name may go on with a version, as in "libm.so.6" or "libm-2.28.so".
static bool is_of_glibc(const char *name)
{
	return fnmatch("@(libc|libm|libmvec|libpthread|libdl|librt|ld)[.-]*",
		       name, FNM_EXTMATCH) == 0;
}

static char *source_of_symbols(const struct object *object)
{
	const char *path = object_path(object);
	if (is_of_glibc(object_name(object)) && !strstr(path, "musl"))
		return xstrdup("install libc6-dbg (Debian, Ubuntu) or "
			       "glibc-debuginfo (Fedora, RHEL)");
	if (fnmatch("?(/usr)/@(lib*|?(s)bin)/*", path, FNM_EXTMATCH) == 0)
		return xasprintf(
			"install its debug package: PACKAGE-dbgsym (Debian, "
			"Ubuntu) or PACKAGE-debuginfo (Fedora, RHEL), where "
			"PACKAGE is the one that holds %s",
			path);
	return xstrdup("give the folder of its debug file with -addpath, or "
		       "profile a build that is not stripped");
}

char *object_advice_on_name(const struct function *function)
{
	const struct object *object = function->object;
	if (!object)
		return NULL;
	const char *name = function->names[NAME_MANGLED];
	const char *file = object_name(object);
	if (!starts_with(name, file) ||
	    !starts_with(name + strlen(file), "+0x"))
		return NULL;
	AUTO_FREE char *source = source_of_symbols(object);
	return xasprintf(
		"%s is stripped, so some of its functions are named by "
		"their addresses. For their names, %s. %s",
		file, source, debuginfod_advice());
}

struct elf_file *object_clone_binary(struct object *object)
{
	ensure_binary(object);
	LOCK_SCOPE(&object->files_lock);
	return elf_file_clone(object->binary);
}

// Falls back on what the archive has of the debug information.
static void do_without_debug_file(struct object *object)
{
	if (!object->is_reduced)
		read_reduced_binary(object);
	if (object->reduced.flags & REDUCED_HAD_DEBUG_FILE) {
		AUTO_FREE char *name =
			archive_name_of_debug_file(&object->identity);
		search_reduced_copies(object->paths, name,
				      &object->reduced_debug);
		object->debug_file = elf_file_clone(object->reduced_debug.file);
	}
	if (object->reduced.flags & REDUCED_HAD_LINES)
		object->names_note = xasprintf(
			"the debug information of %s is gone, so its functions "
			"are named from the archive, without lines or inlined "
			"calls; if you have it, give its folder with -addpath",
			object_path(object));
}

struct elf_file *object_clone_debug_file(struct object *object)
{
	ensure_binary(object);
	LOCK_SCOPE(&object->files_lock);
	// A debug file is of no use without the binary. Addresses are then
	// offsets in the file, and only the binary's program headers can turn
	// those into the addresses that DWARF uses.
	if (!object->debug_file_searched && object->binary &&
	    !elf_file_has_debug_section(object->binary, "info")) {
		object->debug_file = search_debug_file(
			object->paths, &object->identity, object->binary);
		if (!object->debug_file)
			do_without_debug_file(object);
	}
	object->debug_file_searched = true;
	return elf_file_clone(object->debug_file);
}

uint64_t object_load_bias(struct object *object, uint64_t start, uint64_t size,
			  uint64_t file_offset)
{
	if (object->kind != OBJECT_ELF)
		return 0;
	ensure_binary(object);
	// A mapping is rounded to whole pages, so it may overlap two segments.
	// Use the segment that it overlaps most.
	uint64_t bias = start - file_offset, most = 0;
	vector_for_each(segment, &object->code_segments) {
		uint64_t low = MAX(segment->p_offset, file_offset);
		uint64_t high = MIN(segment->p_offset + segment->p_filesz,
				    file_offset + size);
		if (low < high && high - low > most) {
			most = high - low;
			bias = start - file_offset + segment->p_offset -
			       segment->p_vaddr;
		}
	}
	return bias;
}

static struct bytes rest_of_segment(struct object *object, uint64_t elf_addr)
{
	ensure_binary(object);
	vector_for_each(segment, &object->code_segments) {
		uint64_t offset = elf_addr - segment->p_vaddr;
		if (offset < segment->p_filesz)
			return (struct bytes){
				object->image.data + segment->p_offset + offset,
				segment->p_filesz - offset
			};
	}
	return (struct bytes){ 0 };
}

bool object_has_code(struct object *object, uint64_t elf_addr)
{
	return rest_of_segment(object, elf_addr).size;
}

struct bytes object_code(struct object *object, uint64_t elf_addr)
{
	struct bytes code = rest_of_segment(object, elf_addr);
	if (!code.size)
		return code;
	size_t offset = code.data - object->image.data;
	__atomic_store_n(&object->used_blocks[offset / CODE_BLOCK_SIZE], true,
			 __ATOMIC_RELAXED);
	if (object->is_reduced)
		code.size =
			MIN(code.size,
			    reduced_copy_bytes(&object->reduced, offset).size);
	return code;
}

const struct kept_code *object_kept_code(const struct object *object,
					 uint64_t elf_addr)
{
	// If the whole binary is here and had no debug file during the run,
	// then nothing has been lost, and the archive's names are not needed.
	bool is_needed = object->is_reduced ||
			 (object->reduced.flags & REDUCED_HAD_DEBUG_FILE);
	return is_needed ? reduced_copy_code(&object->reduced, elf_addr) : NULL;
}

struct function *object_kept_function(struct object *object, uint64_t elf_addr)
{
	const struct kept_code *code = object_kept_code(object, elf_addr);
	if (code || !object->is_reduced)
		return code ? code->function : NULL;
	// The sample is from an experiment that has no reduced copy of its own.
	LOCK_SCOPE(&object->files_lock);
	if (!object->problem && !object->debug_file)
		object->problem = explain_missing(object_path(object));
	return NULL;
}

bool object_is_reduced(struct object *object)
{
	ensure_binary(object);
	return object->is_reduced;
}

enum arch object_arch(struct object *object)
{
	ensure_binary(object);
	return object->binary ? object->binary->header.e_machine : ARCH_HOST;
}

uint64_t object_entry_point(struct object *object)
{
	ensure_binary(object);
	return object->is_program ? object->binary->header.e_entry : 0;
}

bool object_is_plt(struct object *object, uint64_t elf_addr)
{
	ensure_binary(object);
	return plt_section_at(&object->plt_sections, elf_addr);
}

bool object_is_static_program(struct object *object)
{
	ensure_binary(object);
	return object->binary && object->binary->header.e_entry &&
	       !object->has_interpreter && !strstr(object_name(object), ".so");
}

bool object_is_go(struct object *object)
{
	ensure_binary(object);
	return object->is_go;
}

static struct error *archive_elf_files(struct object *object,
				       struct archive_store *store)
{
	LOCK_SCOPE(&object->files_lock);
	if (!object->binary || !object->binary->path)
		return NULL;
	AUTO_FREE char *name = archive_name_of_binary(&object->identity);
	struct error *err =
		archive_store_add_file(store, name, object->binary->path);
	if (err || !object->debug_file || !object->debug_file->path)
		return err;
	// A debug file is looked up by the build-id that the binary itself has,
	// even if the recording has none.
	struct file_identity identity = object->identity;
	identity.build_id = object->binary->build_id;
	AUTO_FREE char *debug_name = archive_name_of_debug_file(&identity);
	return archive_store_add_file(store, debug_name,
				      object->debug_file->path);
}

struct error *object_archive(struct object *object, struct archive_store *store)
{
	return archive_elf_files(object, store)
		       ?: object_archive_dwarf_files(object, store);
}

#include "analyzer/object/search.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "analyzer/object/debuginfod.h"
#include "common/base/file.h"
#include "common/proc/process.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
	// Verifying the checksum of an archived copy of this size would add
	// milliseconds to every report. So the original is used instead, if it
	// has not changed.
	MIN_SIZE_SLOW_TO_CHECK = 4 << 20
};

void path_list_add(struct path_list *list, char *path)
{
	vector_push(list, path);
}

void path_list_deinit(struct path_list *list)
{
	vector_for_each(path, list)
		free(*path);
	vector_deinit(list);
}

void search_paths_deinit(struct search_paths *paths)
{
	path_list_deinit(&paths->directories);
	path_list_deinit(&paths->old_prefixes);
	path_list_deinit(&paths->new_prefixes);
	archive_set_destroy(paths->archives);
}

static void add_in_each(struct path_list *candidates,
			const struct path_list *directories, const char *name)
{
	vector_for_each(directory, directories)
		path_list_add(candidates, concat(*directory, "/", name, NULL));
}

// Adds the path as each matching -pathmap rewrites it, and then the path
// itself.
static void add_mapped(struct path_list *candidates,
		       const struct search_paths *paths, const char *path)
{
	for (size_t i = 0; i < paths->old_prefixes.count; i++) {
		const char *old = paths->old_prefixes.items[i];
		size_t length = strlen(old);
		while (length && old[length - 1] == '/')
			length--;
		if (strcmp(old, ".") == 0 && *path != '/')
			path_list_add(candidates,
				      concat(paths->new_prefixes.items[i], "/",
					     path, NULL));
		else if (strncmp(path, old, length) == 0 &&
			 (path[length] == '/' || !path[length]))
			path_list_add(candidates,
				      concat(paths->new_prefixes.items[i],
					     path + length, NULL));
	}
	path_list_add(candidates, xstrdup(path));
}

// Adds what add_mapped() does, and then every tail of the path under each
// -addpath directory. For /a/b/c those are DIR/a/b/c, DIR/b/c and DIR/c.
static void add_moved(struct path_list *candidates,
		      const struct search_paths *paths, const char *path)
{
	add_mapped(candidates, paths, path);
	for (const char *ending = path; ending; ending = strchr(ending, '/')) {
		ending += strspn(ending, "/");
		add_in_each(candidates, &paths->directories, ending);
	}
}

static void add_by_build_id(struct path_list *candidates, const char *root,
			    struct bytes build_id, const char *ending)
{
	if (build_id.size < 2)
		return;
	AUTO_FREE char *hex = archive_name_of_binary(
		&(struct file_identity){ .build_id = build_id });
	path_list_add(candidates, xasprintf("%s/.build-id/%.2s/%s%s", root, hex,
					    hex + 2, ending));
}

static bool same_bytes(struct bytes a, struct bytes b)
{
	return a.size == b.size && a.size &&
	       memcmp(a.data, b.data, a.size) == 0;
}

typedef bool file_test(const struct elf_file *file, const void *wanted);

static struct elf_file *keep_if(struct elf_file *file, file_test *test,
				const void *wanted)
{
	if (file && test(file, wanted))
		return file;
	elf_file_close(file);
	return NULL;
}

// Opens the first candidate that passes the test, and empties the list.
static struct elf_file *open_first(const struct search_paths *paths,
				   struct path_list *candidates,
				   file_test *test, const void *wanted)
{
	struct elf_file *file = NULL;
	for (size_t i = 0; i < candidates->count && !file; i++)
		if (archive_set_accepts(paths->archives, candidates->items[i]))
			file = keep_if(elf_file_open(candidates->items[i]),
				       test, wanted);
	path_list_deinit(candidates);
	return file;
}

static struct elf_file *open_archived(const struct search_paths *paths,
				      const char *name, file_test *test,
				      const void *wanted)
{
	struct elf_file *file = NULL;
	for (size_t position = 0; !file;) {
		AUTO_FREE char *path =
			archive_set_find(paths->archives, name, &position);
		if (!path)
			break;
		file = keep_if(elf_file_open(path), test, wanted);
	}
	return file;
}

static struct elf_file *download(enum debuginfod_kind kind,
				 struct bytes build_id, file_test *test,
				 const void *wanted)
{
	AUTO_FREE char *path = debuginfod_fetch(kind, build_id, NULL);
	return path ? keep_if(elf_file_open(path), test, wanted) : NULL;
}

// Tells a binary from its separate debug file, which has the same build-id but
// whose code sections have no contents.
static bool has_code(const struct elf_file *file)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (gelf_getshdr(at, &header) &&
		    (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type != SHT_NOBITS;
	}
	return true;
}

static bool is_binary(const struct elf_file *file, const void *wanted)
{
	const struct file_identity *identity = wanted;
	if (identity->build_id.size)
		return same_bytes(file->build_id, identity->build_id) &&
		       has_code(file);
	return (!identity->size || file->size == identity->size) &&
	       (!identity->mtime_ns || file->mtime_ns == identity->mtime_ns);
}

// perf.data gives the vDSO's build-id but not its contents. Our own vDSO will
// do if it has the same build-id.
static struct elf_file *own_vdso(void)
{
	struct bytes vdso = process_own_vdso();
	return vdso.size ? elf_file_of_bytes(vdso) : NULL;
}

// Returns whether the original binary is unchanged, and can be used in place of
// its archived copy. One that was built with -gsplit-dwarf cannot, because its
// archived .dwo files are found only beside the copy. The section
// .debug_gnu_pubnames marks such a binary.
static bool can_replace_copy(const struct elf_file *file, const void *wanted)
{
	const struct file_identity *identity = wanted;
	return file->size == identity->size &&
	       file->mtime_ns == identity->mtime_ns &&
	       is_binary(file, identity) &&
	       !elf_file_has_debug_section(file, "gnu_pubnames");
}

struct elf_file *search_binary(const struct search_paths *paths,
			       const struct file_identity *identity)
{
	struct elf_file *file = identity->size < MIN_SIZE_SLOW_TO_CHECK
					? NULL
					: keep_if(elf_file_open(identity->path),
						  can_replace_copy, identity);
	if (file)
		return file;

	AUTO_FREE char *name = archive_name_of_binary(identity);
	// An archived copy may have any modification time, so that is not
	// compared. Where the time identifies the binary, it is part of the
	// copy's name.
	struct file_identity copy = *identity;
	copy.mtime_ns = 0;
	file = open_archived(paths, name, is_binary, &copy);
	if (file)
		return file;

	struct path_list candidates = { 0 };
	add_moved(&candidates, paths, identity->path);
	if (getenv("HOME")) { // Where perf keeps its copies.
		AUTO_FREE char *cache = concat(getenv("HOME"), "/.debug", NULL);
		add_by_build_id(&candidates, cache, identity->build_id, "/elf");
		add_by_build_id(&candidates, cache, identity->build_id,
				"/vdso");
	}
	file = open_first(paths, &candidates, is_binary, identity);
	if (file || !identity->build_id.size)
		return file;
	if (strcmp(identity->path, "[vdso]") == 0)
		return keep_if(own_vdso(), is_binary, identity);
	return download(DEBUGINFOD_EXECUTABLE, identity->build_id, is_binary,
			identity);
}

struct debug_link {
	struct bytes build_id;
	GElf_Word crc; // Of the whole file; for when there is no build-id.
};

// Accepts a file that has DWARF, or is a debug file with only symbols, provided
// that its build-id or else its CRC is the wanted one.
static bool is_debug_file(const struct elf_file *file, const void *wanted)
{
	const struct debug_link *link = wanted;
	if (!elf_file_has_debug_section(file, "info") &&
	    !elf_file_has_debug_section(file, "str") &&
	    (has_code(file) || !elf_file_section(file, ".symtab", NULL)))
		return false;
	if (link->build_id.size)
		return same_bytes(file->build_id, link->build_id);
	struct bytes all = elf_file_bytes(file);
	return crc32_z(0, all.data, all.size) == link->crc;
}

// Adds the usual places for a debug file called `name`: the folder of
// `neighbour`, its .debug subfolder, and the same folder under /usr/lib/debug.
static void add_beside(struct path_list *candidates,
		       const struct search_paths *paths, const char *neighbour,
		       const char *name)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	int length = (int)(lbasename(neighbour) - neighbour);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path =
			xasprintf("%s%.*s%s%s", places[i][0], length, neighbour,
				  places[i][1], name);
		add_moved(candidates, paths, path);
	}
}

// Tries the archives, the .build-id folders, `candidates` and debuginfod, in
// that order. Empties `candidates`.
static struct elf_file *find_debug_file(const struct search_paths *paths,
					const struct file_identity *identity,
					GElf_Word crc,
					struct path_list *candidates)
{
	AUTO(path_list_deinit) struct path_list first = { 0 };
	add_by_build_id(&first, DEBUG_ROOT, identity->build_id, ".debug");
	vector_for_each(directory, &paths->directories)
		add_by_build_id(&first, *directory, identity->build_id,
				".debug");
	vector_for_each(path, candidates)
		path_list_add(&first, *path);
	vector_deinit(candidates);

	struct debug_link link = { identity->build_id, crc };
	AUTO_FREE char *name = archive_name_of_debug_file(identity);
	return open_archived(paths, name, is_debug_file, &link) ?: open_first(paths, &first, is_debug_file, &link)
		       ?: download(DEBUGINFOD_DEBUGINFO, link.build_id,
				   is_debug_file, &link);
}

struct elf_file *search_debug_file(const struct search_paths *paths,
				   const struct file_identity *identity,
				   const struct elf_file *binary)
{
	struct file_identity known = *identity;
	struct path_list candidates = { 0 };
	GElf_Word crc = 0;
	if (binary) {
		known.build_id = binary->build_id;
		const char *link = dwelf_elf_gnu_debuglink(binary->elf, &crc);
		if (link)
			add_beside(&candidates, paths, identity->path, link);
		if (link && binary->path)
			add_beside(&candidates, paths, binary->path, link);
	}
	// An unstripped copy of the binary has the same build-id, and can serve
	// as the debug file.
	if (known.build_id.size)
		add_moved(&candidates, paths, identity->path);
	return find_debug_file(paths, &known, crc, &candidates);
}

struct elf_file *search_shared_debug_file(const struct search_paths *paths,
					  const struct elf_file *debug_file)
{
	// The section holds a path, a NUL and a build-id.
	struct bytes link = elf_section_bytes(
		elf_file_section(debug_file, ".gnu_debugaltlink", NULL));
	const char *path = (const char *)link.data;
	size_t id_offset = path ? strnlen(path, link.size) + 1 : 0;
	if (!path || id_offset >= link.size)
		return NULL;
	struct file_identity identity = {
		.build_id = { link.data + id_offset, link.size - id_offset },
	};

	struct path_list candidates = { 0 };
	AUTO_FREE char *real_path = elf_file_real_path(debug_file);
	if (*path != '/' && real_path)
		add_beside(&candidates, paths, real_path, path);
	add_moved(&candidates, paths, path);
	return find_debug_file(paths, &identity, 0, &candidates);
}

void search_add_packages(const struct search_paths *paths,
			 const char *binary_path, struct path_list *candidates)
{
	AUTO_FREE char *name = concat(lbasename(binary_path), ".dwp", NULL);
	add_beside(candidates, paths, binary_path, name);
}

char *search_source(const struct search_paths *paths,
		    const struct file_identity *binary, const char *path)
{
	AUTO_FREE char *name = archive_name_of_source(binary, path);
	char *copy = archive_set_find(paths->archives, name, &(size_t){ 0 });
	if (copy)
		return copy;

	AUTO(path_list_deinit) struct path_list candidates = { 0 };
	add_moved(&candidates, paths, path);
	vector_for_each(candidate, &candidates) {
		struct stat status;
		if (stat(*candidate, &status) == 0 && S_ISREG(status.st_mode) &&
		    archive_set_accepts(paths->archives, *candidate))
			return TAKE(*candidate);
	}
	return debuginfod_fetch(DEBUGINFOD_SOURCE, binary->build_id, path);
}

void search_reduced_copies(const struct search_paths *paths,
			   const char *whole_name, struct reduced_copy *copy)
{
	const char *path;
	for (size_t position = 0;
	     (path = archive_set_find_reduced(paths->archives, whole_name,
					      &position));) {
		AUTO(file_unmap) struct bytes stored = { 0 };
		error_destroy(file_map(AT_FDCWD, path, &stored));
		if (stored.size && !reduced_copy_add(copy, stored))
			archive_set_add_damaged(paths->archives, path);
	}
	reduced_copy_finish(copy);
}

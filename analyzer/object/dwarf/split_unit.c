#include "analyzer/object/dwarf/split_unit.h"

#include <dwarf.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/object/dwarf/dwarf_package.h"
#include "common/base/file.h"

void split_files_init(struct split_files *files,
		      const struct search_paths *paths, const char *binary_path,
		      const char *path)
{
	*files = (struct split_files){
		.paths = paths,
		.binary_path = binary_path,
		.path = path ? xstrdup(path) : NULL,
		.folder = path ? xstrndup(path, lbasename(path) - path)
			       : xstrdup("/"),
	};
}

void split_files_deinit(struct split_files *files)
{
	vector_for_each(package, &files->packages)
		elf_file_close(*package);
	vector_deinit(&files->packages);
	free(files->folder);
	free(files->path);
}

static const char *unit_string(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

static const char *dwo_name(Dwarf_Die *unit)
{
	return unit_string(unit, DW_AT_dwo_name)
		       ?: unit_string(unit, DW_AT_GNU_dwo_name);
}

static uint64_t unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

// Returns the name of the unit's .dwo file in an archive, which is the unit's
// id in hex. It is cut to the length of the original name, because
// split_unit_root() writes it over that name.
static char *archived_name(Dwarf_Die *unit, const char *original)
{
	AUTO_FREE char *name = xasprintf("%016" PRIx64 ".dwo", unit_id(unit));
	return xstrndup(name, strlen(original));
}

static bool is_in_folder(const char *folder, const char *name)
{
	AUTO_FREE char *path = concat(folder, name, NULL);
	return access(path, R_OK) == 0;
}

bool split_unit_is_skeleton(Dwarf_Die *unit)
{
	return dwo_name(unit);
}

// libdw opens any path that a unit names, and any that this file's
// .gnu_debugaltlink names in turn. A pipe there would block us, and opening a
// device can have effects. So a path is safe only if nothing is there, or an
// intact ELF file without such a link.
static bool is_safe_to_open(const char *path, struct archive_set *archives)
{
	if (access(path, F_OK) < 0)
		return true;
	struct elf_file *file = archive_set_accepts(archives, path)
					? elf_file_open(path)
					: NULL;
	bool is_safe =
		file && !elf_file_section(file, ".gnu_debugaltlink", NULL);
	elf_file_close(file);
	return is_safe;
}

bool split_package_is_safe(const char *path, struct archive_set *archives)
{
	AUTO_FREE char *package = concat(path, ".dwp", NULL);
	return is_safe_to_open(package, archives);
}

// Checks every path at which libdw will look for the unit's .dwo file.
static bool is_safe_to_search(Dwarf_Die *unit, const char *folder,
			      struct archive_set *archives)
{
	const char *name = dwo_name(unit);
	if (*name == '/')
		return is_safe_to_open(name, archives);
	const char *build_folder = unit_string(unit, DW_AT_comp_dir) ?: "";
	AUTO_FREE char *beside = concat(folder, name, NULL);
	AUTO_FREE char *as_built = concat(*build_folder == '/' ? "" : folder,
					  build_folder, "/", name, NULL);
	return is_safe_to_open(beside, archives) &&
	       is_safe_to_open(as_built, archives);
}

// A package has no build-id, so all that are found are kept, and a unit's id
// decides which of them has it.
static bool extract_from_package(struct split_files *files, Dwarf_Die *unit,
				 struct buffer *ret)
{
	if (!files->packages_searched) {
		files->packages_searched = true;
		AUTO(path_list_deinit) struct path_list candidates = { 0 };
		search_add_packages(files->paths, files->binary_path,
				    &candidates);
		if (files->path && strcmp(files->path, files->binary_path) != 0)
			path_list_add(&candidates,
				      concat(files->path, ".dwp", NULL));
		vector_for_each(path, &candidates) {
			struct elf_file *package = dwarf_package_open(*path);
			if (package)
				vector_push(&files->packages, package);
		}
	}
	vector_for_each(package, &files->packages)
		if (dwarf_package_extract(*package, unit_id(unit), ret))
			return true;
	return false;
}

static Dwarf_Die ask_libdw(Dwarf_Die *unit)
{
	Dwarf_Die split = { 0 };
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split;
}

// Gives libdw a .dwo file that is in memory. Its path may be longer than the
// name that it must replace, so for a moment the whole section of strings is
// replaced by one that has nothing but that path.
static Dwarf_Die link_to_contents(const struct elf_file *file, Dwarf_Die *unit,
				  struct bytes contents)
{
	Elf_Scn *section =
		elf_file_section(file, ".debug_str", NULL)
			?: elf_file_section(file, ".zdebug_str", NULL);
	// libdw holds the second of these from version 0.189, and the first
	// before it.
	Elf_Data *strings = elf_getdata(section, NULL);
	Elf_Data *raw = elf_rawdata(section, NULL);
	size_t offset =
		strings ? (uintptr_t)dwo_name(unit) - (uintptr_t)strings->d_buf
			: 0;
	AUTO(close_fd) int fd = memfd_create("dwo", MFD_CLOEXEC);
	if (!strings || !raw || offset >= strings->d_size || fd < 0 ||
	    write(fd, contents.data, contents.size) != (ssize_t)contents.size)
		return (Dwarf_Die){ 0 };

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *stand_in =
		xcalloc(strings->d_size + strlen(path) + 1, 1);
	memcpy(stand_in + offset, path, strlen(path) + 1);
	void *original = strings->d_buf, *original_raw = raw->d_buf;
	strings->d_buf = raw->d_buf = stand_in;
	Dwarf_Die split = ask_libdw(unit);
	strings->d_buf = original;
	raw->d_buf = original_raw;
	return split;
}

Dwarf_Die split_unit_root(struct split_files *files,
			  const struct elf_file *file, Dwarf_Die *unit)
{
	char *name = (char *)dwo_name(unit);
	if (!name)
		return *unit;
	size_t size = strlen(name) + 1;
	AUTO_FREE char *original = xstrdup(name);
	AUTO_FREE char *archived = archived_name(unit, original);
	bool is_archived = is_in_folder(files->folder, archived);

	Dwarf_Die split = { 0 };
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	if (!is_archived && extract_from_package(files, unit, &packed))
		split = link_to_contents(file, unit, buffer_contents(&packed));
	if (split.addr)
		return split;

	// libdw cannot be told where a .dwo file is. But it looks for a
	// relative name beside the file that has the skeleton unit, and checks
	// the id of what it finds. So the name in the unit is briefly
	// overwritten with the archived name. Our mapping of the file is
	// private, so the file does not change.
	if (is_archived)
		memcpy(name, archived, strlen(archived) + 1);
	if (is_safe_to_search(unit, files->folder, files->paths->archives))
		split = ask_libdw(unit);
	memcpy(name, original, size);
	return split.addr ? split : *unit;
}

struct error *split_unit_archive(struct split_files *files, Dwarf_Die *unit,
				 struct archive_store *store)
{
	const char *name = dwo_name(unit), *folder = files->folder;
	AUTO_FREE char *archived = archived_name(unit, name);
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	if (!is_in_folder(folder, archived) &&
	    extract_from_package(files, unit, &packed))
		return archive_store_add_bytes(store, archived,
					       buffer_contents(&packed));
	AUTO_FREE char *path = NULL;
	if (is_in_folder(folder, archived))
		path = concat(folder, archived, NULL);
	else if (*name == '/')
		path = xstrdup(name);
	else if (is_in_folder(folder, name))
		path = concat(folder, name, NULL);
	else
		path = concat(unit_string(unit, DW_AT_comp_dir) ?: ".", "/",
			      name, NULL);
	return archive_store_add_file(store, archived, path);
}

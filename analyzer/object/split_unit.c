#include "analyzer/object/split_unit.h"

#include <dwarf.h>
#include <inttypes.h>
#include <unistd.h>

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

// Returns the name of the unit's .dwo file in an archive, which is the unit's
// id in hex. It is cut to the length of the original name, because
// split_unit_root() writes it over that name.
static char *archived_name(Dwarf_Die *unit, const char *original)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	AUTO_FREE char *name = xasprintf("%016" PRIx64 ".dwo", id);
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

Dwarf_Die split_unit_root(Dwarf_Die *unit, const char *folder,
			  struct archive_set *archives)
{
	char *name = (char *)dwo_name(unit);
	if (!name)
		return *unit;

	// libdw cannot be told where a .dwo file is. But it looks for a
	// relative name beside the file that has the skeleton unit, and checks
	// the id of what it finds. So the name in the unit is briefly
	// overwritten with the archived name. Our mapping of the file is
	// private, so the file does not change.
	size_t size = strlen(name) + 1;
	AUTO_FREE char *original = xstrdup(name);
	AUTO_FREE char *archived = archived_name(unit, original);
	if (is_in_folder(folder, archived))
		memcpy(name, archived, strlen(archived) + 1);
	Dwarf_Die split = { 0 };
	if (is_safe_to_search(unit, folder, archives))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL,
			      NULL);
	memcpy(name, original, size);
	return split.addr ? split : *unit;
}

struct error *split_unit_archive(Dwarf_Die *unit, const char *folder,
				 struct archive_store *store)
{
	const char *name = dwo_name(unit);
	AUTO_FREE char *archived = archived_name(unit, name);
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

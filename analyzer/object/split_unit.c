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

// The unit's id, cut to fit in the place of the original name.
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

Dwarf_Die split_unit_root(Dwarf_Die *unit, const char *folder)
{
	char *name = (char *)dwo_name(unit);
	if (!name)
		return *unit;

	// libdw cannot be told where a .dwo file is, but it tries a relative
	// name beside the skeleton, and checks the id. So it is shown the
	// archived name for a moment; our mapping of the file is private.
	size_t size = strlen(name) + 1;
	AUTO_FREE char *original = xstrdup(name);
	AUTO_FREE char *archived = archived_name(unit, original);
	if (is_in_folder(folder, archived))
		memcpy(name, archived, strlen(archived) + 1);
	Dwarf_Die split = { 0 };
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	memcpy(name, original, size);
	return split.addr ? split : *unit;
}

void split_unit_list_file(Dwarf_Die *unit, const char *folder,
			  struct archive_list *list)
{
	const char *name = dwo_name(unit);
	char *archived = archived_name(unit, name);
	char *path;
	if (is_in_folder(folder, archived))
		path = concat(folder, archived, NULL);
	else if (*name == '/')
		path = xstrdup(name);
	else if (is_in_folder(folder, name))
		path = concat(folder, name, NULL);
	else
		path = concat(unit_string(unit, DW_AT_comp_dir) ?: ".", "/",
			      name, NULL);
	archive_list_add(list, path, archived);
}

#include "common/perf/mapping_kind.h"

#include "common/safe/affix.h"

// The kernel calls a System V segment "/SYSV" and its key in eight hex digits.
static bool is_system_v_segment(const char *path)
{
	if (!starts_with(path, "/SYSV"))
		return false;
	const char *key = path + strlen("/SYSV");
	return strspn(key, "0123456789abcdef") == 8 && !key[8];
}

enum mapping_kind mapping_kind_of(const struct kernel_mapping *mapping)
{
	const char *path = mapping->path;
	if (strcmp(path, VDSO_PATH) == 0)
		return mapping->start > UINT32_MAX ? MAPPED_VDSO
						   : MAPPED_ANONYMOUS;
	// Names such as "[heap]", "//anon" and "//toolong" are not paths. The
	// others look like paths, but are anonymous memory too.
	if (path[0] != '/' || path[1] == '/' ||
	    strcmp(path, "/dev/zero") == 0 ||
	    strcmp(path, "/anon_hugepage") == 0 || is_system_v_segment(path))
		return MAPPED_ANONYMOUS;
	if (starts_with(path, "/memfd:") && !mapping->build_id.size)
		return MAPPED_MEMFD;
	return MAPPED_FILE;
}

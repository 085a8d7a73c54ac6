#include "common/format/archive_name.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/alloc.h"

char *archive_name_of(const struct mapping_record *mapping)
{
	struct bytes id = mapping->build_id;
	if (!id.size)
		return xasprintf("%" PRIu64 "-%" PRIu64 "-%s",
				 mapping->file_size, mapping->file_mtime_ns,
				 lbasename(mapping->path));
	char *name = xmalloc(2 * id.size + 1);
	for (size_t i = 0; i < id.size; i++)
		snprintf(name + 2 * i, 3, "%02x", id.data[i]);
	return name;
}

bool archive_is_system_path(const char *path)
{
	static const char *const starts[] = {
		"/bin/",       "/sbin/",      "/lib/",	       "/lib32/",
		"/lib64/",     "/usr/bin/",   "/usr/sbin/",    "/usr/lib/",
		"/usr/lib32/", "/usr/lib64/", "/usr/libexec/", "/usr/share/",
	};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncmp(path, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

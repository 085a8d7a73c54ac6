#include "common/format/archive_name.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

char *archive_name_of(const struct mapping_record *mapping)
{
	struct bytes id = mapping->build_id;
	if (!id.size)
		return xasprintf("%" PRIu64 "-%" PRIu64 "-%s",
				 mapping->file_size, mapping->file_mtime_ns,
				 lbasename(mapping->path));
	// Not by snprintf(): this runs for every mapping of every process.
	static const char digits[] = "0123456789abcdef";
	char *name = xcalloc(2 * id.size + 1, 1);
	for (size_t i = 0; i < id.size; i++) {
		name[2 * i] = digits[id.data[i] >> 4];
		name[2 * i + 1] = digits[id.data[i] & 0xf];
	}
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
		if (starts_with(path, starts[i]))
			return true;
	return false;
}

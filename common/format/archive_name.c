#include "common/format/archive_name.h"

#include <inttypes.h>
#include <zlib.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

struct file_identity file_identity_of(const struct mapping_record *mapping)
{
	return (struct file_identity){
		.path = mapping->path ?: "",
		.build_id = mapping->build_id,
		.size = mapping->file_size,
		.mtime_ns = mapping->file_mtime_ns,
	};
}

char *archive_name_of_binary(const struct file_identity *binary)
{
	struct bytes id = binary->build_id;
	if (!id.size)
		return xasprintf("%" PRIu64 "-%" PRIu64 "-%s", binary->size,
				 binary->mtime_ns, lbasename(binary->path));
	// This runs for every mapping of every process, and snprintf() would be
	// too slow.
	static const char digits[] = "0123456789abcdef";
	char *name = xcalloc(2 * id.size + 1, 1);
	for (size_t i = 0; i < id.size; i++) {
		name[2 * i] = digits[id.data[i] >> 4];
		name[2 * i + 1] = digits[id.data[i] & 0xf];
	}
	return name;
}

char *archive_name_of_debug_file(const struct file_identity *binary)
{
	AUTO_FREE char *name = archive_name_of_binary(binary);
	return concat(name, ".debug", NULL);
}

// The name has the CRC of the whole path, because sources in different folders
// can have the same base name.
char *archive_name_of_source(const struct file_identity *binary,
			     const char *source_path)
{
	AUTO_FREE char *name = archive_name_of_binary(binary);
	return xasprintf(
		"%s.source-%08lx-%s", name,
		crc32_z(0, (const Bytef *)source_path, strlen(source_path)),
		lbasename(source_path));
}

char *archive_name_of_reduced(const char *whole_name, struct bytes contents)
{
	return xasprintf("%s" ARCHIVE_REDUCED_MARK "%08lx", whole_name,
			 crc32_z(0, contents.data, contents.size));
}

char *archive_name_of_jit_map(uint64_t pid)
{
	return xasprintf("perf-%" PRIu64 ".map", pid);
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

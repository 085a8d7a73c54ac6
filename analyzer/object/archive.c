#include "analyzer/object/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "analyzer/object/internal.h"
#include "common/base/file.h"
#include "common/format/checksums.h"

struct error *archive_prepare(const struct archive *archive)
{
	struct stat status;
	if ((mkdir(archive->folder, 0700) < 0 && errno != EEXIST) ||
	    lstat(archive->folder, &status) < 0)
		return error_from_errno(errno, "%s", archive->folder);
	// A link in someone's experiment must not steer what we write.
	if (!S_ISDIR(status.st_mode))
		return error_new("%s is not a folder; remove it and try again",
				 archive->folder);
	return NULL;
}

static struct error *copy_in(struct archive *archive, const char *path,
			     const char *name)
{
	AUTO_FREE char *copy = concat(archive->folder, "/", name, NULL);
	struct stat status;
	if (lstat(copy, &status) == 0)
		return NULL;

	AUTO(file_unmap) struct bytes bytes = { 0 };
	AUTO(output_file_discard) struct output_file out = { 0 };
	struct error *err = file_map(AT_FDCWD, path, &bytes)
				    ?: output_file_open(copy, &out);
	if (err)
		return err;
	if (bytes.size)
		fwrite(bytes.data, 1, bytes.size, out.stream);
	err = output_file_commit(&out);
	if (err)
		return err;

	checksums_add_archived(copy);
	// So that a source that was edited after the build still looks it.
	if (stat(path, &status) == 0)
		utimensat(AT_FDCWD, copy,
			  (struct timespec[]){ status.st_atim, status.st_mtim },
			  0);
	archive->copied_files++;
	archive->copied_bytes += bytes.size;
	return NULL;
}

static void list_elf_files(struct object *object, struct archive_list *list)
{
	LOCK_SCOPE(&object->files_lock);
	if (!object->binary || !object->binary->path)
		return;
	archive_list_add(list, xstrdup(object->binary->path),
			 archive_name_of_binary(&object->identity));
	struct file_identity identity = object->identity;
	identity.build_id = object->binary->build_id;
	if (object->debug_file)
		archive_list_add(list, xstrdup(object->debug_file->path),
				 archive_name_of_debug_file(&identity));
}

struct error *archive_add_object(struct archive *archive, struct object *object)
{
	AUTO(archive_list_deinit) struct archive_list list = { 0 };
	list_elf_files(object, &list);
	object_list_dwarf_files(object, &list);
	struct error *err = NULL;
	for (size_t i = 0; i < list.paths.count && !err; i++)
		err = copy_in(archive, list.paths.items[i],
			      list.names.items[i]);
	return err;
}

struct error *archive_add_source(struct archive *archive, struct object *object,
				 const char *path)
{
	AUTO_FREE char *found =
		search_source(object->paths, &object->identity, path);
	AUTO_FREE char *name = archive_name_of_source(&object->identity, path);
	return found ? copy_in(archive, found, name) : NULL;
}

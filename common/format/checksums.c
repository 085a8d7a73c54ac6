#include "common/format/checksums.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/format/counts.h"
#include "common/format/scan.h"
#include "common/safe/recording/manifest.h"

// A line is "CHECK CRC SIZE NAME", with numbers of fixed width in hex. CHECK is
// the CRC of the rest of the line. It lets a damaged line be recognised, so
// that an intact file is not blamed for it.
enum {
	CRC_COLUMN = 9,
	SIZE_COLUMN = 18,
	NAME_COLUMN = 35,
	MAX_LIST_SIZE = 256 << 20,
};

static uint32_t crc_of(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

// Opens the list for appending, unless it is a symbolic link or a special file.
// The experiment may come from someone else, who must not choose where we
// write.
static int open_list(const char *experiment_path)
{
	AUTO_FREE char *path =
		concat(experiment_path, "/" CHECKSUMS_NAME, NULL);
	struct stat st;
	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return -1;
	return open(path,
		    O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		    0600);
}

// The ranks of an MPI job append to the same list. Each line goes out in a
// single write, so that their lines do not mix.
static void append(int fd, const char *name, struct bytes contents)
{
	if (strchr(name, '\n'))
		return;
	AUTO_FREE char *rest = xasprintf("%08" PRIx32 " %016zx %s",
					 crc_of(contents.data, contents.size),
					 contents.size, name);
	dprintf(fd, "%08" PRIx32 " %s\n", crc_of(rest, strlen(rest)), rest);
}

// Returns how many bytes at the start of a recording its line covers. In a
// finished recording that is the header, since the compressed frames have
// checksums of their own. An unfinished one may still change, so its line
// covers nothing and says only that the file exists.
static size_t checked_size(struct bytes recording)
{
	struct reader r = reader_of(recording);
	struct recording_header header;
	return scan_header(&r, &header) && header.finished ? sizeof(header) : 0;
}

void checksums_seal(const char *experiment_path)
{
	AUTO(close_fd) int fd = open_list(experiment_path);
	DIR *listing = fd < 0 ? NULL : opendir(experiment_path);
	if (!listing)
		return;
	for (struct dirent *entry; (entry = readdir(listing));) {
		const char *name = entry->d_name;
		bool is_recording = fnmatch("*" RECORDING_SUFFIX, name, 0) == 0;
		if (!is_recording && strcmp(name, MANIFEST_NAME) != 0 &&
		    strcmp(name, COUNTS_NAME) != 0)
			continue;
		AUTO(file_unmap) struct bytes file = { 0 };
		struct error *err = file_map(dirfd(listing), name, &file);
		size_t size = is_recording ? checked_size(file) : file.size;
		if (!err)
			append(fd, name, (struct bytes){ file.data, size });
		error_destroy(err);
	}
	closedir(listing);
}

// Splits "EXPERIMENT/archive/FILE" at its last slash but one. NULL for any
// other path.
static char *experiment_of(const char *path, const char **name_ret)
{
	static const char middle[] = "/" ARCHIVE_NAME "/";
	size_t folder_length = lbasename(path) - path;
	if (folder_length < strlen(middle))
		return NULL;
	size_t length = folder_length - strlen(middle);
	*name_ret = path + length + 1;
	return strncmp(path + length, middle, strlen(middle)) == 0
		       ? xstrndup(path, length)
		       : NULL;
}

void checksums_add_archived(const char *path)
{
	const char *name;
	AUTO_FREE char *experiment = experiment_of(path, &name);
	AUTO(close_fd) int fd = experiment ? open_list(experiment) : -1;
	if (fd < 0)
		return;
	AUTO(file_unmap) struct bytes file = { 0 };
	struct error *err = file_map(AT_FDCWD, path, &file);
	if (!err)
		append(fd, name, file);
	error_destroy(err);
}

struct bytes checksums_map(const char *experiment_path)
{
	AUTO_FREE char *path =
		concat(experiment_path, "/" CHECKSUMS_NAME, NULL);
	struct bytes list = { 0 };
	error_destroy(file_map_at_most(AT_FDCWD, path, MAX_LIST_SIZE, &list));
	return list;
}

enum checksum_status checksums_next(struct reader *list, struct checksum *ret)
{
	if (!reader_left(list))
		return CHECKSUM_END;
	const uint8_t *line = list->data + list->offset;
	const uint8_t *end = memchr(line, '\n', reader_left(list));
	// A last line without its end is still being written, or was cut by a
	// full disk. It is ignored.
	if (!end)
		return CHECKSUM_END;
	size_t length = end - line;
	reader_take(list, length + 1);
	if (length <= NAME_COLUMN || length - NAME_COLUMN >= PATH_MAX)
		return CHECKSUM_DAMAGED_LINE;

	char numbers[NAME_COLUMN] = "";
	memcpy(numbers, line, NAME_COLUMN - 1);
	if (strtoul(numbers, NULL, 16) !=
	    crc_of(line + CRC_COLUMN, length - CRC_COLUMN))
		return CHECKSUM_DAMAGED_LINE;
	*ret = (struct checksum){
		.name = { line + NAME_COLUMN, length - NAME_COLUMN },
		.size = strtoull(numbers + SIZE_COLUMN, NULL, 16),
		.crc = strtoul(numbers + CRC_COLUMN, NULL, 16),
	};
	return CHECKSUM_FOUND;
}

bool checksum_matches(const struct checksum *checksum, struct bytes contents)
{
	return contents.size >= checksum->size &&
	       crc_of(contents.data, checksum->size) == checksum->crc;
}

bool checksums_accept_archived(const char *path, struct bytes contents)
{
	const char *name;
	AUTO_FREE char *experiment = experiment_of(path, &name);
	if (!experiment)
		return true;
	AUTO(file_unmap) struct bytes list = checksums_map(experiment);
	AUTO_FREE char *ending = concat(" ", name, "\n", NULL);
	// A file that was removed and archived again has several lines, and the
	// last one counts. With no line at all, `latest` covers no bytes and so
	// matches.
	struct checksum latest = { 0 };
	for (struct reader r = reader_of(list); reader_left(&r);) {
		const uint8_t *found =
			memmem(r.data + r.offset, reader_left(&r), ending,
			       strlen(ending));
		if (!found)
			break;
		const uint8_t *before = memrchr(r.data, '\n', found - r.data);
		r.offset = before ? before + 1 - r.data : 0;
		struct checksum line;
		if (checksums_next(&r, &line) == CHECKSUM_FOUND &&
		    line.name.size == strlen(name))
			latest = line;
	}
	return checksum_matches(&latest, contents);
}

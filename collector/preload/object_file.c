#include "collector/preload/object_file.h"

#include <string.h>
#include <sys/auxv.h>

#include "collector/preload/code_map.h"
#include "collector/preload/support/courier.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/support/settings.h"
#include "common/safe/affix.h"
#include "common/safe/hash.h"

enum {
	LINK_SIZE = 64,
	MAX_IDENTITIES = 256,
};

// What an object without a build-id was first recorded as. Each thread records
// the object for itself, and they must agree although the file has gone.
static struct identity {
	uint64_t key; // It is stored last.
	uint64_t file_size, file_mtime_ns;
} identities[MAX_IDENTITIES];
static size_t identity_count;

// Writes the name of a segment's link in /proc/self/map_files, and reads the
// link. Returns false if no segment has one.
static bool read_link(const struct loaded_image *image, char link[LINK_SIZE],
		      char target[PATH_MAX])
{
	uint64_t page_size = getauxval(AT_PAGESZ);
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		uint64_t start = image->bias + segment->p_vaddr;
		struct writer name = writer_of(link, LINK_SIZE);
		writer_text(&name, "/proc/self/map_files/");
		writer_hex(&name, ALIGN_DOWN(start, page_size));
		writer_u8(&name, '-');
		writer_hex(&name,
			   ALIGN_UP(start + segment->p_filesz, page_size));
		long length =
			raw_syscall(SYS_readlinkat, AT_FDCWD,
				    writer_string(&name), target, PATH_MAX - 1);
		target[MAX(length, 0)] = '\0';
		// Text that was moved onto huge pages has a file of its own.
		if (length > 0 && (!(segment->p_flags & PF_X) ||
				   !path_has_deleted_mark(target)))
			return true;
	}
	// The other segments were split by mprotect(), so /proc is no help.
	target[0] = '\0';
	return false;
}

// The kernel's path is right even if the program has changed directory since it
// loaded the object. Unlike reading /proc/self/maps, this needs no descriptor.
static bool ask_kernel(struct object_file *file)
{
	char link[LINK_SIZE];
	if (!file->has_asked_kernel &&
	    read_link(&file->image, link, file->kernel_path))
		file->is_deleted = path_cut_deleted_mark(file->kernel_path);
	file->has_asked_kernel = true;
	return file->kernel_path[0];
}

static void read_name(const char *name, char ret[PATH_MAX])
{
	ret[memory_read((uint64_t)name, ret, PATH_MAX - 1)] = '\0';
}

// Such a name is how a program loads a memfd, or a file that it holds open.
static bool names_a_descriptor(const char *name)
{
	return starts_with(name, "/proc/") || starts_with(name, "/dev/fd/");
}

static void copy_path(char to[PATH_MAX], const char *from)
{
	memcpy(to, from, strlen(from) + 1);
}

void object_file_find_path(struct object_file *file, const char *name)
{
	file->has_asked_kernel = file->is_deleted = false;
	file->kernel_path[0] = '\0';
	read_name(name, file->path);
	bool is_absolute = file->path[0] == '/';
	if (is_absolute && !names_a_descriptor(file->path))
		return;
	if (ask_kernel(file)) {
		copy_path(file->path, file->kernel_path);
	} else if (!file->path[0]) {
		copy_path(file->path, settings.executable);
	} else if (!is_absolute) {
		char directory[PATH_MAX] = "", relative[PATH_MAX];
		copy_path(relative, file->path);
		raw_syscall(SYS_getcwd, directory, sizeof(directory));
		if (!path_join(directory, relative, file->path))
			file->path[0] = '\0';
	}
}

// Opens a file that may or may not be the object's, and compares it with
// memory. Where there is a build-id, it is among the first bytes.
static int open_if_same(const struct object_file *file, const char *path,
			const struct mapping_record *mapping)
{
	struct stat st;
	if (raw_stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return -1;
	int fd = raw_open(path, O_RDONLY | O_NONBLOCK, 0);
	uint64_t limit = mapping->build_id.size ? SMALLEST_PAGE : UINT64_MAX;
	if (fd < 0 || loaded_image_is_of_file(&file->image, fd, limit))
		return fd;
	raw_close(fd);
	return -1;
}

// Opens the very file that is mapped, or returns a negative number. It prefers
// O_PATH, because closing any other descriptor of a file would release the
// program's POSIX locks on it.
static int open_file(struct object_file *file, const char *name,
		     const struct mapping_record *mapping)
{
	char link[LINK_SIZE], path[PATH_MAX];
	int fd = -1;
	if (ask_kernel(file) && !file->is_deleted)
		fd = raw_open(file->kernel_path, O_PATH, 0);
	// Following this link needs privileges.
	if (fd < 0 && read_link(&file->image, link, path))
		fd = raw_open(link, O_PATH, 0);
	if (fd < 0 && file->is_program)
		fd = open_if_same(file, "/proc/thread-self/exe", mapping);
	if (fd >= 0)
		return fd;
	read_name(name, path);
	return open_if_same(file, names_a_descriptor(path) ? path : file->path,
			    mapping);
}

static uint64_t key_of(const struct mapping_record *mapping)
{
	if (mapping->build_id.size)
		return hash_add_bytes(0, mapping->build_id.data,
				      mapping->build_id.size);
	const char *name = last_path_part(mapping->path);
	return hash_add_bytes(
		hash_add_word(hash_add_word(0, mapping->file_size),
			      mapping->file_mtime_ns),
		name, strlen(name));
}

// Sends the open file `fd`, or what memory has if `fd` is negative. The two
// have different keys, since a process that can open the file improves on one
// that could not.
static void send_once(const struct object_file *file, int fd,
		      const struct mapping_record *mapping)
{
	uint64_t key = fd >= 0 ? key_of(mapping) : ~key_of(mapping);
	if (!courier_is_available() || !courier_claim(key))
		return;
	struct handover_message message;
	message.is_from_memory = fd < 0;
	message.stamp = mapping->file_mtime_ns;
	copy_path(message.path, mapping->path);
	int rebuilt = fd < 0 ? loaded_image_rebuild(&file->image) : -1;
	if (MAX(fd, rebuilt) < 0 || !courier_send(MAX(fd, rebuilt), &message))
		courier_release(key);
	if (rebuilt >= 0)
		raw_close(rebuilt);
}

// Two objects that are loaded at the same time never share a bias, and the
// generation changes when one is unloaded.
static uint64_t identity_key(const struct object_file *file)
{
	uint64_t key = hash_add_word(code_map_generation(), file->image.bias);
	key = hash_add_bytes(key, file->image.segments,
			     file->image.segment_count * sizeof(Elf64_Phdr));
	return hash_add_bytes(key, file->path, strlen(file->path));
}

static bool recall_identity(uint64_t key, struct mapping_record *mapping)
{
	size_t count = __atomic_load_n(&identity_count, __ATOMIC_RELAXED);
	for (size_t i = 0; i < MIN(count, MAX_IDENTITIES); i++) {
		const struct identity *known = &identities[i];
		if (__atomic_load_n(&known->key, __ATOMIC_ACQUIRE) != key)
			continue;
		mapping->file_size = known->file_size;
		mapping->file_mtime_ns = known->file_mtime_ns;
		return true;
	}
	return false;
}

static void remember_identity(uint64_t key,
			      const struct mapping_record *mapping)
{
	size_t at = __atomic_fetch_add(&identity_count, 1, __ATOMIC_RELAXED);
	if (at >= MAX_IDENTITIES)
		return;
	identities[at].file_size = mapping->file_size;
	identities[at].file_mtime_ns = mapping->file_mtime_ns;
	__atomic_store_n(&identities[at].key, key, __ATOMIC_RELEASE);
}

static void identify(const struct object_file *file, int fd,
		     struct mapping_record *mapping)
{
	struct stat st;
	if (fd >= 0 && raw_fstat(fd, &st) == 0) {
		mapping->file_size = st.st_size;
		mapping->file_mtime_ns = timespec_to_ns(st.st_mtim);
	} else {
		mapping->file_mtime_ns = loaded_image_stamp(&file->image);
	}
	remember_identity(identity_key(file), mapping);
}

void object_file_keep(struct object_file *file, const char *name,
		      struct mapping_record *mapping)
{
	bool has_build_id = mapping->build_id.size;
	if (has_build_id ? !courier_is_available() ||
				   courier_is_claimed(key_of(mapping))
			 : recall_identity(identity_key(file), mapping))
		return;
	int fd = open_file(file, name, mapping);
	if (!has_build_id)
		identify(file, fd, mapping);
	send_once(file, fd, mapping);
	if (fd >= 0)
		raw_close(fd);
}

#include "collector/store/archive.h"

#include <elf.h>
#include <fcntl.h>
#include <libiberty/hashtab.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "collector/store/debug_files.h"
#include "collector/store/kept_files.h"
#include "collector/store/notes.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/format/archive_store.h"
#include "common/proc/process.h"
#include "common/safe/safe_io.h"

enum {
	// A process that outlives the run gets whole copies of the system's
	// binaries only up to this size, or a lingering helper would add
	// gigabytes to an experiment.
	MAX_LIVE_BINARY_SIZE = 32 << 20
};

// A binary that the program mapped. One that was mapped under several paths has
// an entry for each, since any of them may still lead to it.
struct wanted {
	char *key; // Its name in the archive, a line feed, and the path.
	struct mapping_record mapping; // Owns the build-id.
	// A process that outlives the run has it mapped. Nobody knows which of
	// its code will be sampled, so it is copied whole.
	bool is_live;
};

struct archive {
	enum archive_mode mode;
	uint64_t start_date_ns;
	htab_t wanted;
	struct kept_files *kept;
	struct id_list pids;
	// The pid of the process that we attached to, in our PID namespace and
	// in its own.
	pid_t attached_pid, attached_own_pid;
	int attached_tmp_fd;

	struct archive_store binaries; // Set while they are being written.
	bool needs_debug_files;
	struct error *failure; // The first.
};

static hashval_t hash_wanted(const void *wanted)
{
	return htab_hash_string(((const struct wanted *)wanted)->key);
}

static int same_wanted(const void *a, const void *b)
{
	return strcmp(((const struct wanted *)a)->key,
		      ((const struct wanted *)b)->key) == 0;
}

static void free_wanted(void *entry)
{
	struct wanted *wanted = entry;
	free(wanted->key);
	free((void *)wanted->mapping.build_id.data);
	free(wanted);
}

struct archive *archive_create(enum archive_mode mode)
{
	struct archive *archive = xmalloc(sizeof(*archive));
	*archive = (struct archive){
		.mode = mode,
		// This is compared with the times of files, which the kernel
		// takes from the coarse clock.
		.start_date_ns = raw_clock_ns(CLOCK_REALTIME_COARSE),
		.wanted =
			htab_create(31, hash_wanted, same_wanted, free_wanted),
		.kept = kept_files_create(),
		.attached_tmp_fd = -1,
	};
	return archive;
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	htab_delete(archive->wanted);
	kept_files_destroy(archive->kept);
	vector_deinit(&archive->pids);
	close_fd(&archive->attached_tmp_fd);
	free(archive);
}

struct binary_keeper archive_keeper(struct archive *archive)
{
	return archive->mode == ARCHIVE_NOTHING
		       ? (struct binary_keeper){ 0 }
		       : kept_files_keeper(archive->kept);
}

void archive_start(struct archive *archive, const char *whole_path)
{
	kept_files_start(archive->kept, whole_path);
}

void archive_wait_for_copies(struct archive *archive)
{
	kept_files_wait(archive->kept);
}

void archive_keep_file(struct archive *archive, const char *path)
{
	struct binary_identity identity;
	struct binary_keeper keeper = archive_keeper(archive);
	AUTO_FREE char *real_path = keeper.keep ? realpath(path, NULL) : NULL;
	int fd = real_path ? binary_open(real_path, &identity) : -1;
	if (fd >= 0)
		keeper.keep(keeper.context, fd, &identity, real_path);
}

void archive_attach(struct archive *archive, pid_t pid)
{
	archive->attached_pid = archive->attached_own_pid = pid;
	AUTO_FREE char *status = process_read(pid, "status", NULL);
	char *numbers = status ? strstr(status, "\nNSpid:") : NULL;
	// The line has the process's pid in each nested namespace, and its own
	// comes last.
	for (char *at = numbers ? strchr(numbers, ':') + 1 : NULL;
	     at && *at == '\t';)
		archive->attached_own_pid = (pid_t)strtol(at, &at, 10);
	AUTO_FREE char *tmp = xasprintf("/proc/%d/root/tmp", pid);
	archive->attached_tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static char *name_of(const struct mapping_record *mapping)
{
	struct file_identity identity = file_identity_of(mapping);
	return archive_name_of_binary(&identity);
}

static void want(struct archive *archive, const struct mapping_record *mapping,
		 bool is_live)
{
	AUTO_FREE char *name = name_of(mapping);
	struct wanted wanted = { concat(name, "\n", mapping->path, NULL),
				 *mapping, is_live };
	void **slot = htab_find_slot(archive->wanted, &wanted, INSERT);
	if (*slot) {
		((struct wanted *)*slot)->is_live |= is_live;
		free(wanted.key);
		return;
	}
	struct bytes id = mapping->build_id;
	wanted.mapping.build_id.data =
		id.size ? xmemdup(id.data, id.size, id.size) : NULL;
	wanted.mapping.path = wanted.key + strlen(name) + 1;
	*slot = xmemdup(&wanted, sizeof(wanted), sizeof(wanted));
}

static void want_all_mapped(struct archive *archive, char *maps)
{
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/');
		if (!path || !strstr(line, " r-xp "))
			continue;
		struct binary_identity file;
		AUTO(close_fd) int fd = binary_open(path, &file);
		if (fd < 0 || !file.is_elf ||
		    file.file_size > MAX_LIVE_BINARY_SIZE)
			continue;
		struct mapping_record mapping = {
			.flags = starts_with(lbasename(path), "liberprof-")
					 ? MAPPING_COLLECTOR
					 : 0,
			.path = path,
			.build_id = { file.build_id, file.build_id_size },
			.file_size = file.file_size,
			.file_mtime_ns = file.file_mtime_ns,
		};
		want(archive, &mapping, true);
	}
}

// Libraries, and even processes, are recorded only once a sample meets them, so
// the recordings do not yet list all that a survivor will need. A survivor is
// recognised by having its recording mapped.
void archive_add_survivors(struct archive *archive, const char *part_path)
{
	AUTO_FREE char *folder = realpath(part_path, NULL);
	if (!folder || archive->mode == ARCHIVE_NOTHING)
		return;
	AUTO_FREE char *path_start = concat(" ", folder, "/", NULL);
	struct id_list pids = process_list_ids("/proc");
	vector_for_each(pid, &pids) {
		AUTO_FREE char *maps = process_read(*pid, "maps", NULL);
		if (maps && *pid != getpid() && strstr(maps, path_start))
			want_all_mapped(archive, maps);
	}
	vector_deinit(&pids);
}

void archive_add(struct archive *archive, const struct meta_record *record)
{
	if (record->type == RECORD_IMAGE)
		vector_push(&archive->pids, (pid_t)record->image.pid);
	if (record->type == RECORD_MAPPING && record->mapping.path[0] == '/')
		want(archive, &record->mapping, false);
}

// Copies only an ELF file's segments, and removes the section table from its
// header. This is for our own preload library, whose frames are unwound but
// never shown. Its symbols and debug data would otherwise be most of a small
// experiment.
static bool write_segments(int out_fd, const void *context)
{
	int in_fd = *(const int *)context;
	Elf64_Ehdr header;
	if (pread(in_fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	size_t size = 0;
	Elf64_Phdr segment;
	for (size_t i = 0; i < header.e_phnum; i++)
		if (pread(in_fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) > 0)
			size = MAX(size, segment.p_offset + segment.p_filesz);
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	return sendfile(out_fd, in_fd, &(off_t){ 0 }, size) == (ssize_t)size &&
	       pwrite(out_fd, &header, sizeof(header), 0) == sizeof(header);
}

static void keep_first_failure(struct archive *archive, struct error *err)
{
	if (archive->failure)
		error_destroy(err);
	else
		archive->failure = err;
}

// Archives one wanted binary, from its path if that still leads to the same
// file, or else from a descriptor that was kept. By default a system binary is
// copied here only in the second case, or if a process that outlives the run
// has it mapped. Returns 1 so that htab_traverse() goes on.
static int store_binary(void **slot, void *context)
{
	struct archive *archive = context;
	const struct mapping_record *mapping =
		&((struct wanted *)*slot)->mapping;
	int fd = kept_files_find(archive->kept, mapping);
	bool may_stay = archive->mode == ARCHIVE_OWN &&
			!((struct wanted *)*slot)->is_live &&
			archive_is_system_path(mapping->path);
	if (may_stay && fd < 0)
		return 1;

	struct binary_identity identity;
	AUTO(close_fd) int own_fd = binary_open(mapping->path, &identity);
	if (own_fd >= 0 && binary_matches(&identity, mapping))
		fd = may_stay ? -1 : own_fd;
	// The binary is gone or need not be copied. If it is gone and has
	// samples, reports will say so.
	if (fd < 0)
		return 1;
	AUTO_FREE char *name = name_of(mapping);
	struct archive_store *store = &archive->binaries;
	if (mapping->flags & MAPPING_COLLECTOR) {
		keep_first_failure(
			archive,
			archive_store_add(store, name, write_segments, &fd));
		return 1;
	}
	size_t added_before = store->added_files;
	keep_first_failure(archive, archive_store_add_fd(store, name, fd));
	// The rank that copied a binary also sees to its debug files.
	if (store->added_files > added_before)
		archive->needs_debug_files |=
			archive->mode == ARCHIVE_SOURCES ||
			((archive->mode == ARCHIVE_ALL ||
			  !archive_is_system_path(mapping->path)) &&
			 debug_files_are_separate(fd));
	return 1;
}

// Archives the /tmp/perf-PID.map in which a JIT compiler named its code. Anyone
// can put a file in /tmp, so it must be a regular file of our own user, unless
// we are root. Unless we attached to the process, it must also be newer than
// the run's start: an older one is from an earlier process with the same pid.
static void store_jit_symbols(struct archive *archive,
			      struct archive_store *store, int tmp_fd,
			      pid_t pid)
{
	bool attached = pid == archive->attached_pid;
	AUTO_FREE char *source = archive_name_of_jit_map(
		attached ? archive->attached_own_pid : pid);
	AUTO(close_fd)
	int fd = openat(attached ? archive->attached_tmp_fd : tmp_fd, source,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) ||
	    (geteuid() && st.st_uid != geteuid()) ||
	    (!attached && timespec_to_ns(st.st_mtim) < archive->start_date_ns))
		return;
	AUTO_FREE char *name = archive_name_of_jit_map(pid);
	keep_first_failure(archive, archive_store_add_fd(store, name, fd));
}

static struct error *add_what_analyze_finds(const struct archive *archive,
					    const char *whole_path,
					    const char *part_path,
					    bool has_stacks)
{
	static const char *const words[] = { [ARCHIVE_OWN] = "on",
					     [ARCHIVE_ALL] = "ldobjects",
					     [ARCHIVE_SOURCES] = "src" };
	if (archive->needs_debug_files) {
		struct error *err =
			debug_files_archive(whole_path, words[archive->mode]);
		// That run of analyze has also made the reduced copies, unless
		// this is one rank's part of an MPI job.
		if (err || strcmp(whole_path, part_path) == 0)
			return err;
	}
	return has_stacks ? debug_files_archive(part_path, "system") : NULL;
}

void archive_write(struct archive *archive, const char *whole_path,
		   const char *part_path, bool has_stacks)
{
	if (archive->mode == ARCHIVE_NOTHING)
		return;
	AUTO_FREE char *whole_folder =
		concat(whole_path, "/" ARCHIVE_NAME, NULL);
	archive->binaries = (struct archive_store){ .folder = whole_folder,
						    .is_shared = true };
	struct kept_summary early = kept_files_finish(archive->kept);
	keep_first_failure(archive, early.failure);
	archive->needs_debug_files =
		early.has_separate_debug_files ||
		(early.has_copied && archive->mode == ARCHIVE_SOURCES);
	htab_traverse(archive->wanted, store_binary, archive);

	AUTO_FREE char *part_folder = concat(part_path, "/" ARCHIVE_NAME, NULL);
	struct archive_store part = { .folder = part_folder };
	AUTO(close_fd) int tmp_fd = open("/tmp", O_PATH | O_CLOEXEC);
	vector_for_each(pid, &archive->pids)
		store_jit_symbols(archive, &part, tmp_fd, *pid);

	keep_first_failure(archive,
			   add_what_analyze_finds(archive, whole_path,
						  part_path, has_stacks));
	note_error(TAKE(archive->failure),
		   "the archive is incomplete, so keep the files as they are");
}

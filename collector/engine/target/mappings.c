// A program may copy its code onto anonymous memory at the same address, to get
// huge pages. The kernel reports that just as it reports a JIT's memory where a
// library used to be, since it never reports an munmap(). So code of a file
// that anonymous memory has covered stays the file's, until a sample points
// into it. Then its bytes are compared with the file's, and that decides.
#include "collector/engine/target/mappings.h"

#include <unistd.h>

#include "collector/engine/target/maps.h"
#include "common/base/file.h"
#include "common/perf/mapping_kind.h"
#include "common/safe/affix.h"
#include "common/safe/safe_io.h"

enum {
	COMPARED_BYTES = 256,
	// The largest gap that linkers leave between an object's segments.
	MAX_SEGMENT_GAP = 2 << 20,
};

// Ask a living thread, because the maps of a main thread that has ended are
// empty.
static pid_t living_tid(const struct target_process *process)
{
	return process->threads ? process->threads->tid : process->pid;
}

static int open_mapped(const struct target_process *process,
		       const struct kernel_mapping *mapping,
		       struct binary_identity *identity_ret)
{
	return binary_open_mapped(living_tid(process), process->parent_pid,
				  mapping, identity_ret);
}

// Opens the region's file again, if it is still what it was.
static int open_region(const struct target_process *process,
		       const struct code_region *region,
		       struct binary_identity *identity_ret)
{
	struct mapping_record known =
		binary_describe(&region->identity, region->path);
	struct kernel_mapping mapping = { .start = region->start,
					  .size = region->end - region->start,
					  .inode = region->identity.inode,
					  .build_id = known.build_id,
					  .path = region->path };
	int fd = open_mapped(process, &mapping, identity_ret);
	if (fd < 0 || binary_matches(identity_ret, &known))
		return fd;
	close(fd);
	return -1;
}

// A file that our own path does not lead to may be out of reach by the time a
// sample needs it, so it is kept at once.
static void identify(struct target_process *process,
		     const struct kernel_mapping *mapping,
		     struct binary_identity *ret)
{
	const struct binary_keeper *keeper = &process->output->keeper;
	int fd = open_mapped(process, mapping, ret);
	if (fd >= 0 && keeper->keep && ret->is_elf &&
	    !binary_is_at(mapping->path, ret))
		keeper->keep(keeper->context, fd, ret, mapping->path);
	else
		close_fd(&fd);
}

// A JIT may map one file thousands of times, and looking for it is slow.
static bool is_known_as_generated(const struct target_process *process,
				  const struct kernel_mapping *mapping)
{
	return mapping->inode && mapping->inode == process->generated_inode;
}

// Whether a memfd or a deleted file is no binary. It then holds a JIT's code,
// or is a file of hugetlbfs with a copy of the program's.
static bool is_generated(const struct target_process *process,
			 const struct code_region *region,
			 enum mapping_kind kind)
{
	const struct binary_identity *identity = &region->identity;
	if (identity->is_elf || identity->build_id_size)
		return false;
	if (identity->file_size)
		return true;
	pid_t tid = living_tid(process);
	struct loaded_image image;
	uint8_t byte;
	if (!maps_read_memory(tid, region->start, &byte, 1))
		return kind == MAPPED_MEMFD;
	return !maps_find_image(tid, region->start, &image);
}

static void add_anonymous(struct target_process *process,
			  struct code_region region)
{
	AUTO(address_space_deinit)
	struct address_space covered = address_space_copy_files(
		&process->space, region.start, region.end);
	vector_for_each(part, &covered.regions) {
		const struct code_region *whole =
			address_space_find(&process->space, part->start);
		part->covered_ns = region.time_ns;
		part->is_likely_copy =
			(process->path && !strcmp(part->path, process->path)) ||
			(whole->start <= region.start &&
			 region.end <= whole->end);
	}
	region.path[0] = '\0';
	address_space_add(&process->space, region);
	vector_for_each(part, &covered.regions) {
		address_space_add(&process->space, *part);
		part->path = NULL;
	}
}

void mappings_add(struct target_process *process,
		  const struct kernel_mapping *mapping, uint64_t time_ns)
{
	struct code_region region = {
		.time_ns = time_ns,
		.start = mapping->start,
		.end = mapping->start + mapping->size,
		.file_offset = mapping->file_offset,
		.path = xstrdup(mapping->path),
		.identity.inode = mapping->inode,
	};
	bool is_deleted = path_cut_deleted_mark(region.path);
	struct kernel_mapping named = *mapping;
	named.path = region.path;
	enum mapping_kind kind = mapping_kind_of(&named);
	if (is_deleted && is_known_as_generated(process, mapping))
		kind = MAPPED_ANONYMOUS;
	if (kind == MAPPED_FILE || kind == MAPPED_MEMFD) {
		identify(process, &named, &region.identity);
		if (is_deleted && is_generated(process, &region, kind)) {
			process->generated_inode = mapping->inode;
			kind = MAPPED_ANONYMOUS;
		}
	} else if (kind == MAPPED_VDSO) {
		binary_vdso(&region.identity);
		region.file_offset = 0;
	}
	if (kind == MAPPED_ANONYMOUS)
		add_anonymous(process, region);
	else
		address_space_add(&process->space, region);
	process->generation++;
}

// If `neighbour` is part of an object whose code belongs where `line` is, adds
// that code. This finds text that was moved before we first saw the process.
static bool add_code_under(struct target_process *process,
			   const struct kernel_mapping *line,
			   const struct kernel_mapping *neighbour,
			   uint64_t time_ns)
{
	uint64_t gap =
		neighbour->start < line->start
			? line->start - neighbour->start - neighbour->size
			: neighbour->start - line->start - line->size;
	if (gap > MAX_SEGMENT_GAP || !neighbour->inode ||
	    neighbour->inode == line->inode)
		return false;
	AUTO_FREE char *path = xstrdup(neighbour->path);
	path_cut_deleted_mark(path);
	struct kernel_mapping named = *neighbour, code;
	named.path = path;
	if (mapping_kind_of(&named) == MAPPED_ANONYMOUS)
		return false;
	struct binary_identity identity;
	AUTO(close_fd) int fd = open_mapped(process, &named, &identity);
	if (fd < 0 || !binary_find_code(fd, neighbour, line, &code))
		return false;
	// The record of anonymous code that may follow must be the later one.
	mappings_add(process, &code, time_ns - 1);
	return true;
}

static bool is_known(const struct target_process *process,
		     const struct kernel_mapping *line)
{
	const struct code_region *first =
		address_space_find(&process->space, line->start);
	uint64_t last_byte = line->start + line->size - 1;
	return first && address_space_find(&process->space, last_byte) &&
	       (!line->inode || first->identity.inode == line->inode ||
		is_known_as_generated(process, line));
}

// Rebuilds the region's binary from the process's memory, and has it kept.
static void keep_from_memory(struct target_process *process,
			     struct code_region *region)
{
	const struct binary_keeper *keeper = &process->output->keeper;
	struct binary_identity *known = &region->identity, rebuilt;
	struct loaded_image image;
	if (!maps_find_image(living_tid(process), region->start, &image))
		return;
	// Another process may have had the same binary kept.
	if (!known->build_id_size && !known->file_size) {
		binary_identify_loaded(&image, known);
		if (keeper->use(keeper->context, known, region->path))
			return;
	}
	AUTO(close_fd) int memfd = loaded_image_rebuild(&image);
	int fd = memfd < 0 ? -1 : binary_reopen(memfd, &rebuilt);
	if (fd < 0)
		return;
	if (!known->build_id_size && !known->is_rebuilt)
		binary_mark_as_rebuilt(known, loaded_image_stamp(&image));
	binary_mark_as_rebuilt(&rebuilt, known->file_mtime_ns);
	// The process may have put another object there since.
	struct mapping_record mapping = binary_describe(known, region->path);
	if (known->build_id_size && !binary_matches(&rebuilt, &mapping)) {
		close(fd);
		return;
	}
	rebuilt.inode = known->inode;
	*known = rebuilt;
	keeper->keep(keeper->context, fd, known, region->path);
	keeper->use(keeper->context, known, region->path);
}

static void keep_binary(struct target_process *process,
			struct code_region *region)
{
	const struct binary_keeper *keeper = &process->output->keeper;
	if (!keeper->keep || region->path[0] != '/' ||
	    keeper->use(keeper->context, &region->identity, region->path))
		return;
	struct binary_identity identity;
	int fd = open_region(process, region, &identity);
	if (fd < 0) {
		keep_from_memory(process, region);
		return;
	}
	keeper->keep(keeper->context, fd, &identity, region->path);
	keeper->use(keeper->context, &identity, region->path);
}

void image_reread_mappings(struct target_process *process, uint64_t time_ns)
{
	AUTO(maps_deinit) struct maps maps = maps_read(living_tid(process));
	for (size_t i = 0; i < maps.lines.count; i++) {
		const struct kernel_mapping *line = &maps.lines.items[i];
		if (!line->is_code || is_known(process, line))
			continue;
		bool may_cover = line->inode ? path_has_deleted_mark(line->path)
					     : !starts_with(line->path, "[v");
		if (may_cover &&
		    !(i && add_code_under(process, line, line - 1, time_ns)) &&
		    i + 1 < maps.lines.count)
			add_code_under(process, line, line + 1, time_ns);
		mappings_add(process, line, time_ns);
		// The off-CPU watcher may write its sample after the process
		// has ended. So a binary that only memory has is kept at once.
		struct code_region *added =
			address_space_find(&process->space, line->start);
		if (!added->identity.file_size)
			keep_binary(process, added);
	}
}

static void write_region(struct target_process *process,
			 struct code_region *region)
{
	bool is_ours = starts_with(lbasename(region->path), COLLECTOR_PREFIX);
	if (!is_ours)
		keep_binary(process, region);
	struct meta_record record = {
		RECORD_MAPPING,
		.mapping = binary_describe(&region->identity, region->path),
	};
	record.mapping.time_ns = region->time_ns;
	record.mapping.start = region->start;
	record.mapping.size = region->end - region->start;
	record.mapping.file_offset = region->file_offset;
	record.mapping.flags = is_ours ? MAPPING_COLLECTOR : 0;
	if (!process->output->has_vdso &&
	    strcmp(region->path, VDSO_PATH) == 0) {
		record.mapping.contents = binary_vdso(&region->identity);
		process->output->has_vdso = true;
	}
	region->unwritten = false;
	if (process->followed)
		stream_write_meta(&process->meta, &record);
}

void mappings_write_new(struct target_process *process)
{
	vector_for_each(region, &process->space.regions)
		if (region->unwritten)
			write_region(process, region);
	process->written_generation = process->generation;
}

// Decides whether a covered region still has its file's code, by the bytes
// around `address`. If either side cannot be read, the likelier answer holds.
static void settle(struct target_process *process, struct code_region *region,
		   uint64_t address)
{
	static const uint8_t zeros[COMPARED_BYTES];
	uint8_t in_memory[COMPARED_BYTES], in_file[COMPARED_BYTES] = { 0 };
	address = ALIGN_DOWN(address, COMPARED_BYTES);
	bool is_readable =
		maps_read_memory(living_tid(process), address, in_memory,
				 COMPARED_BYTES) == COMPARED_BYTES;
	// Nothing has been put there yet.
	if (is_readable && memcmp(in_memory, zeros, COMPARED_BYTES) == 0)
		return;
	struct binary_identity identity;
	AUTO(close_fd)
	int fd = is_readable ? open_region(process, region, &identity) : -1;
	off_t offset = (off_t)(region->file_offset + address - region->start);
	bool is_copy = region->is_likely_copy;
	if (fd >= 0 && pread(fd, in_file, COMPARED_BYTES, offset) >= 0) {
		// A program copies whole pages or only its code, so the bytes
		// after the code's end may be zeros.
		size_t size = COMPARED_BYTES;
		while (!in_memory[size - 1])
			size--;
		is_copy = memcmp(in_memory, in_file, size) == 0;
	}
	if (!is_copy) {
		// The file's code may have run before it was covered.
		if (region->unwritten)
			write_region(process, region);
		region->path[0] = '\0';
		region->identity = (struct binary_identity){ 0 };
		region->time_ns = region->covered_ns;
		write_region(process, region);
	}
	region->covered_ns = 0;
}

bool mappings_is_code(void *context, uint64_t address)
{
	struct target_process *process = context;
	struct code_region *region =
		address_space_find(&process->space, address);
	if (region && region->covered_ns)
		settle(process, region, address);
	return region;
}

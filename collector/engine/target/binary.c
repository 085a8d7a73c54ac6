#include "collector/engine/target/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/proc/process.h"
#include "common/safe/elf_note.h"
#include "common/safe/safe_io.h"

static void set_build_id(struct binary_identity *identity, struct bytes id)
{
	if (!id.size || id.size > sizeof(identity->build_id))
		return;
	memcpy(identity->build_id, id.data, id.size);
	identity->build_id_size = id.size;
}

static void search_notes(Elf_Data *notes, struct binary_identity *identity)
{
	GElf_Nhdr header;
	size_t name_at, id_at;
	for (size_t at = 0;
	     (at = gelf_getnote(notes, at, &header, &name_at, &id_at));) {
		const uint8_t *bytes = notes->d_buf;
		if (header.n_type == NT_GNU_BUILD_ID &&
		    header.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name_at, ELF_NOTE_GNU, header.n_namesz))
			set_build_id(identity,
				     (struct bytes){ bytes + id_at,
						     header.n_descsz });
	}
}

// Finds the build-id in the note segments, and not the sections, so as to agree
// with the kernel and the preload library. It releases `elf`.
static void read_build_id(Elf *elf, struct binary_identity *identity)
{
	identity->is_elf = elf_kind(elf) == ELF_K_ELF;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_NOTE)
			continue;
		search_notes(
			elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
					     segment.p_filesz,
					     segment.p_align == 8 ? ELF_T_NHDR8
								  : ELF_T_NHDR),
			identity);
	}
	elf_end(elf);
}

int binary_open(const char *path, struct binary_identity *identity_ret)
{
	// Check the type first, because merely opening a device can have
	// effects.
	struct stat st;
	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -1;
	fstat(fd, &st);
	*identity_ret = (struct binary_identity){
		.file_size = st.st_size,
		.file_mtime_ns = timespec_to_ns(st.st_mtim),
		.device = st.st_dev,
		.inode = st.st_ino,
	};
	elf_version(EV_CURRENT);
	read_build_id(elf_begin(fd, ELF_C_READ, NULL), identity_ret);
	return fd;
}

int binary_reopen(int fd, struct binary_identity *identity_ret)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	return binary_open(link, identity_ret);
}

void binary_mark_as_rebuilt(struct binary_identity *identity, uint64_t stamp)
{
	identity->is_rebuilt = true;
	identity->file_size = 0;
	identity->file_mtime_ns = identity->build_id_size ? 0 : stamp;
}

void binary_identify_loaded(const struct loaded_image *image,
			    struct binary_identity *identity)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		if (segment->p_type != PT_NOTE)
			continue;
		uint8_t bytes[512];
		struct reader notes = {
			.data = bytes,
			.size = image->read(
				image, image->bias + segment->p_vaddr, bytes,
				MIN(segment->p_filesz, sizeof(bytes)))
		};
		for (struct elf_note note;
		     elf_note_next(&notes, segment, &note);)
			if (note.type == NT_GNU_BUILD_ID &&
			    elf_note_is_by(&note, "GNU"))
				set_build_id(identity, note.value);
	}
	binary_mark_as_rebuilt(identity, identity->build_id_size
						 ? 0
						 : loaded_image_stamp(image));
}

struct mapping_record binary_describe(const struct binary_identity *identity,
				      const char *path)
{
	return (struct mapping_record){
		.path = path,
		.build_id = { identity->build_id, identity->build_id_size },
		.file_size = identity->file_size,
		.file_mtime_ns = identity->file_mtime_ns,
	};
}

static bool has_build_id(const struct binary_identity *identity,
			 struct bytes id)
{
	return identity->build_id_size == id.size &&
	       memcmp(identity->build_id, id.data, id.size) == 0;
}

bool binary_matches(const struct binary_identity *identity,
		    const struct mapping_record *mapping)
{
	if (mapping->build_id.size)
		return has_build_id(identity, mapping->build_id);
	return identity->file_size == mapping->file_size &&
	       identity->file_mtime_ns == mapping->file_mtime_ns;
}

bool binary_is_at(const char *path, const struct binary_identity *identity)
{
	struct stat st;
	return stat(path, &st) == 0 && st.st_dev == identity->device &&
	       st.st_ino == identity->inode;
}

// Takes over `path`.
static int open_if_mapped(char *path, const struct kernel_mapping *mapping,
			  struct binary_identity *ret)
{
	int fd = binary_open(path, ret);
	free(path);
	if (fd < 0 ||
	    (mapping->build_id.size ? has_build_id(ret, mapping->build_id)
				    : ret->inode == mapping->inode))
		return fd;
	close(fd);
	return -1;
}

// A program that loads a memfd or a deleted file often still has it open.
static int open_among_descriptors(pid_t tid,
				  const struct kernel_mapping *mapping,
				  struct binary_identity *ret)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", tid);
	struct id_list numbers = process_list_ids(folder);
	int fd = -1;
	for (size_t i = 0; i < numbers.count && fd < 0; i++) {
		AUTO_FREE char *link =
			xasprintf("%s/%d", folder, numbers.items[i]);
		char target[PATH_MAX] = "";
		if (readlink(link, target, sizeof(target) - 1) > 0 &&
		    path_cut_deleted_mark(target) &&
		    strcmp(target, mapping->path) == 0)
			fd = open_if_mapped(TAKE(link), mapping, ret);
	}
	vector_deinit(&numbers);
	return fd;
}

int binary_open_mapped(pid_t tid, pid_t parent_pid,
		       const struct kernel_mapping *mapping,
		       struct binary_identity *identity_ret)
{
	const char *path = mapping->path;
	int fd = open_if_mapped(xasprintf("/proc/%d/root%s", tid, path),
				mapping, identity_ret);
	if (fd < 0)
		fd = open_if_mapped(xstrdup(path), mapping, identity_ret);
	if (fd < 0)
		fd = open_if_mapped(
			xasprintf("/proc/%d/root%s", parent_pid, path), mapping,
			identity_ret);
	// The remaining ways work even for a deleted file. Opening a link of
	// map_files needs privileges.
	if (fd < 0)
		fd = open_if_mapped(xasprintf("/proc/%d/exe", tid), mapping,
				    identity_ret);
	if (fd < 0)
		fd = open_if_mapped(xasprintf("/proc/%d/map_files/%" PRIx64
					      "-%" PRIx64,
					      tid, mapping->start,
					      mapping->start + mapping->size),
				    mapping, identity_ret);
	if (fd < 0)
		fd = open_among_descriptors(tid, mapping, identity_ret);
	if (fd < 0) {
		*identity_ret =
			(struct binary_identity){ .inode = mapping->inode };
		set_build_id(identity_ret, mapping->build_id);
	}
	return fd;
}

// Finds the load bias from one mapping of the file. Two segments may share a
// page of the file, and then only one of them is code.
static bool find_bias(Elf *elf, const struct kernel_mapping *part,
		      uint64_t *ret)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t first =
			ALIGN_DOWN(segment.p_offset, (uint64_t)getpagesize());
		if (segment.p_type == PT_LOAD &&
		    !(segment.p_flags & PF_X) == !part->is_code &&
		    first <= part->file_offset &&
		    part->file_offset < segment.p_offset + segment.p_filesz) {
			*ret = part->start - part->file_offset +
			       segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

bool binary_find_code(int fd, const struct kernel_mapping *part,
		      const struct kernel_mapping *range,
		      struct kernel_mapping *ret)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uint64_t bias = 0, page_size = getpagesize();
	bool has_bias = find_bias(elf, part, &bias), found = false;
	GElf_Phdr segment;
	for (int i = 0; has_bias && !found && gelf_getphdr(elf, i, &segment);
	     i++) {
		uint64_t address = bias + segment.p_vaddr;
		uint64_t start =
			MAX(ALIGN_DOWN(address, page_size), range->start);
		uint64_t end =
			MIN(ALIGN_UP(address + segment.p_filesz, page_size),
			    range->start + range->size);
		found = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
			start < end;
		*ret = *part;
		ret->start = start;
		ret->size = end - start;
		ret->file_offset = segment.p_offset + start - address;
	}
	elf_end(elf);
	return found;
}

struct bytes binary_vdso(struct binary_identity *identity_ret)
{
	*identity_ret = (struct binary_identity){ 0 };
	struct bytes vdso = process_own_vdso();
	if (!vdso.size)
		return vdso;
	AUTO_FREE char *copy = xmemdup(vdso.data, vdso.size, vdso.size);
	elf_version(EV_CURRENT);
	read_build_id(elf_memory(copy, vdso.size), identity_ret);
	return vdso;
}

#include "collector/engine/target/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/proc/process.h"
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

// Whether `path`, as `collect` sees the file system, leads to this file.
static bool is_at(const char *path, const struct binary_identity *identity)
{
	struct stat st;
	return stat(path, &st) == 0 && st.st_dev == identity->device &&
	       st.st_ino == identity->inode;
}

void binary_find_mapped(pid_t pid, const struct kernel_mapping *mapping,
			const struct binary_keeper *keeper,
			struct binary_identity *ret)
{
	AUTO_FREE char *under_its_root =
		xasprintf("/proc/%d/root%s", pid, mapping->path);
	// The next two paths work even for a deleted file. Opening the second
	// needs privileges.
	AUTO_FREE char *executable = xasprintf("/proc/%d/exe", pid);
	AUTO_FREE char *by_address =
		xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
			  mapping->start, mapping->start + mapping->size);
	const char *paths[] = { under_its_root, mapping->path, executable,
				by_address };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = binary_open(paths[i], ret);
		if (fd < 0)
			continue;
		bool found = mapping->build_id.size
				     ? has_build_id(ret, mapping->build_id)
				     : ret->inode == mapping->inode;
		if (found && ret->is_elf && !is_at(mapping->path, ret))
			keeper->keep(keeper->context, fd, ret);
		else
			close(fd);
		if (found)
			return;
	}
	*ret = (struct binary_identity){ 0 };
	set_build_id(ret, mapping->build_id);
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

#include "analyzer/object/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "common/arch/arch.h"
#include "common/base/parallel.h"
#include "config.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

enum {
	COMPRESSED_WITH_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older elf.h lacks.
	// Neither zlib nor zstd reaches this on real debug data, so a section
	// that claims more is damaged.
	MAX_COMPRESSION_RATIO = 2048,
};

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static struct elf_file *accept_or_close(struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    !arch_find(header->e_machine)) {
		elf_file_close(file);
		errno = ENOEXEC;
		return NULL;
	}
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (size > 0)
		file->build_id = (struct bytes){ id, size };
	return file;
}

// A profile can have more files than a process may hold open, and a mapped file
// needs no descriptor. But libdw finds split DWARF in the folder to which the
// descriptor of its Elf leads when it starts. So every Elf is begun on this one
// number, which is pointed at the right file for as long as a call needs it.
static int shared_fd = -1;
static pthread_mutex_t shared_fd_lock = PTHREAD_MUTEX_INITIALIZER;

// Call with the lock held. On failure it returns false with errno set.
static bool point_shared_fd_at(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	if (shared_fd < 0) {
		shared_fd = fd;
		return true;
	}
	bool ok = dup3(fd, shared_fd, O_CLOEXEC) >= 0;
	close(fd);
	return ok;
}

// The path comes from an experiment, and merely opening a device can have
// effects. So this is checked first.
static bool is_regular_file(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return false;
	errno = ENOEXEC;
	return S_ISREG(status.st_mode);
}

// Call with the lock held. The file is mapped privately and writably, because
// elf_file_begin_dwarf() edits section headers in memory.
static struct elf_file *begin_on_path(const char *path)
{
	struct stat status;
	if (!point_shared_fd_at(path) || fstat(shared_fd, &status) < 0)
		return NULL;
	struct elf_file *file = XCNEW(struct elf_file);
	file->path = xstrdup(path);
	file->size = status.st_size;
	file->mtime_ns =
		status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	file->inode = status.st_ino;
	file->elf = elf_begin(shared_fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	// Where mapping failed, libelf would read from the descriptor later.
	// This makes it read everything at once.
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF &&
	    !elf_rawfile(file->elf, NULL)) {
		elf_file_close(file);
		errno = ENOMEM;
		return NULL;
	}
	return file;
}

struct elf_file *elf_file_open(const char *path)
{
	if (!is_regular_file(path))
		return NULL;
	pthread_mutex_lock(&shared_fd_lock);
	struct elf_file *file = begin_on_path(path);
	pthread_mutex_unlock(&shared_fd_lock);
	return file ? accept_or_close(file) : NULL;
}

struct elf_file *elf_file_of_bytes(struct bytes contents)
{
	if (!contents.size)
		return NULL;
	struct elf_file *file = XCNEW(struct elf_file);
	char *copy = xmemdup(contents.data, contents.size, contents.size);
	vector_push(&file->buffers, copy);
	file->size = contents.size;
	file->elf = elf_memory(copy, contents.size);
	return accept_or_close(file);
}

uint8_t *elf_file_blank_image(size_t size)
{
	void *image = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (image == MAP_FAILED)
		return NULL;
	// A huge page for each small part would fill the gaps with memory.
	madvise(image, size, MADV_NOHUGEPAGE);
	return image;
}

struct elf_file *elf_file_of_parts(struct bytes contents,
				   const struct range_index *parts)
{
	uint8_t *image = elf_file_blank_image(contents.size);
	if (!image)
		return NULL;
	vector_for_each(part, parts)
		memcpy(image + part->start, contents.data + part->start,
		       part->end - part->start);
	struct elf_file *file = XCNEW(struct elf_file);
	file->image = image;
	file->parts = parts;
	file->size = contents.size;
	file->elf = elf_memory((char *)image, contents.size);
	return accept_or_close(file);
}

struct elf_file *elf_file_clone(const struct elf_file *file)
{
	if (!file)
		return NULL;
	if (file->parts)
		return elf_file_of_parts(elf_file_bytes(file), file->parts);
	struct elf_file *clone = file->path ? elf_file_open(file->path) : NULL;
	if (clone && clone->inode == file->inode && clone->size == file->size &&
	    clone->mtime_ns == file->mtime_ns)
		return clone;
	// The file is in memory, or has been replaced since it was opened.
	elf_file_close(clone);
	return elf_file_of_bytes(elf_file_bytes(file));
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	if (file->image)
		munmap(file->image, file->size);
	free(file->path);
	vector_for_each(buffer, &file->buffers)
		free(*buffer);
	vector_deinit(&file->buffers);
	free(file);
}

char *elf_file_real_path(const struct elf_file *file)
{
	return file->path ? realpath(file->path, NULL) : NULL;
}

struct bytes elf_file_bytes(const struct elf_file *file)
{
	size_t size;
	const char *data = elf_rawfile(file->elf, &size);
	return (struct bytes){ (const uint8_t *)data, data ? size : 0 };
}

const char *elf_file_section_name(const struct elf_file *file,
				  const GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return "";
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name,
			  GElf_Shdr *header_ret)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header) || !header.sh_size ||
		    header.sh_type == SHT_NOBITS ||
		    strcmp(elf_file_section_name(file, &header), name) != 0)
			continue;
		if (header_ret)
			*header_ret = header;
		return at;
	}
	return NULL;
}

struct bytes elf_section_bytes(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return (struct bytes){ 0 };
	return (struct bytes){ data->d_buf, data->d_size };
}

bool elf_file_has_debug_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *plain = concat(".debug_", name, NULL);
	AUTO_FREE char *packed = concat(".zdebug_", name, NULL);
	return elf_file_section(file, plain, NULL) ||
	       elf_file_section(file, packed, NULL);
}

// Prefers libdeflate, which is faster. zlib would add 40 ms to every report
// that reads libc's debug file.
static bool inflate_zlib(struct bytes packed, void *out, size_t size)
{
#ifdef HAVE_LIBDEFLATE
	struct libdeflate_decompressor *inflater =
		libdeflate_alloc_decompressor();
	bool ok = inflater && libdeflate_zlib_decompress(
				      inflater, packed.data, packed.size, out,
				      size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return ok;
#else
	uLongf written = size;
	return uncompress(out, &written, packed.data, packed.size) == Z_OK &&
	       written == size;
#endif
}

static bool inflate_bytes(uint32_t format, struct bytes packed, void *out,
			  size_t size)
{
	if (format == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, size, packed.data, packed.size) ==
		       size;
	return format == ELFCOMPRESS_ZLIB && inflate_zlib(packed, out, size);
}

struct inflation {
	Elf_Scn *section;
	uint32_t format;
	struct bytes packed;
	void *out;
	size_t size;
	bool succeeded;
};

DEFINE_VECTOR(inflations, struct inflation);

// Allocates the buffer for a compressed section and queues the work; returns
// false if its header is damaged. We decompress sections ourselves because
// libelf supports zstd only from version 0.189.
static bool plan_inflation(struct elf_file *file, Elf_Scn *section,
			   struct inflations *inflations)
{
	struct reader r = reader_of(elf_section_bytes(section));
	Elf64_Chdr packing;
	if (!reader_copy(&r, &packing, sizeof(packing)) ||
	    packing.ch_size / MAX_COMPRESSION_RATIO > r.size)
		return false;
	void *out = xmalloc(packing.ch_size);
	vector_push(&file->buffers, out);
	vector_push(inflations,
		    (struct inflation){
			    .section = section,
			    .format = packing.ch_type,
			    .packed = { r.data + r.offset, reader_left(&r) },
			    .out = out,
			    .size = packing.ch_size });
	return true;
}

static void inflate_one(void *jobs, size_t index)
{
	struct inflation *job = (struct inflation *)jobs + index;
	job->succeeded =
		inflate_bytes(job->format, job->packed, job->out, job->size);
}

static void present(Elf_Data *data, const struct inflation *job)
{
	if (!data)
		return;
	data->d_buf = job->out;
	data->d_size = job->size;
	data->d_type = ELF_T_BYTE;
}

// Decompresses the queued sections, and makes libelf present each as an
// ordinary section. One that fails is marked as having no contents.
static void inflate_sections(struct inflations *inflations)
{
	// .debug_info alone is about half of the work, so a third thread would
	// gain nothing.
	parallel_for(MIN(parallel_thread_count(0), 2), inflations->count,
		     inflate_one, inflations->items);
	vector_for_each(job, inflations) {
		GElf_Shdr header;
		gelf_getshdr(job->section, &header);
		if (job->succeeded) {
			// libdw reads a section through elf_getdata() up to
			// version 0.188, and through elf_rawdata() after it.
			present(elf_rawdata(job->section, NULL), job);
			present(elf_getdata(job->section, NULL), job);
			header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		} else {
			header.sh_type = SHT_NOBITS;
		}
		gelf_update_shdr(job->section, &header);
	}
	vector_deinit(inflations);
}

static bool is_listed(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

Dwarf *elf_file_begin_dwarf(struct elf_file *file, const char *const *names)
{
	struct inflations inflations = { 0 };
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
		if (!gelf_getshdr(at, &header))
			continue;
		const char *name = elf_file_section_name(file, &header);
		const char *kind = strstr(name, "debug_");
		// .gnu_debugaltlink is hidden along with the unwanted debug
		// sections. Otherwise libdw would open the file that it names
		// without checking the build-id.
		if (!kind && strcmp(name, ".gnu_debugaltlink") != 0)
			continue;
		if (!kind || !is_listed(kind + strlen("debug_"), names) ||
		    ((header.sh_flags & SHF_COMPRESSED) &&
		     !plan_inflation(file, at, &inflations)))
			header.sh_type = SHT_NOBITS; // Hides it from libdw.
		gelf_update_shdr(at, &header);
	}
	inflate_sections(&inflations);
	return file->dwarf = elf_file_new_dwarf(file);
}

Dwarf *elf_file_new_dwarf(const struct elf_file *file)
{
	pthread_mutex_lock(&shared_fd_lock);
	// If the file has gone, libdw must not search beside another one.
	if (file->path &&
	    !(is_regular_file(file->path) && point_shared_fd_at(file->path)))
		point_shared_fd_at("/");
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	pthread_mutex_unlock(&shared_fd_lock);
	return dwarf;
}

// The rebuilt file has each read-only segment at its original offset, so the
// mapping records fit it. The original's section headers were never loaded, so
// new ones follow the segments, for the notes, the code and the dynamic
// symbols.
#include "common/safe/loaded_image.h"

#include <string.h>
#include <sys/resource.h>

#include "common/safe/hash.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	PIECE_SIZE = 256 << 10,
	// This much of the start of a segment of constants is always copied,
	// since it has the headers and notes.
	KEPT_CONSTANT_BYTES = 1 << 20,
	// The null section, the symbols, their names and the sections' names.
	FIXED_SECTIONS = 4,
};

static const char section_names[] =
	"\0.text\0.note\0.dynsym\0.dynstr\0.shstrtab";

enum name_offset {
	NAME_TEXT = 1,
	NAME_NOTE = NAME_TEXT + sizeof(".text"),
	NAME_DYNSYM = NAME_NOTE + sizeof(".note"),
	NAME_DYNSTR = NAME_DYNSYM + sizeof(".dynsym"),
	NAME_SHSTRTAB = NAME_DYNSTR + sizeof(".dynstr"),
};

// This is mapped memory, because a signal handler has little stack.
struct job {
	const struct loaded_image *image;
	int fd;
	uint64_t hash;
	uint64_t end; // Of what has been written.
	Elf64_Shdr sections[MAX_LOADED_SEGMENTS + FIXED_SECTIONS];
	size_t section_count;
	uint8_t piece[PIECE_SIZE], piece_of_file[PIECE_SIZE];
};

// Takes `size` bytes from job->piece, which belong at `offset` in the file.
typedef bool piece_visitor(struct job *job, uint64_t offset, size_t size);

#define for_each_segment(segment, image)                    \
	for (const Elf64_Phdr *segment = (image)->segments; \
	     segment < (image)->segments + (image)->segment_count; segment++)

static bool read_exactly(const struct loaded_image *image, uint64_t address,
			 void *ret, size_t size)
{
	return image->read(image, address, ret, size) == size;
}

bool loaded_image_read_segments(struct loaded_image *image, uint64_t address)
{
	Elf64_Ehdr header;
	if (!read_exactly(image, address, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	image->segment_count = MIN(header.e_phnum, MAX_LOADED_SEGMENTS);
	return read_exactly(image, address + header.e_phoff, image->segments,
			    image->segment_count * sizeof(Elf64_Phdr));
}

static struct job *job_create(const struct loaded_image *image, int fd)
{
	struct job *job = raw_allocate(sizeof(*job));
	if (job) {
		job->image = image;
		job->fd = fd;
	}
	return job;
}

static bool visit_memory(struct job *job, uint64_t address, uint64_t size,
			 uint64_t offset, piece_visitor *visit)
{
	for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
		size_t count = MIN(size - done, PIECE_SIZE);
		if (!read_exactly(job->image, address + done, job->piece,
				  count) ||
		    !visit(job, offset + done, count))
			return false;
	}
	return true;
}

static bool is_copied(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD &&
	       (segment->p_flags & (PF_W | PF_X)) != PF_W;
}

// Visits the first `limit` bytes of each segment that is code or is read-only.
static bool visit_segments(struct job *job, uint64_t limit,
			   piece_visitor *visit)
{
	for_each_segment(segment, job->image)
	{
		if (is_copied(segment) &&
		    !visit_memory(job, job->image->bias + segment->p_vaddr,
				  MIN(segment->p_filesz, limit),
				  segment->p_offset, visit))
			return false;
	}
	return true;
}

static bool hash_piece(struct job *job, uint64_t offset, size_t size)
{
	job->hash = hash_add_bytes(job->hash + offset, job->piece, size);
	return true;
}

uint64_t loaded_image_stamp(const struct loaded_image *image)
{
	struct job *job = job_create(image, -1);
	// The top bits are cleared, so that the stamp is a plausible time.
	uint64_t stamp = job && visit_segments(job, UINT64_MAX, hash_piece)
				 ? job->hash >> 4 | 1
				 : 0;
	raw_unmap(job, sizeof(*job));
	return stamp;
}

static bool compare_piece(struct job *job, uint64_t offset, size_t size)
{
	return raw_syscall(SYS_pread64, job->fd, job->piece_of_file, size,
			   offset) == (long)size &&
	       memcmp(job->piece, job->piece_of_file, size) == 0;
}

bool loaded_image_is_of_file(const struct loaded_image *image, int fd,
			     uint64_t limit)
{
	struct job *job = job_create(image, fd);
	bool is_same = job && visit_segments(job, limit, compare_piece);
	raw_unmap(job, sizeof(*job));
	return is_same;
}

static bool write_at(struct job *job, uint64_t offset, const void *data,
		     size_t size)
{
	job->end = MAX(job->end, offset + size);
	// Writing past RLIMIT_FSIZE would raise SIGXFSZ, even in a memfd.
	return job->end <= raw_limit(RLIMIT_FSIZE) &&
	       raw_syscall(SYS_pwrite64, job->fd, data, size, offset) ==
		       (long)size;
}

static bool write_piece(struct job *job, uint64_t offset, size_t size)
{
	return write_at(job, offset, job->piece, size);
}

// Returns the value of a tag in the dynamic section, or 0.
static uint64_t dynamic_value(const struct loaded_image *image, int64_t tag)
{
	for_each_segment(segment, image)
	{
		if (segment->p_type != PT_DYNAMIC)
			continue;
		uint64_t start = image->bias + segment->p_vaddr;
		Elf64_Dyn entry;
		for (uint64_t at = 0;
		     at < segment->p_filesz &&
		     read_exactly(image, start + at, &entry, sizeof(entry)) &&
		     entry.d_tag != DT_NULL;
		     at += sizeof(entry)) {
			if (entry.d_tag == tag)
				return entry.d_un.d_val;
		}
	}
	return 0;
}

// glibc adds the load bias to the addresses in a writable dynamic section, and
// other loaders do not.
static uint64_t dynamic_address(const struct loaded_image *image, int64_t tag)
{
	uint64_t value = dynamic_value(image, tag);
	return value && value < image->bias ? value + image->bias : value;
}

// No tag gives the number of dynamic symbols, so it comes from a hash table. In
// a GNU table, each bucket has the index of the first symbol of its chain, and
// an odd hash marks a chain's last symbol. The last chain ends the symbols.
static uint64_t count_symbols(struct job *job)
{
	const struct loaded_image *image = job->image;
	uint64_t table = dynamic_address(image, DT_HASH);
	uint32_t word;
	if (table)
		return read_exactly(image, table + 4, &word, 4) ? word : 0;

	struct {
		uint32_t bucket_count, first_symbol, filter_words, shift;
	} header;
	table = dynamic_address(image, DT_GNU_HASH);
	if (!table || !read_exactly(image, table, &header, sizeof(header)))
		return 0;
	uint64_t at = table + sizeof(header) + 8ULL * header.filter_words;
	uint64_t chains = at + 4ULL * header.bucket_count, last = 0;
	for (; at < chains; at += PIECE_SIZE) {
		size_t size = MIN(chains - at, PIECE_SIZE);
		if (!read_exactly(image, at, job->piece, size))
			return 0;
		for (size_t i = 0; i < size; i += 4) {
			memcpy(&word, job->piece + i, 4);
			last = MAX(last, word);
		}
	}
	if (last < header.first_symbol)
		return header.first_symbol;
	for (; read_exactly(image, chains + 4 * (last - header.first_symbol),
			    &word, 4);
	     last++) {
		if (word & 1)
			return last + 1;
	}
	return 0;
}

// Adds the header of a section whose contents are about to be appended to the
// file, and returns their offset.
static uint64_t append_section(struct job *job, Elf64_Shdr section)
{
	section.sh_offset = ALIGN_UP(job->end, 8);
	job->sections[job->section_count++] = section;
	return section.sh_offset;
}

// The symbols and their names get copies of their own, because patchelf moves
// them into a writable segment.
static bool append_symbols(struct job *job)
{
	const struct loaded_image *image = job->image;
	Elf64_Shdr symbols = {
		.sh_name = NAME_DYNSYM,
		.sh_type = SHT_DYNSYM,
		.sh_size = count_symbols(job) * sizeof(Elf64_Sym),
		.sh_link = job->section_count + 1,
		.sh_info = 1,
		.sh_addralign = 8,
		.sh_entsize = sizeof(Elf64_Sym),
	};
	Elf64_Shdr names = { .sh_name = NAME_DYNSTR,
			     .sh_type = SHT_STRTAB,
			     .sh_size = dynamic_value(image, DT_STRSZ) };
	return !symbols.sh_size ||
	       (visit_memory(job, dynamic_address(image, DT_SYMTAB),
			     symbols.sh_size, append_section(job, symbols),
			     write_piece) &&
		visit_memory(job, dynamic_address(image, DT_STRTAB),
			     names.sh_size, append_section(job, names),
			     write_piece));
}

// Returns the ELF address at which the unwind tables start, or 0 if that is not
// known. The fifth byte of .eh_frame_hdr starts the distance to .eh_frame,
// which some linkers put first.
static uint64_t find_unwind_tables(const struct loaded_image *image)
{
	enum {
		PC_RELATIVE_32_BITS = 0x1b
	};
	struct {
		uint8_t version, encodings[3];
		int32_t distance;
	} header;
	for_each_segment(segment, image)
	{
		if (segment->p_type == PT_GNU_EH_FRAME &&
		    read_exactly(image, image->bias + segment->p_vaddr, &header,
				 sizeof(header)) &&
		    header.encodings[0] == PC_RELATIVE_32_BITS)
			return segment->p_vaddr + MIN(header.distance + 4, 0);
	}
	return 0;
}

// Constants, such as code for a GPU, can be most of a large library. No report
// needs them, so those that come before the unwind tables are left out.
static bool write_segments(struct job *job)
{
	const struct loaded_image *image = job->image;
	uint64_t tables = find_unwind_tables(image);
	for_each_segment(segment, image)
	{
		if (!is_copied(segment))
			continue;
		uint64_t size = segment->p_filesz,
			 rest = tables - segment->p_vaddr;
		if ((segment->p_flags & PF_X) || rest >= size)
			rest = 0;
		uint64_t address = image->bias + segment->p_vaddr;
		if (!visit_memory(job, address, MIN(rest, KEPT_CONSTANT_BYTES),
				  segment->p_offset, write_piece) ||
		    !visit_memory(job, address + rest, size - rest,
				  segment->p_offset + rest, write_piece))
			return false;
	}
	return true;
}

// Adds a section for each segment of code or of notes.
static void add_segment_sections(struct job *job)
{
	for_each_segment(segment, job->image)
	{
		bool is_code =
			segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
		if (!is_code && segment->p_type != PT_NOTE)
			continue;
		job->sections[job->section_count++] = (Elf64_Shdr){
			.sh_name = is_code ? NAME_TEXT : NAME_NOTE,
			.sh_type = is_code ? SHT_PROGBITS : SHT_NOTE,
			.sh_flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0),
			.sh_addr = segment->p_vaddr,
			.sh_offset = segment->p_offset,
			.sh_size = segment->p_filesz,
			.sh_addralign = is_code ? 1 : segment->p_align,
		};
	}
}

static bool read_header(const struct loaded_image *image, Elf64_Ehdr *ret)
{
	for_each_segment(segment, image)
	{
		if (segment->p_type == PT_LOAD && !segment->p_offset)
			return read_exactly(image,
					    image->bias + segment->p_vaddr, ret,
					    sizeof(*ret));
	}
	return false;
}

static bool write_file(struct job *job)
{
	const struct loaded_image *image = job->image;
	Elf64_Ehdr header;
	job->section_count = 1;
	add_segment_sections(job);
	if (!read_header(image, &header) || !write_segments(job) ||
	    !append_symbols(job))
		return false;
	Elf64_Shdr names = { .sh_name = NAME_SHSTRTAB,
			     .sh_type = SHT_STRTAB,
			     .sh_size = sizeof(section_names) };
	if (!write_at(job, append_section(job, names), section_names,
		      sizeof(section_names)))
		return false;

	size_t segments_size = image->segment_count * sizeof(Elf64_Phdr);
	header.e_phoff = ALIGN_UP(job->end, 8);
	header.e_phnum = image->segment_count;
	header.e_shoff = header.e_phoff + segments_size;
	header.e_shentsize = sizeof(Elf64_Shdr);
	header.e_shnum = job->section_count;
	header.e_shstrndx = job->section_count - 1;
	return write_at(job, header.e_phoff, image->segments, segments_size) &&
	       write_at(job, header.e_shoff, job->sections,
			job->section_count * sizeof(Elf64_Shdr)) &&
	       write_at(job, 0, &header, sizeof(header));
}

int loaded_image_rebuild(const struct loaded_image *image)
{
	int fd = (int)raw_syscall(SYS_memfd_create, "erprof", MFD_CLOEXEC);
	if (fd < 0)
		return -1;
	struct job *job = job_create(image, fd);
	bool is_whole = job && write_file(job);
	raw_unmap(job, sizeof(*job));
	if (!is_whole)
		raw_close(fd);
	return is_whole ? fd : -1;
}

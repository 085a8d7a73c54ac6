#include "collector/preload/loaded_object.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "collector/preload/object_file.h"
#include "collector/preload/process.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/safe/elf_note.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	MAX_NOTE_BYTES = 512,
	MAX_VDSO_SIZE = 1 << 18
};

struct object {
	struct object_file file;
	uint8_t notes[MAX_NOTE_BYTES];
	// The fields that are the same for each of its executable segments.
	struct mapping_record mapping;
	struct known_object extent;
};

static uint64_t vdso_start, program_headers, program_header_count, page_size;

void loaded_object_init(void)
{
	vdso_start = getauxval(AT_SYSINFO_EHDR);
	program_headers = getauxval(AT_PHDR);
	program_header_count = getauxval(AT_PHNUM);
	page_size = getauxval(AT_PAGESZ);
}

static bool read_exactly(uint64_t address, void *ret, size_t size)
{
	return memory_read(address, ret, size) == size;
}

static size_t read_image(const struct loaded_image *image, uint64_t address,
			 void *ret, size_t size)
{
	(void)image;
	return memory_read(address, ret, size);
}

static bool read_segments(struct object_file *file, uint64_t start)
{
	struct loaded_image *image = &file->image;
	if (!file->is_program)
		return loaded_image_read_segments(image, start);
	image->segment_count = MIN(program_header_count, MAX_LOADED_SEGMENTS);
	return read_exactly(program_headers, image->segments,
			    image->segment_count * sizeof(Elf64_Phdr));
}

static void find_build_id(struct object *object, const Elf64_Phdr *segment)
{
	uint64_t address = object->file.image.bias + segment->p_vaddr;
	struct reader notes = {
		.data = object->notes,
		.size = memory_read(address, object->notes,
				    MIN(segment->p_filesz, MAX_NOTE_BYTES)),
	};
	for (struct elf_note note; elf_note_next(&notes, segment, &note);) {
		if (note.type == NT_GNU_BUILD_ID &&
		    elf_note_is_by(&note, "GNU")) {
			object->mapping.build_id = note.value;
			object->extent.fingerprint_address =
				address + (note.value.data - object->notes);
			return;
		}
	}
}

bool loaded_program_is_go(void)
{
	const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
	size_t count = getauxval(AT_PHNUM);
	for (const Elf64_Phdr *at = segments; at < segments + count; at++) {
		uint64_t address = _r_debug.r_map->l_addr + at->p_vaddr;
		size_t size = MIN(at->p_filesz, MAX_NOTE_BYTES);
		if (at->p_type == PT_NOTE && memory_is_readable(address) &&
		    memory_is_readable(address + size - 1) &&
		    elf_notes_are_of_go(
			    (struct bytes){ (const uint8_t *)address, size },
			    at))
			return true;
	}
	return false;
}

// Finds the object's address range, code range, build-id and .eh_frame_hdr from
// its program headers.
static void measure(struct object *object)
{
	struct known_object *extent = &object->extent;
	*extent = (struct known_object){ .start = UINT64_MAX,
					 .code_start = UINT64_MAX,
					 .bias = object->file.image.bias };
	for (size_t i = 0; i < object->file.image.segment_count; i++) {
		const Elf64_Phdr *segment = &object->file.image.segments[i];
		if (segment->p_type == PT_NOTE &&
		    !object->mapping.build_id.size)
			find_build_id(object, segment);
		if (segment->p_type == PT_GNU_EH_FRAME)
			extent->eh_frame_header =
				object->file.image.bias + segment->p_vaddr;
		if (segment->p_type != PT_LOAD)
			continue;
		uint64_t start = object->file.image.bias + segment->p_vaddr;
		uint64_t end = start + segment->p_memsz;
		extent->start =
			MIN(extent->start, ALIGN_DOWN(start, page_size));
		extent->end = MAX(extent->end, ALIGN_UP(end, page_size));
		if (segment->p_flags & PF_X) {
			extent->code_start = MIN(extent->code_start, start);
			extent->code_end = MAX(extent->code_end, end);
		}
	}

	// The start of the build-id serves to notice later that another object
	// has taken this one's place. It is usable only if it is in the
	// object's first page, which is sure to be mapped then too.
	struct bytes id = object->mapping.build_id;
	size_t size = sizeof(extent->fingerprint);
	if (id.size >= size &&
	    extent->fingerprint_address - object->file.image.bias <=
		    SMALLEST_PAGE - size)
		memcpy(&extent->fingerprint, id.data, size);
	else
		extent->fingerprint_address = 0;
}

static void find_holes(const struct object *object, struct loaded_object *ret)
{
	uint64_t end = object->extent.start;
	for (size_t i = 0; i < object->file.image.segment_count; i++) {
		const Elf64_Phdr *segment = &object->file.image.segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		uint64_t address = object->file.image.bias + segment->p_vaddr;
		uint64_t start = ALIGN_DOWN(address, page_size);
		if (start > end && ret->hole_count < MAX_HOLES) {
			ret->holes[ret->hole_count].start = end;
			ret->holes[ret->hole_count++].end = start;
		}
		end = MAX(end, ALIGN_UP(address + segment->p_memsz, page_size));
	}
}

static void describe_vdso(struct mapping_record *mapping)
{
	// The vDSO has no file, so its bytes go into the recording. One copy is
	// enough if later records can refer to it by build-id. A forked child
	// inherits this flag, and rightly so, since it shares the recording.
	static bool saved;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)vdso_start;
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	mapping->path = "[vdso]";
	if ((!saved || !mapping->build_id.size) && size <= MAX_VDSO_SIZE &&
	    memory_is_readable(vdso_start + size - 1))
		mapping->contents =
			(struct bytes){ (const uint8_t *)header, size };
	saved = true;
}

static bool is_our_library(const char *path)
{
	return !strncmp(last_path_part(path), COLLECTOR_PREFIX,
			strlen(COLLECTOR_PREFIX));
}

static void describe_file(struct object *object, const char *name)
{
	struct mapping_record *mapping = &object->mapping;
	object_file_find_path(&object->file, name);
	mapping->path = object->file.path;
	object->extent.is_collector =
		is_our_library(mapping->path) ||
		(object->extent.start <= (uint64_t)&vdso_start &&
		 (uint64_t)&vdso_start < object->extent.end);
	if (object->extent.is_collector)
		mapping->flags = MAPPING_COLLECTOR;
	// `collect` finds our own libraries by their paths.
	if (!object->extent.is_collector || !mapping->build_id.size)
		object_file_keep(&object->file, name, mapping);
}

bool loaded_object_record(struct thread *thread, uint64_t link_map,
			  uint64_t start, struct loaded_object *ret)
{
	struct link_map link;
	struct object object;
	object.file.is_program = link_map == (uint64_t)_r_debug.r_map;
	object.file.image.read = read_image;
	// A position-independent object has its ELF header at the load bias.
	// One that was linked for a fixed address has it at `start`.
	if (!read_exactly(link_map, &link, sizeof(link)) ||
	    !(read_segments(&object.file, link.l_addr) ||
	      read_segments(&object.file, start)))
		return false;
	object.file.image.bias = link.l_addr;
	object.mapping =
		(struct mapping_record){ .time_ns = thread->sample.time_ns };
	measure(&object);
	if (object.extent.start >= object.extent.end)
		return false;
	// The main program is never unloaded, so there is no need to check for
	// that.
	if (object.file.is_program)
		object.extent.fingerprint_address = 0;
	if (object.extent.start == vdso_start)
		describe_vdso(&object.mapping);
	else
		describe_file(&object, link.l_name);

	struct meta_record record = { RECORD_MAPPING,
				      .mapping = object.mapping };
	for (size_t i = 0; i < object.file.image.segment_count; i++) {
		const Elf64_Phdr *segment = &object.file.image.segments[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		record.mapping.start =
			object.file.image.bias + segment->p_vaddr;
		record.mapping.size = segment->p_memsz;
		record.mapping.file_offset = segment->p_offset;
		process_write(thread, &record);
	}
	ret->hole_count = 0;
	// The loader reserves the gaps in the objects that it maps. The kernel,
	// which maps the program and the loader, leaves them free.
	if (object.file.is_program || link.l_addr == _r_debug.r_ldbase)
		find_holes(&object, ret);
	ret->whole = object.extent;
	ret->whole.last_end = object.extent.end;
	ret->whole.has_holes = ret->hole_count;
	return true;
}

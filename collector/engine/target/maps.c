#include "collector/engine/target/maps.h"

#include <sys/uio.h>
#include <unistd.h>

#include "common/proc/process.h"

// Parses "START-END rwxp OFFSET MAJOR:MINOR INODE PATH".
static bool parse_line(char *line, struct kernel_mapping *ret)
{
	*ret = (struct kernel_mapping){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	ret->size = strtoull(line + 1, &line, 16) - ret->start;
	if (strlen(line) < sizeof(" rwxp"))
		return false;
	ret->is_code = line[3] == 'x';
	ret->file_offset = strtoull(line + 5, &line, 16);
	line = strchrnul(line + strspn(line, " "), ' ');
	ret->inode = strtoull(line, &line, 10);
	ret->path = line + strspn(line, " ");
	return true;
}

struct maps maps_read(pid_t tid)
{
	struct maps maps = { .text = process_read(tid, "maps", NULL) };
	for (char *rest = maps.text, *line; (line = strsep(&rest, "\n"));) {
		struct kernel_mapping mapping;
		if (parse_line(line, &mapping))
			vector_push(&maps.lines, mapping);
	}
	return maps;
}

void maps_deinit(struct maps *maps)
{
	free(maps->text);
	vector_deinit(&maps->lines);
}

size_t maps_read_memory(pid_t tid, uint64_t address, void *ret, size_t size)
{
	struct iovec to = { ret, size }, from = { (void *)address, size };
	ssize_t count = process_vm_readv(tid, &to, 1, &from, 1, 0);
	return MAX(count, 0);
}

static size_t read_image(const struct loaded_image *image, uint64_t address,
			 void *ret, size_t size)
{
	return maps_read_memory(image->tid, address, ret, size);
}

// Whether there is an ELF header at `header`, of an object with code in the
// page of `address`.
static bool try_header(struct loaded_image *image, uint64_t header,
		       uint64_t address)
{
	if (!loaded_image_read_segments(image, header))
		return false;
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (!segment->p_offset)
			image->bias = header - segment->p_vaddr;
		uint64_t start = image->bias + segment->p_vaddr;
		if ((segment->p_flags & PF_X) &&
		    ALIGN_DOWN(start, (uint64_t)getpagesize()) <= address &&
		    address < start + segment->p_memsz)
			return true;
	}
	return false;
}

bool maps_find_image(pid_t tid, uint64_t address, struct loaded_image *ret)
{
	*ret = (struct loaded_image){ .read = read_image, .tid = tid };
	AUTO(maps_deinit) struct maps maps = maps_read(tid);
	const struct kernel_mapping *lines = maps.lines.items;
	size_t end = PARTITION_POINT(i, 0, maps.lines.count,
				     lines[i].start <= address);
	// Several segments of a small file may all map its first page, so the
	// nearest header need not be the right one.
	for (size_t i = end; i--;) {
		if (lines[i].inode && lines[i].inode == lines[end - 1].inode &&
		    !lines[i].file_offset &&
		    try_header(ret, lines[i].start, address))
			return true;
	}
	return false;
}

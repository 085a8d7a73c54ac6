#include "common/safe/program_kind.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "common/safe/elf_note.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"
#include "common/safe/writer.h"

enum {
	SCRIPT_LINE_SIZE = 256, // What the kernel reads of a "#!" line.
	MAX_SCRIPT_NESTING = 4,
	MAX_DYNAMIC_ENTRIES = 512,
	// Most programs have their ELF headers, loader's path and notes in
	// their first kilobyte. The buffer is on the stack, and must stay
	// small: a crash handler may call exec() from a small signal stack.
	WINDOW_SIZE = 1024,
};

// A file, and the part of it that was read last.
struct window {
	int fd;
	uint64_t offset;
	size_t size;
	uint8_t bytes[WINDOW_SIZE];
};

// Returns up to `size` bytes of the file, reading only if the window does not
// hold them. They are valid until the next call.
static struct bytes look_at(struct window *file, uint64_t offset, size_t size)
{
	size = MIN(size, WINDOW_SIZE);
	if (offset < file->offset || offset - file->offset > file->size ||
	    size > file->size - (offset - file->offset)) {
		long count = raw_syscall(SYS_pread64, file->fd, file->bytes,
					 WINDOW_SIZE, offset);
		file->offset = offset;
		file->size = MAX(count, 0);
	}
	size_t start = offset - file->offset;
	return (struct bytes){ file->bytes + start,
			       MIN(size, file->size - start) };
}

static bool read_at(struct window *file, uint64_t offset, void *ret,
		    size_t size)
{
	struct bytes found = look_at(file, offset, size);
	memset(ret, 0, size);
	memcpy(ret, found.data, found.size);
	return found.size == size;
}

static bool is_glibc_loader(struct window *file, const Elf64_Phdr *segment)
{
	char tail[64];
	size_t size = MIN(segment->p_filesz, sizeof(tail));
	if (!size ||
	    !read_at(file, segment->p_offset + segment->p_filesz - size, tail,
		     size))
		return false;
	tail[size - 1] = '\0';
	const char *name = tail;
	for (const char *c = tail; *c; c++) {
		if (*c == '/')
			name = c + 1;
	}
	return strncmp(name, "ld-", 3) == 0 &&
	       strncmp(name, "ld-musl", 7) != 0 &&
	       strncmp(name, "ld-uClibc", 9) != 0;
}

// The dynamic loader can be run as a program, and has no PT_INTERP, just as a
// static PIE has none. Only the loader has a DT_SONAME.
static bool has_soname(struct window *file, const Elf64_Phdr *segment)
{
	Elf64_Dyn entry;
	for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
		if (!read_at(file, segment->p_offset + i * sizeof(entry),
			     &entry, sizeof(entry)) ||
		    entry.d_tag == DT_NULL)
			return false;
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static enum program_kind kind_of_elf(struct window *file,
				     const Elf64_Ehdr *header)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_machine != ARCH_HOST)
		return PROGRAM_OTHER_ARCH;

	enum program_kind kind = PROGRAM_STATIC;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment;
		if (!read_at(file, header->e_phoff + i * sizeof(segment),
			     &segment, sizeof(segment)))
			return PROGRAM_UNKNOWN;
		if (segment.p_type == PT_NOTE &&
		    elf_notes_are_of_go(
			    look_at(file, segment.p_offset, segment.p_filesz),
			    &segment))
			return PROGRAM_GO;
		if (segment.p_type == PT_INTERP)
			kind = is_glibc_loader(file, &segment)
				       ? PROGRAM_DYNAMIC
				       : PROGRAM_OTHER_LIBC;
		else if (segment.p_type == PT_DYNAMIC &&
			 kind == PROGRAM_STATIC && has_soname(file, &segment))
			kind = PROGRAM_DYNAMIC;
	}
	return kind;
}

static bool gains_privileges(const char *path, const struct stat *st)
{
	long user = raw_syscall(SYS_getuid);
	if ((st->st_mode & S_ISUID) && st->st_uid != user)
		return true;
	if ((st->st_mode & S_ISGID) && (st->st_mode & S_IXGRP) &&
	    st->st_gid != raw_syscall(SYS_getgid))
		return true;
	return user != 0 && raw_syscall(SYS_getxattr, path,
					"security.capability", NULL, 0) > 0;
}

// Cuts the interpreter's path out of a "#!" line.
static const char *interpreter_of(char *line)
{
	char *start = line + 2;
	while (*start == ' ' || *start == '\t')
		start++;
	char *end = start;
	while (*end && *end != ' ' && *end != '\t' && *end != '\n')
		end++;
	*end = '\0';
	return start;
}

enum program_kind program_kind_of(const char *path)
{
	union {
		Elf64_Ehdr elf;
		char text[SCRIPT_LINE_SIZE + 1];
	} start;
	struct window file;

	for (int depth = 0; depth <= MAX_SCRIPT_NESTING; depth++) {
		struct stat st;
		if (raw_stat(path, &st) < 0 || !S_ISREG(st.st_mode))
			return PROGRAM_UNKNOWN;
		bool is_privileged = gains_privileges(path, &st);
		file.fd = raw_open(path, O_RDONLY, 0);
		file.offset = file.size = 0;
		// After a script, `path` points into `start`, so it must not be
		// used once this has read into `start`.
		read_at(&file, 0, &start, SCRIPT_LINE_SIZE);
		start.text[SCRIPT_LINE_SIZE] = '\0';

		bool is_script = strncmp(start.text, "#!", 2) == 0;
		enum program_kind kind = PROGRAM_UNKNOWN;
		if (!is_script && is_privileged)
			kind = PROGRAM_PRIVILEGED;
		else if (memcmp(start.text, ELFMAG, SELFMAG) == 0)
			kind = kind_of_elf(&file, &start.elf);
		if (file.fd >= 0)
			raw_close(file.fd);
		if (!is_script)
			return kind;
		path = interpreter_of(start.text);
	}
	return PROGRAM_UNKNOWN;
}

const char *program_kind_phrase(enum program_kind kind)
{
	static const char *const phrases[] = {
		[PROGRAM_UNKNOWN] = "of an unknown kind",
		[PROGRAM_DYNAMIC] = "dynamically linked",
		[PROGRAM_STATIC] = "statically linked",
		[PROGRAM_GO] = "a Go program",
		[PROGRAM_OTHER_ARCH] = "32-bit or for another architecture",
		[PROGRAM_OTHER_LIBC] = "linked with musl or another C library",
		[PROGRAM_PRIVILEGED] =
			"setuid, setgid or has file capabilities",
	};
	return phrases[kind];
}

static bool is_executable_file(const char *path)
{
	struct stat st;
	return raw_stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	       raw_syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

bool program_find(const char *name, const char *search_path, char ret[PATH_MAX])
{
	if (strchr(name, '/'))
		search_path = "";
	else if (!search_path)
		search_path = "/bin:/usr/bin";

	for (const char *entry = search_path;;) {
		const char *colon = strchr(entry, ':');
		size_t length = colon ? (size_t)(colon - entry) : strlen(entry);
		struct writer path = writer_of(ret, PATH_MAX);
		writer_bytes(&path, entry, length);
		if (length)
			writer_u8(&path, '/');
		writer_text(&path, name);
		if (writer_string(&path) && is_executable_file(ret))
			return true;
		if (!colon)
			return false;
		entry = colon + 1;
	}
}

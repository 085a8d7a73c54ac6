#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "analyzer/object/elf_file.h"
#include "common/base/buffer.h"
#include "testsuite/unit/unit.h"

// The values of ch_type.
enum packing {
	PLAIN,
	WITH_ZLIB,
	WITH_ZSTD
};

// One DWARF 4 unit, whose line table puts address 0x1000 at line 42 of a.c.
static const char debug_abbrev[] = "\1\x11\0\x10\x17\0\0";
static const char debug_info[] = "\x0c\0\0\0\4\0\0\0\0\0\x08\1\0\0\0";
static const char debug_line[] =
	"\x34\0\0\0\4\0\x1b\0\0\0" // The lengths and the version.
	"\1\1\1\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1" // The opcodes.
	"\0a.c\0\0\0\0\0" // No folder, and one file.
	"\0\x09\2\0\x10\0\0\0\0\0\0" // Set the address.
	"\3\x29\1\2\4\0\1\1"; // Add 41 lines, emit, add 4 bytes, and end.
static const char names[] =
	"\0.shstrtab\0.debug_abbrev\0.debug_info\0.debug_line";

static Elf64_Shdr add_section(struct buffer *file, const char *name,
			      const char *text, size_t size,
			      enum packing packing)
{
	while (file->count % 8)
		vector_push(file, 0);
	Elf64_Shdr header = {
		.sh_name = (char *)memmem(names, sizeof(names), name,
					  strlen(name)) -
			   names,
		.sh_type = text == names ? SHT_STRTAB : SHT_PROGBITS,
		.sh_flags = packing ? SHF_COMPRESSED : 0,
		.sh_offset = file->count,
		.sh_addralign = packing ? 8 : 1,
	};
	uint8_t packed[256];
	uLongf packed_size = sizeof(packed);
	if (packing == WITH_ZLIB)
		compress(packed, &packed_size, (const Bytef *)text, size);
	else
		packed_size = ZSTD_compress(packed, packed_size, text, size, 1);
	if (packing) {
		Elf64_Chdr start = { .ch_type = packing,
				     .ch_size = size,
				     .ch_addralign = 1 };
		buffer_append(file, &start, sizeof(start));
		buffer_append(file, packed, packed_size);
	} else {
		buffer_append(file, text, size);
	}
	header.sh_size = file->count - header.sh_offset;
	return header;
}

static void write_elf(const char *path, enum packing packing)
{
	Elf64_Shdr sections[5] = { 0 };
	Elf64_Ehdr header = { .e_ident = ELFMAG "\2\1\1",
			      .e_type = ET_DYN,
			      .e_machine = EM_X86_64,
			      .e_version = EV_CURRENT,
			      .e_ehsize = sizeof(header),
			      .e_shoff = sizeof(header),
			      .e_shentsize = sizeof(*sections),
			      .e_shnum = ARRAY_SIZE(sections),
			      .e_shstrndx = 1 };
	AUTO(buffer_deinit) struct buffer file = { 0 };
	buffer_append(&file, &header, sizeof(header));
	buffer_append(&file, sections, sizeof(sections));
	sections[1] =
		add_section(&file, ".shstrtab", names, sizeof(names), PLAIN);
	sections[2] = add_section(&file, ".debug_abbrev", debug_abbrev,
				  sizeof(debug_abbrev), packing);
	sections[3] = add_section(&file, ".debug_info", debug_info,
				  sizeof(debug_info), packing);
	sections[4] = add_section(&file, ".debug_line", debug_line,
				  sizeof(debug_line) - 1, packing);
	memcpy(file.items + header.e_shoff, sections, sizeof(sections));
	FILE *out = fopen(path, "w");
	ck_assert_int_eq(fwrite(file.items, file.count, 1, out), 1);
	fclose(out);
}

static int line_in(Dwarf *dwarf)
{
	Dwarf_Die unit;
	int line = 0;
	ck_assert_msg(dwarf && dwarf_offdie(dwarf, 11, &unit), "%s",
		      dwarf_errmsg(-1));
	dwarf_lineno(dwarf_getsrc_die(&unit, 0x1002), &line);
	return line;
}

static const char *const wanted[] = { "abbrev", "info", "line", NULL };

START_TEST(libdw_reads_lines_however_they_are_compressed)
{
	write_elf("a.so", _i);
	struct elf_file *file = elf_file_open("a.so");
	ck_assert_int_eq(line_in(elf_file_begin_dwarf(file, wanted)), 42);
	Dwarf *second = elf_file_new_dwarf(file);
	ck_assert_int_eq(line_in(second), 42);
	dwarf_end(second);
	elf_file_close(file);
}
END_TEST

START_TEST(open_files_hold_no_descriptors)
{
	write_elf("a.so", PLAIN);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
	struct elf_file *files[100];
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		ck_assert_ptr_nonnull(files[i] = elf_file_open("a.so"));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		ck_assert_int_eq(
			line_in(elf_file_begin_dwarf(files[i], wanted)), 42);
		elf_file_close(files[i]);
	}
}
END_TEST

START_TEST(a_clone_is_of_the_file_that_was_opened)
{
	write_elf("a.so", PLAIN);
	struct elf_file *file = elf_file_open("a.so");
	write_elf("new.so", WITH_ZLIB);
	rename("new.so", "a.so");
	struct elf_file *clone = elf_file_clone(file);
	ck_assert_int_eq(clone->size, file->size);
	ck_assert_int_eq(line_in(elf_file_begin_dwarf(clone, wanted)), 42);
	elf_file_close(clone);
	elf_file_close(file);
}
END_TEST

START_TEST(a_failure_to_open_gives_its_cause)
{
	write_elf("a.so", PLAIN);
	ck_assert(!elf_file_open("absent") && errno == ENOENT);
	fclose(fopen("empty", "w"));
	ck_assert(!elf_file_open("empty") && errno == ENOEXEC);
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	int cause = elf_file_open("a.so") ? 0 : errno;
	setrlimit(RLIMIT_NOFILE, &limit);
	ck_assert_int_eq(cause, EMFILE);
}
END_TEST

SUITE(elf_file)
{
	tcase_add_loop_test(tests,
			    libdw_reads_lines_however_they_are_compressed,
			    PLAIN, WITH_ZSTD + 1);
	tcase_add_test(tests, open_files_hold_no_descriptors);
	tcase_add_test(tests, a_clone_is_of_the_file_that_was_opened);
	tcase_add_test(tests, a_failure_to_open_gives_its_cause);
}

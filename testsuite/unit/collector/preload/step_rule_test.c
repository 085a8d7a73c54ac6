// The rules that traced events are unwound by, against libdw's reading of the
// same CFI.
#include "collector/preload/trace/step_rule.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "testsuite/unit/unit.h"

struct library {
	const char *path;
	uint64_t bias, code_start, code_end, header, end;
};

static int find_libc(struct dl_phdr_info *info, UNUSED size_t size, void *ret)
{
	struct library *libc = ret;
	if (!strstr(info->dlpi_name, "/libc.so"))
		return 0;
	*libc = (struct library){ info->dlpi_name, .bias = info->dlpi_addr };
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uint64_t start = libc->bias + segment->p_vaddr;
		libc->end = MAX(libc->end, start + segment->p_memsz);
		if (segment->p_type == PT_GNU_EH_FRAME)
			libc->header = start;
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
			libc->code_start = start;
			libc->code_end = start + segment->p_memsz;
		}
	}
	return 1;
}

static int32_t saved_offset(Dwarf_Frame *frame, unsigned number)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	ck_assert_int_eq(dwarf_frame_register(frame, (int)number, room,
					      &operations, &count),
			 0);
	return count == 2 ? (int32_t)operations[1].number : 0;
}

static void check_rule(struct step_rule rule, Dwarf_Frame *frame)
{
	Dwarf_Op *cfa;
	size_t count;
	ck_assert_int_eq(dwarf_frame_cfa(frame, &cfa, &count), 0);
	ck_assert_uint_eq(cfa->number, rule.kind == STEP_FROM_SP
					       ? arch_sp(ARCH_HOST)
					       : arch_fp(ARCH_HOST));
	ck_assert_int_eq((int64_t)cfa->number2, rule.cfa_offset);
	ck_assert_int_eq(saved_offset(frame, arch_fp(ARCH_HOST)),
			 rule.fp_offset);
	ck_assert_int_eq(
		saved_offset(frame, dwarf_frame_info(frame, NULL, NULL, NULL)),
		rule.return_offset);
}

START_TEST(rules_of_libc_match_libdw)
{
	struct library libc;
	ck_assert(dl_iterate_phdr(find_libc, &libc));
	elf_version(EV_CURRENT);
	int fd = open(libc.path, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	ck_assert_ptr_nonnull(cfi);

	size_t covered = 0, usable = 0;
	for (uint64_t pc = libc.code_start; pc < libc.code_end; pc += 97) {
		struct step_rule rule =
			step_rule_find(libc.header, libc.end, pc);
		Dwarf_Frame *frame = NULL;
		bool has_cfi =
			dwarf_cfi_addrframe(cfi, pc - libc.bias, &frame) == 0;
		ck_assert_int_eq(has_cfi, rule.kind != STEP_NO_CFI);
		covered += has_cfi;
		if (rule.kind <= STEP_FROM_FP) {
			check_rule(rule, frame);
			usable++;
		}
		free(frame);
	}
	ck_assert_uint_gt(usable, covered * 99 / 100);
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
}
END_TEST

SUITE(step_rule)
{
	tcase_set_timeout(tests, 60);
	tcase_add_test(tests, rules_of_libc_match_libdw);
}

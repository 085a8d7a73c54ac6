// The fuzzer's entry points, the list of targets, and what the targets share.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analyzer/object/elf_file.h"
#include "common/base/file.h"
#include "common/base/vector.h"
#include "testsuite/fuzz/fuzz.h"

#define TARGET_OPTION "--target="

struct target {
	const char *name;
	fuzz_fn *run;
};

static VECTOR(struct target) targets;
static fuzz_fn *chosen;
// Failures are reported on a copy of standard error, since libFuzzer may close
// the original.
static int report_fd;

void fuzz_register(const char *name, fuzz_fn *run)
{
	vector_push(&targets, (struct target){ name, run });
}

void fuzz_fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	dprintf(report_fd, "broken invariant: %s\n", xvasprintf(format, args));
	va_end(args);
	abort();
}

bool fuzz_succeeded(struct error *err)
{
	REQUIRE(!err || *error_message(err));
	bool succeeded = !err;
	error_destroy(err);
	return succeeded;
}

void fuzz_write_file(const char *path, struct bytes contents)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0);
	REQUIRE(write(fd, contents.data, contents.size) ==
		(ssize_t)contents.size);
	close(fd);
}

void fuzz_start_experiment(const char *from, const char *to)
{
	if (mkdir("input.er", 0700) < 0)
		return;
	AUTO(file_unmap) struct bytes file = { 0 };
	REQUIRE(!file_map(AT_FDCWD, from, &file));
	fuzz_write_file(to, file);
}

uint32_t fuzz_hash(struct bytes input)
{
	return crc32_z(0, input.data, input.size);
}

// Keeps analyze from opening the C library's debug file, which would take
// nearly all the time of every run.
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker's names.
__typeof__(elf_file_open) __real_elf_file_open, __wrap_elf_file_open;

struct elf_file *__wrap_elf_file_open(const char *path)
{
	return strstr(path, "/usr/lib/debug/") ? NULL
					       : __real_elf_file_open(path);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Selects the target that --target names. Without that option, it lists the
// targets.
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	report_fd = dup(STDERR_FILENO);
	vector_for_each(target, &targets) {
		AUTO_FREE char *option =
			concat(TARGET_OPTION, target->name, NULL);
		if (*argc > 1 && strcmp((*argv)[1], option) == 0)
			chosen = target->run;
	}
	if (chosen)
		return 0;
	vector_for_each(target, &targets)
		puts(target->name);
	exit(*argc > 1 ? 2 : 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xmemdup(data, size, size + 1);
	chosen((struct bytes){ data, size }, text);
	return 0;
}

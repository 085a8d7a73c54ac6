// testsuite/fuzz/fuzz.h: what the libFuzzer targets share.
//
// One program holds them all, and --target=NAME chooses. It runs in a folder of
// its own that holds the stored experiments; testsuite/fuzz/run makes it.
#ifndef ERPROF_FUZZ_H
#define ERPROF_FUZZ_H

#include "common/base/alloc.h"
#include "common/base/error.h"
#include "common/safe/reader.h"

// `text` is the same input with a NUL after it, and may be changed.
typedef void fuzz_fn(struct bytes input, char *text);

void fuzz_register(const char *name, fuzz_fn *run);

// Opens the body of a target.
#define FUZZ_TARGET(name)                                              \
	static fuzz_fn fuzz_##name;                                    \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		fuzz_register(#name, fuzz_##name);                     \
	}                                                              \
	static void fuzz_##name(struct bytes input UNUSED, char *text UNUSED)

_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1, 2);

#define REQUIRE(condition)     \
	((condition) ? (void)0 \
		     : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, #condition))

// Consumes `err`, which must say something if there is one.
bool fuzz_succeeded(struct error *err);

void fuzz_write_file(const char *path, struct bytes contents);

// Makes the folder input.er, once, and copies a file into it.
void fuzz_start_experiment(const char *from, const char *to);

uint32_t fuzz_hash(struct bytes input);

// Reads every sample of an input, and for one in 16 goes on to fuzz_analyze(),
// which takes far longer.
void fuzz_read(const char *path, struct bytes input);

// Choices for fuzz_analyze(). Any other number picks some other reports.
enum fuzz_reports {
	FUZZ_COUNTS,
	FUZZ_STUDIES,
	FUZZ_JSON,
};

// Loads an input as analyze does, and runs a few of the reports.
void fuzz_analyze(const char *path, size_t choice);

#endif

# Needs clang; testsuite/fuzz/run builds it.
EXTRA_PROGRAMS = fuzzer
CLEANFILES += fuzzer
fuzzer_SOURCES = \
	testsuite/fuzz/command_targets.c \
	testsuite/fuzz/counter_targets.c \
	testsuite/fuzz/fuzz.h \
	testsuite/fuzz/input_targets.c \
	testsuite/fuzz/main.c \
	testsuite/fuzz/recording_targets.c \
	testsuite/fuzz/unwind_targets.c
# libFuzzer wants some coverage, even where the rest of the build has none.
fuzzer_CFLAGS = $(AM_CFLAGS) -fsanitize-coverage=inline-8bit-counters,pc-table
fuzzer_LDFLAGS = -fsanitize=fuzzer -Wl,--wrap=elf_file_open
fuzzer_LDADD = libanalyzer.a libhwcbuilder.a $(HWCTABLES_ARCHIVES) \
	$(COMMON_ARCHIVES) $(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS)

EXTRA_DIST += testsuite/fuzz/findings testsuite/fuzz/run testsuite/fuzz/seeds testsuite/fuzz/unwatched

# Everything of collect but main(), so that the unit tests can link it.
noinst_LIBRARIES += libcollect.a
libcollect_a_SOURCES = \
	collector/cli/count_plan.c collector/cli/count_plan.h \
	collector/cli/option_conflicts.c collector/cli/option_conflicts.h \
	collector/cli/option_table.c collector/cli/option_table.h \
	collector/cli/option_values.c collector/cli/option_values.h \
	collector/cli/options.c collector/cli/options.h \
	collector/cli/plan.c collector/cli/plan.h \
	collector/cli/studies.c collector/cli/studies.h

PKGLIBDIR_FROM_BINDIR := $(call relative,$(bindir),$(pkglibdir))
AM_CPPFLAGS += -DPKGLIBDIR='"$(pkglibdir)"' \
	-DPKGLIBDIR_FROM_BINDIR='"$(PKGLIBDIR_FROM_BINDIR)"'

bin_PROGRAMS += collect
collect_SOURCES = collector/cli/main.c
collect_LDADD = libcollect.a $(HWCTABLES_ARCHIVES) $(COMMON_ARCHIVES) \
	$(HWCTABLES_LIBS) $(LIBELF_LIBS) $(ZSTD_LIBS) $(COMMON_LIBS) -lpthread

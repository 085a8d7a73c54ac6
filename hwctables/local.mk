# The look-up also runs inside other programs: it needs only libc and
# libsafe.la, and never prints or exits.
noinst_LTLIBRARIES += libhwclookup.la
libhwclookup_la_SOURCES = \
	common/sys/cpu_id.c \
	common/sys/cpu_id.h \
	hwctables/catalog.c \
	hwctables/catalog.h \
	hwctables/counters.c \
	hwctables/counters.h \
	hwctables/layout.c \
	hwctables/layout.h \
	hwctables/pfm.c \
	hwctables/pfm.h \
	hwctables/problem.c \
	hwctables/problem.h \
	hwctables/resolve.c \
	hwctables/resolve.h \
	hwctables/sysfs_pmu.c \
	hwctables/sysfs_pmu.h \
	hwctables/table.c \
	hwctables/table.h \
	hwctables/table_parser.c
nodist_libhwclookup_la_SOURCES = builtin_tables.c

noinst_LIBRARIES += libhwctables.a
libhwctables_a_SOURCES = \
	hwctables/formula.c \
	hwctables/formula.h \
	hwctables/listing.c \
	hwctables/listing.h \
	hwctables/study.c \
	hwctables/study.h \
	hwctables/study_events.c \
	hwctables/study_events.h

noinst_LIBRARIES += libhwcbuilder.a
libhwcbuilder_a_SOURCES = \
	hwctables/builder/build.c \
	hwctables/builder/build.h \
	hwctables/builder/draft.c \
	hwctables/builder/draft.h \
	hwctables/builder/host_sources.c \
	hwctables/builder/vendor_json.c \
	hwctables/builder/vendor_json.h \
	hwctables/builder/vendor_tree.c \
	hwctables/check.c \
	hwctables/check.h

HWCTABLES_ARCHIVES = libhwctables.a libhwclookup.la
HWCTABLES_LIBS =

bin_PROGRAMS += hwctable
hwctable_SOURCES = hwctables/main.c
hwctable_LDADD = libhwcbuilder.a $(HWCTABLES_ARCHIVES) $(COMMON_ARCHIVES) \
	$(JANSSON_LIBS) $(COMMON_LIBS)

# A CPU gets the first table that matches it. The installed copies are there to
# be read and copied; the programs have their own.
tablesdir = $(pkgdatadir)/tables
dist_tables_DATA = \
	hwctables/data/generic.table \
	hwctables/data/intel-core.table \
	hwctables/data/intel-4wide.table \
	hwctables/data/intel-bridge.table \
	hwctables/data/sandybridge.table \
	hwctables/data/sandybridge-server.table \
	hwctables/data/ivybridge.table \
	hwctables/data/ivybridge-server.table \
	hwctables/data/haswell.table \
	hwctables/data/broadwell.table \
	hwctables/data/skylake.table \
	hwctables/data/skylake-server.table \
	hwctables/data/icelake-server.table \
	hwctables/data/goldencove.table \
	hwctables/data/gracemont.table \
	hwctables/data/alderlake.table \
	hwctables/data/sapphirerapids.table \
	hwctables/data/emeraldrapids.table \
	hwctables/data/graniterapids.table \
	hwctables/data/amd-zen.table \
	hwctables/data/zen2.table \
	hwctables/data/zen3.table \
	hwctables/data/zen4.table \
	hwctables/data/zen5.table \
	hwctables/data/arm-core.table \
	hwctables/data/cortex-a53.table \
	hwctables/data/cortex-a57.table \
	hwctables/data/cortex-a72.table \
	hwctables/data/neoverse.table \
	hwctables/data/neoverse-n1.table \
	hwctables/data/neoverse-v1.table \
	hwctables/data/neoverse-v2.table \
	hwctables/data/neoverse-n2.table \
	hwctables/data/neoverse-n2-early.table \
	hwctables/data/arm-common.table

builtin_tables.c: hwctables/embed-tables hwctables/local.mk $(dist_tables_DATA)
	$(AM_V_GEN)(cd $(srcdir) && hwctables/embed-tables $(dist_tables_DATA)) \
		>$@.tmp && mv $@.tmp $@

CLEANFILES += builtin_tables.c
EXTRA_DIST += hwctables/embed-tables

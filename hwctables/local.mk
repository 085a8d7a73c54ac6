# The look-up also runs inside other programs: it needs only libc and
# libsafe.la, and never prints or exits.
noinst_LTLIBRARIES += libhwclookup.la
libhwclookup_la_SOURCES = \
	hwctables/lookup/catalog.c hwctables/lookup/catalog.h \
	hwctables/lookup/counters.c hwctables/lookup/counters.h \
	hwctables/lookup/layout.c hwctables/lookup/layout.h \
	hwctables/lookup/pfm.c hwctables/lookup/pfm.h \
	hwctables/lookup/problem.c hwctables/lookup/problem.h \
	hwctables/lookup/resolve.c hwctables/lookup/resolve.h \
	hwctables/lookup/sysfs_pmu.c hwctables/lookup/sysfs_pmu.h \
	hwctables/lookup/table.c hwctables/lookup/table.h \
	hwctables/lookup/table_parser.c
nodist_libhwclookup_la_SOURCES = builtin_tables.c

noinst_LIBRARIES += libhwctables.a
libhwctables_a_SOURCES = \
	hwctables/study/formula.c hwctables/study/formula.h \
	hwctables/study/study.c hwctables/study/study.h \
	hwctables/study/study_events.c hwctables/study/study_events.h
libhwctables_a_SOURCES += \
	hwctables/listing/listing.c hwctables/listing/listing.h

noinst_LIBRARIES += libhwcbuilder.a
libhwcbuilder_a_SOURCES = \
	hwctables/builder/build.c hwctables/builder/build.h \
	hwctables/builder/check.c hwctables/builder/check.h \
	hwctables/builder/draft.c hwctables/builder/draft.h \
	hwctables/builder/host_sources.c \
	hwctables/builder/vendor_json.c hwctables/builder/vendor_json.h \
	hwctables/builder/vendor_tree.c

HWCTABLES_ARCHIVES = libhwctables.a libhwclookup.la
HWCTABLES_LIBS =

bin_PROGRAMS += hwctable
hwctable_SOURCES = hwctables/cli/main.c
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

builtin_tables.c: hwctables/data/embed-tables hwctables/local.mk $(dist_tables_DATA)
	$(AM_V_GEN)(cd $(srcdir) && hwctables/data/embed-tables $(dist_tables_DATA)) \
		>$@.tmp && mv $@.tmp $@

CLEANFILES += builtin_tables.c
EXTRA_DIST += hwctables/data/embed-tables

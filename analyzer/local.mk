# Everything but main(), so that the unit tests can link it.
noinst_LIBRARIES += libanalyzer.a
libanalyzer_a_SOURCES =
nodist_libanalyzer_a_SOURCES =

ANALYZER_LIBS = $(LIBDW_LIBS) $(LIBELF_LIBS) $(ZSTD_LIBS) $(LZMA_LIBS) \
	$(CAPSTONE_LIBS) $(LIBEDIT_LIBS) $(JANSSON_LIBS) \
	$(ZLIB_LIBS) $(LIBDEFLATE_LIBS) -ldl -lpthread -lm

include analyzer/input/local.mk
include analyzer/machine/local.mk
include analyzer/object/local.mk
include analyzer/unwind/local.mk
include analyzer/profile/local.mk
include analyzer/query/local.mk
include analyzer/compare/local.mk
include analyzer/table/local.mk
include analyzer/views/local.mk
include analyzer/export/local.mk
include analyzer/export/html/local.mk
include analyzer/cli/local.mk
include analyzer/mpi/local.mk

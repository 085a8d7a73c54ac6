# Everything but main(), so that the unit tests can link it.
noinst_LIBRARIES += libanalyzer.a
libanalyzer_a_SOURCES =
nodist_libanalyzer_a_SOURCES =

ANALYZER_LIBS = $(LIBDW_LIBS) $(LIBELF_LIBS) $(ZSTD_LIBS) $(LZMA_LIBS) \
	$(CAPSTONE_LIBS) $(LIBEDIT_LIBS) $(JANSSON_LIBS) \
	$(ZLIB_LIBS) $(LIBDEFLATE_LIBS) -ldl -lpthread -lm

include analyzer/experiment/local.mk
include analyzer/object/local.mk
include analyzer/unwind/local.mk
include analyzer/profile/local.mk
include analyzer/report/local.mk
include analyzer/report/export/local.mk
include analyzer/report/html/local.mk
include analyzer/cli/local.mk
include analyzer/mpi/local.mk

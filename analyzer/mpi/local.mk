# The reduction calls no MPI function itself, so the unit tests can run it.
libanalyzer_a_SOURCES += \
	analyzer/mpi/reduction.c analyzer/mpi/reduction.h \
	analyzer/mpi/transport.h

if HAVE_MPI
bin_PROGRAMS += analyze-mpi
analyze_mpi_SOURCES = analyzer/mpi/main.c analyzer/mpi/transport.c
analyze_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(patsubst -I%,-isystem %,$(MPI_CFLAGS))
analyze_mpi_LDADD = $(analyze_LDADD) $(MPI_LIBS)
endif

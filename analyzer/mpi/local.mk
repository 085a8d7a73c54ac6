if HAVE_MPI
bin_PROGRAMS += analyze-mpi
analyze_mpi_SOURCES = analyzer/mpi/main.c
analyze_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(patsubst -I%,-isystem %,$(MPI_CFLAGS))
analyze_mpi_LDADD = $(analyze_LDADD) $(MPI_LIBS)
endif

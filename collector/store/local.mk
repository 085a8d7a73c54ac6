libcollect_a_SOURCES += \
	collector/store/archive.c collector/store/archive.h \
	collector/store/debug_files.c collector/store/debug_files.h \
	collector/store/destination.c collector/store/destination.h \
	collector/store/frame_writer.c collector/store/frame_writer.h \
	collector/store/group.c collector/store/group.h \
	collector/store/kept_files.c collector/store/kept_files.h \
	collector/store/mpi_part.c collector/store/mpi_part.h \
	collector/store/mpi_rank.c collector/store/mpi_rank.h \
	collector/store/notes.c collector/store/notes.h \
	collector/store/pack.c collector/store/pack.h \
	collector/store/replacement.c collector/store/replacement.h

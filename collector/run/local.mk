libcollect_a_SOURCES += \
	collector/run/count.c collector/run/count.h \
	collector/run/count_table.c collector/run/count_table.h \
	collector/run/dry_run.c collector/run/dry_run.h \
	collector/run/sampling.c collector/run/sampling.h

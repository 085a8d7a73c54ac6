libanalyzer_a_SOURCES += \
	analyzer/experiment/directory.c \
	analyzer/experiment/directory.h \
	analyzer/experiment/experiment.c \
	analyzer/experiment/experiment.h \
	analyzer/experiment/group.c \
	analyzer/experiment/group.h \
	analyzer/experiment/integrity.c \
	analyzer/experiment/integrity.h \
	analyzer/experiment/load_counts.c \
	analyzer/experiment/load_counts.h \
	analyzer/experiment/pmcstat.c \
	analyzer/experiment/pmcstat.h \
	analyzer/experiment/recordings.c \
	analyzer/experiment/recordings.h \
	analyzer/experiment/heap_replay.c \
	analyzer/experiment/heap_replay.h \
	analyzer/experiment/lock_blame.c \
	analyzer/experiment/lock_blame.h \
	analyzer/experiment/trace_channels.c \
	analyzer/experiment/trace_channels.h \
	analyzer/experiment/trace_decoder.c \
	analyzer/experiment/trace_decoder.h \
	analyzer/experiment/trace_log.c \
	analyzer/experiment/trace_log.h \
	analyzer/experiment/traced.h \
	analyzer/experiment/unpack.c \
	analyzer/experiment/unpack.h
libanalyzer_a_SOURCES += \
	analyzer/experiment/perf_data.c \
	analyzer/experiment/perf_data.h \
	analyzer/experiment/perf_facts.c \
	analyzer/experiment/perf_facts.h \
	analyzer/experiment/perf_header.c \
	analyzer/experiment/perf_header.h \
	analyzer/experiment/perf_record.c \
	analyzer/experiment/perf_record.h \
	analyzer/experiment/perf_sample.c \
	analyzer/experiment/perf_sample.h \
	analyzer/experiment/perf_tasks.c \
	analyzer/experiment/perf_tasks.h

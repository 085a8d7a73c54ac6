libanalyzer_a_SOURCES += \
	analyzer/input/experiment.c analyzer/input/experiment.h \
	analyzer/input/traced.h

libanalyzer_a_SOURCES += \
	analyzer/input/erprof/directory.c analyzer/input/erprof/directory.h \
	analyzer/input/erprof/integrity.c analyzer/input/erprof/integrity.h \
	analyzer/input/erprof/load_counts.c analyzer/input/erprof/load_counts.h \
	analyzer/input/erprof/recordings.c analyzer/input/erprof/recordings.h \
	analyzer/input/erprof/unpack.c analyzer/input/erprof/unpack.h

libanalyzer_a_SOURCES += \
	analyzer/input/open/formats.c analyzer/input/open/formats.h \
	analyzer/input/open/group.c analyzer/input/open/group.h

libanalyzer_a_SOURCES += \
	analyzer/input/perf/perf_data.c analyzer/input/perf/perf_data.h \
	analyzer/input/perf/perf_deferred.c analyzer/input/perf/perf_deferred.h \
	analyzer/input/perf/perf_events.c analyzer/input/perf/perf_events.h \
	analyzer/input/perf/perf_facts.c analyzer/input/perf/perf_facts.h \
	analyzer/input/perf/perf_header.c analyzer/input/perf/perf_header.h \
	analyzer/input/perf/perf_record.c analyzer/input/perf/perf_record.h \
	analyzer/input/perf/perf_sample.c analyzer/input/perf/perf_sample.h \
	analyzer/input/perf/perf_tasks.c analyzer/input/perf/perf_tasks.h

libanalyzer_a_SOURCES += \
	analyzer/input/pmcstat/pmcstat.c analyzer/input/pmcstat/pmcstat.h

libanalyzer_a_SOURCES += \
	analyzer/input/trace/heap_replay.c analyzer/input/trace/heap_replay.h \
	analyzer/input/trace/lock_blame.c analyzer/input/trace/lock_blame.h \
	analyzer/input/trace/pending_waits.c analyzer/input/trace/pending_waits.h \
	analyzer/input/trace/trace_channels.c analyzer/input/trace/trace_channels.h \
	analyzer/input/trace/trace_decoder.c analyzer/input/trace/trace_decoder.h \
	analyzer/input/trace/trace_log.c analyzer/input/trace/trace_log.h

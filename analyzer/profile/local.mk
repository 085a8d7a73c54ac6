libanalyzer_a_SOURCES += \
	analyzer/profile/append.c analyzer/profile/append.h \
	analyzer/profile/batch.c analyzer/profile/batch.h \
	analyzer/profile/code_map.c analyzer/profile/code_map.h \
	analyzer/profile/distributor.h \
	analyzer/profile/event.c analyzer/profile/event.h \
	analyzer/profile/event_log.c analyzer/profile/event_log.h \
	analyzer/profile/internal.h \
	analyzer/profile/intervals.c \
	analyzer/profile/libc_frames.c analyzer/profile/libc_frames.h \
	analyzer/profile/load.c \
	analyzer/profile/metric.h \
	analyzer/profile/metrics.c \
	analyzer/profile/processes.c \
	analyzer/profile/profile.c analyzer/profile/profile.h \
	analyzer/profile/quality.c \
	analyzer/profile/reconcile.c \
	analyzer/profile/stacks.c analyzer/profile/stacks.h \
	analyzer/profile/timeline.c analyzer/profile/timeline.h

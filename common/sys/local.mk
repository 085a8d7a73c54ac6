libsafe_la_SOURCES += \
	common/sys/perf_event.c \
	common/sys/perf_event.h \
	common/sys/program_kind.h \
	common/sys/raw_syscall.h

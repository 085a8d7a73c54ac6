libsafe_la_SOURCES += \
	common/sys/elf_note.h \
	common/sys/perf_event.c \
	common/sys/perf_event.h \
	common/sys/program_kind.c \
	common/sys/program_kind.h \
	common/sys/safe_io.c \
	common/sys/safe_io.h \
	common/sys/raw_syscall.h
libsafe_la_SOURCES += \
	common/sys/perf_refusal.c \
	common/sys/perf_refusal.h
libcommon_a_SOURCES += \
	common/sys/process.c \
	common/sys/process.h
libsafe_la_SOURCES += \
	common/sys/counter_group.c \
	common/sys/counter_group.h \
	common/sys/counter_plan.c \
	common/sys/counter_plan.h

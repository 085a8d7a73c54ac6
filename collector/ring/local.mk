libcollect_a_SOURCES += \
	collector/ring/address_space.c \
	collector/ring/address_space.h \
	collector/ring/binary.c \
	collector/ring/binary.h \
	collector/ring/buffer.c \
	collector/ring/buffer.h \
	collector/ring/events.c \
	collector/ring/events.h \
	collector/ring/image.c \
	collector/ring/image.h \
	collector/ring/kernel_record.c \
	collector/ring/kernel_record.h \
	collector/ring/kernel_symbols.c \
	collector/ring/kernel_symbols.h \
	collector/ring/ring.c \
	collector/ring/ring.h \
	collector/ring/stack.c \
	collector/ring/stack.h \
	collector/ring/tasks.c \
	collector/ring/tasks.h \
	collector/ring/usage.c \
	collector/ring/usage.h
libcollect_a_SOURCES += \
	collector/ring/counting.c \
	collector/ring/counting.h \
	collector/ring/pmu_cpus.c \
	collector/ring/pmu_cpus.h
libcollect_a_SOURCES += \
	collector/ring/family.c \
	collector/ring/family.h \
	collector/ring/sleeper.c \
	collector/ring/sleeper.h \
	collector/ring/waits.c \
	collector/ring/waits.h

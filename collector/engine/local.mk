libcollect_a_SOURCES += \
	collector/engine/engine.h \
	collector/engine/engine_list.c collector/engine/engine_list.h

libcollect_a_SOURCES += \
	collector/engine/preload/preload.c collector/engine/preload/preload.h

libcollect_a_SOURCES += \
	collector/engine/count/counting.c collector/engine/count/counting.h \
	collector/engine/count/pmu_cpus.c collector/engine/count/pmu_cpus.h

libcollect_a_SOURCES += \
	collector/engine/offcpu/sleeper.c collector/engine/offcpu/sleeper.h \
	collector/engine/offcpu/offcpu.c collector/engine/offcpu/offcpu.h

libcollect_a_SOURCES += \
	collector/engine/ring/address_space.c collector/engine/ring/address_space.h \
	collector/engine/ring/binary.c collector/engine/ring/binary.h \
	collector/engine/ring/buffer.c collector/engine/ring/buffer.h \
	collector/engine/ring/events.c collector/engine/ring/events.h \
	collector/engine/ring/image.c collector/engine/ring/image.h \
	collector/engine/ring/kernel_symbols.c collector/engine/ring/kernel_symbols.h \
	collector/engine/ring/ring.c collector/engine/ring/ring.h \
	collector/engine/ring/stack.c collector/engine/ring/stack.h \
	collector/engine/ring/tasks.c collector/engine/ring/tasks.h

libcollect_a_SOURCES += \
	collector/engine/target/family.c collector/engine/target/family.h \
	collector/engine/target/usage.c collector/engine/target/usage.h

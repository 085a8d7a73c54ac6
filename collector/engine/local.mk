libcollect_a_SOURCES += \
	collector/engine/binary_keeper.h \
	collector/engine/engine.h \
	collector/engine/engine_list.c collector/engine/engine_list.h

libcollect_a_SOURCES += \
	collector/engine/count/counting.c collector/engine/count/counting.h \
	collector/engine/count/pmu_cpus.c collector/engine/count/pmu_cpus.h

libcollect_a_SOURCES += \
	collector/engine/offcpu/estimate.c collector/engine/offcpu/estimate.h \
	collector/engine/offcpu/offcpu.c collector/engine/offcpu/offcpu.h \
	collector/engine/offcpu/snapshot.c collector/engine/offcpu/snapshot.h \
	collector/engine/offcpu/switches.c collector/engine/offcpu/switches.h \
	collector/engine/offcpu/wait.h \
	collector/engine/offcpu/watched.c collector/engine/offcpu/watched.h

libcollect_a_SOURCES += \
	collector/engine/preload/preload.c collector/engine/preload/preload.h \
	collector/engine/preload/receiver.c collector/engine/preload/receiver.h

libcollect_a_SOURCES += \
	collector/engine/ring/buffer.c collector/engine/ring/buffer.h \
	collector/engine/ring/events.c collector/engine/ring/events.h \
	collector/engine/ring/kernel_symbols.c collector/engine/ring/kernel_symbols.h \
	collector/engine/ring/ring.c collector/engine/ring/ring.h \
	collector/engine/ring/tasks.c collector/engine/ring/tasks.h

libcollect_a_SOURCES += \
	collector/engine/target/address_space.c collector/engine/target/address_space.h \
	collector/engine/target/binary.c collector/engine/target/binary.h \
	collector/engine/target/descendants.c collector/engine/target/descendants.h \
	collector/engine/target/image.c collector/engine/target/image.h \
	collector/engine/target/mappings.c collector/engine/target/mappings.h \
	collector/engine/target/maps.c collector/engine/target/maps.h \
	collector/engine/target/stack.c collector/engine/target/stack.h \
	collector/engine/target/usage.c collector/engine/target/usage.h

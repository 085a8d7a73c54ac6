libsafe_la_SOURCES += common/arch/registers.h
libsafe_la_SOURCES += common/arch/perf_registers.h

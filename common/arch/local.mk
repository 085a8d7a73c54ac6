libsafe_la_SOURCES += \
	common/arch/perf_registers.h \
	common/arch/registers.h

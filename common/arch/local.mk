libsafe_la_SOURCES += \
	common/arch/arch.h common/arch/facts.h \
	common/arch/aarch64/facts.h common/arch/x86_64/facts.h \
	common/arch/perf_registers.h \
	common/arch/registers.h

libsafe_la_SOURCES += \
	common/arch/arch.h common/arch/facts.h \
	common/arch/aarch64/facts.h common/arch/x86_64/facts.h \
	common/arch/perf_registers.h \
	common/arch/registers.h

# The host's side: common/arch/host.h picks one of the folders.
libsafe_la_SOURCES += \
	common/arch/host.h \
	common/arch/aarch64/host.h common/arch/aarch64/stack_scan.h \
	common/arch/x86_64/host.h common/arch/x86_64/stack_scan.h

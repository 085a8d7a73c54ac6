libanalyzer_a_SOURCES += \
	analyzer/machine/arch_aarch64.c analyzer/machine/arch_x86_64.c \
	analyzer/machine/arch_ops.h \
	analyzer/machine/instruction.c analyzer/machine/instruction.h

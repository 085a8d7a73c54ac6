libanalyzer_a_SOURCES += \
	analyzer/unwind/arch_aarch64.c analyzer/unwind/arch_x86_64.c \
	analyzer/unwind/arch_ops.h \
	analyzer/unwind/expression.c analyzer/unwind/expression.h \
	analyzer/unwind/fiber.c analyzer/unwind/fiber.h \
	analyzer/unwind/inference.c analyzer/unwind/inference.h \
	analyzer/unwind/prologue.c analyzer/unwind/prologue.h \
	analyzer/unwind/pc_cache.c analyzer/unwind/pc_cache.h \
	analyzer/unwind/simulation.c analyzer/unwind/simulation.h \
	analyzer/unwind/stack_memory.h \
	analyzer/unwind/step.c analyzer/unwind/step.h \
	analyzer/unwind/unwinder.c analyzer/unwind/unwinder.h

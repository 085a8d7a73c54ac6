libanalyzer_a_SOURCES += \
	analyzer/object/arch_aarch64.c analyzer/object/arch_x86_64.c \
	analyzer/object/arch_ops.h \
	analyzer/object/code.h \
	analyzer/object/debuginfod.c analyzer/object/debuginfod.h \
	analyzer/object/disassembly.c analyzer/object/disassembly.h \
	analyzer/object/elf_file.c analyzer/object/elf_file.h \
	analyzer/object/fde_index.c analyzer/object/fde_index.h \
	analyzer/object/folded_code.c analyzer/object/folded_code.h \
	analyzer/object/frame_rule.c analyzer/object/frame_rule.h \
	analyzer/object/function.h \
	analyzer/object/function_table.c analyzer/object/function_table.h \
	analyzer/object/internal.h \
	analyzer/object/labels.c analyzer/object/labels.h \
	analyzer/object/manglings.c analyzer/object/manglings.h \
	analyzer/object/names.c analyzer/object/names.h \
	analyzer/object/object.c analyzer/object/object.h \
	analyzer/object/object_set.c \
	analyzer/object/path_tail.c analyzer/object/path_tail.h \
	analyzer/object/plt.c analyzer/object/plt.h \
	analyzer/object/range_index.c analyzer/object/range_index.h \
	analyzer/object/reduce.c \
	analyzer/object/reduced_copy.c analyzer/object/reduced_copy.h \
	analyzer/object/search.c analyzer/object/search.h \
	analyzer/object/source.c analyzer/object/source.h \
	analyzer/object/stripped_code.c analyzer/object/stripped_code.h \
	analyzer/object/symbolizer.c \
	analyzer/object/symtab.c analyzer/object/symtab.h

libanalyzer_a_SOURCES += \
	analyzer/object/dwarf/debug_info.c \
	analyzer/object/dwarf/debug_info.h \
	analyzer/object/dwarf/die_names.c \
	analyzer/object/dwarf/die_names.h \
	analyzer/object/dwarf/die_scopes.c \
	analyzer/object/dwarf/die_scopes.h \
	analyzer/object/dwarf/dwarf_package.c \
	analyzer/object/dwarf/dwarf_package.h \
	analyzer/object/dwarf/split_unit.c \
	analyzer/object/dwarf/split_unit.h

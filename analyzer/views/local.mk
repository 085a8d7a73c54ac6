libanalyzer_a_SOURCES += \
	analyzer/views/commands.h \
	analyzer/views/cost_table.c analyzer/views/cost_table.h \
	analyzer/views/metric_list.c analyzer/views/metric_list.h \
	analyzer/views/naming.c analyzer/views/naming.h \
	analyzer/views/own_line.c analyzer/views/own_line.h \
	analyzer/views/run_facts.c analyzer/views/run_facts.h \
	analyzer/views/site_table.c analyzer/views/site_table.h \
	analyzer/views/view.c analyzer/views/view.h

libanalyzer_a_SOURCES += \
	analyzer/views/code/callers_view.c \
	analyzer/views/code/disassembly_view.c \
	analyzer/views/code/flat_view.c \
	analyzer/views/code/listing.c analyzer/views/code/listing.h \
	analyzer/views/code/source_view.c \
	analyzer/views/code/tree_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/compare/compare_callers.c \
	analyzer/views/compare/compare_commands.h \
	analyzer/views/compare/compare_source.c \
	analyzer/views/compare/compare_table.c analyzer/views/compare/compare_table.h \
	analyzer/views/compare/compare_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/counters/advice_view.c \
	analyzer/views/counters/counts_view.c \
	analyzer/views/counters/studies.h \
	analyzer/views/counters/study_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/run/breakdown_view.c \
	analyzer/views/run/header_view.c \
	analyzer/views/run/imbalance_view.c \
	analyzer/views/run/list_view.c \
	analyzer/views/run/summary_view.c \
	analyzer/views/run/usage_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/trace/heap_view.c \
	analyzer/views/trace/io_view.c \
	analyzer/views/trace/lock_view.c \
	analyzer/views/trace/traced_report.c analyzer/views/trace/traced_report.h \
	analyzer/views/trace/traced_stacks_view.c

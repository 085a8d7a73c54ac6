libanalyzer_a_SOURCES += \
	analyzer/views/analysis.c analyzer/views/analysis.h \
	analyzer/views/cost_table.c analyzer/views/cost_table.h \
	analyzer/views/metric_list.c analyzer/views/metric_list.h \
	analyzer/views/naming.c analyzer/views/naming.h \
	analyzer/views/output.c analyzer/views/output.h \
	analyzer/views/own_line.c analyzer/views/own_line.h \
	analyzer/views/run_facts.c analyzer/views/run_facts.h \
	analyzer/views/settings.h \
	analyzer/views/site_table.c analyzer/views/site_table.h

libanalyzer_a_SOURCES += \
	analyzer/views/code/call_blocks.h \
	analyzer/views/code/callers_view.c \
	analyzer/views/code/commands.h \
	analyzer/views/code/disassembly_view.c \
	analyzer/views/code/flat_view.c \
	analyzer/views/code/listing.c analyzer/views/code/listing.h \
	analyzer/views/code/source_view.c \
	analyzer/views/code/tree_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/compare/commands.h \
	analyzer/views/compare/compare_callers.c \
	analyzer/views/compare/compare_source.c \
	analyzer/views/compare/compare_table.c analyzer/views/compare/compare_table.h \
	analyzer/views/compare/compare_view.c \
	analyzer/views/compare/each_trial.c

libanalyzer_a_SOURCES += \
	analyzer/views/counters/advice_view.c \
	analyzer/views/counters/commands.h \
	analyzer/views/counters/counts_view.c \
	analyzer/views/counters/studies.h \
	analyzer/views/counters/study_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/run/breakdown_view.c \
	analyzer/views/run/commands.h \
	analyzer/views/run/header_view.c \
	analyzer/views/run/imbalance_view.c \
	analyzer/views/run/list_view.c \
	analyzer/views/run/summary_view.c \
	analyzer/views/run/usage_view.c

libanalyzer_a_SOURCES += \
	analyzer/views/trace/commands.h \
	analyzer/views/trace/heap_view.c \
	analyzer/views/trace/io_view.c \
	analyzer/views/trace/lock_view.c \
	analyzer/views/trace/traced_report.c analyzer/views/trace/traced_report.h \
	analyzer/views/trace/traced_stacks_view.c

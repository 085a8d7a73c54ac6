libanalyzer_a_SOURCES += \
	analyzer/report/advice_view.c \
	analyzer/report/archive_command.c analyzer/report/archive_command.h \
	analyzer/report/breakdown_view.c \
	analyzer/report/callers_view.c \
	analyzer/report/commands.h \
	analyzer/report/compare_callers.c \
	analyzer/report/compare_commands.h \
	analyzer/report/compare_source.c \
	analyzer/report/compare_table.c analyzer/report/compare_table.h \
	analyzer/report/compare_view.c \
	analyzer/report/cost_table.c analyzer/report/cost_table.h \
	analyzer/report/disassembly_view.c \
	analyzer/report/counts_view.c \
	analyzer/report/export.c analyzer/report/export.h \
	analyzer/report/export_folded.c \
	analyzer/report/flat_view.c \
	analyzer/report/header_view.c \
	analyzer/report/imbalance_view.c \
	analyzer/report/list_view.c \
	analyzer/report/listing.c analyzer/report/listing.h \
	analyzer/report/metric_list.c analyzer/report/metric_list.h \
	analyzer/report/naming.c analyzer/report/naming.h \
	analyzer/report/own_line.c analyzer/report/own_line.h \
	analyzer/report/print.c analyzer/report/print.h \
	analyzer/report/print_csv.c \
	analyzer/report/print_html.c \
	analyzer/report/print_json.c \
	analyzer/report/print_text.c \
	analyzer/report/report.c analyzer/report/report.h \
	analyzer/report/run_facts.c analyzer/report/run_facts.h \
	analyzer/report/settings.c \
	analyzer/report/site_table.c analyzer/report/site_table.h \
	analyzer/report/studies.h \
	analyzer/report/study_view.c \
	analyzer/report/summary_view.c \
	analyzer/report/source_view.c \
	analyzer/report/heap_view.c \
	analyzer/report/io_view.c \
	analyzer/report/lock_view.c \
	analyzer/report/traced_report.c \
	analyzer/report/traced_report.h \
	analyzer/report/traced_stacks_view.c \
	analyzer/report/tree_view.c \
	analyzer/report/usage_view.c \
	analyzer/report/view.c analyzer/report/view.h

libanalyzer_a_SOURCES += \
	analyzer/report/cost_table.h \
	analyzer/report/metric_list.h \
	analyzer/report/naming.h \
	analyzer/report/print.c analyzer/report/print.h \
	analyzer/report/print_csv.c \
	analyzer/report/print_html.c \
	analyzer/report/print_json.c \
	analyzer/report/print_text.c \
	analyzer/report/report.c analyzer/report/report.h \
	analyzer/report/view.c analyzer/report/view.h

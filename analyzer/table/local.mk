libanalyzer_a_SOURCES += \
	analyzer/table/print.c analyzer/table/print.h \
	analyzer/table/print_csv.c \
	analyzer/table/print_html.c \
	analyzer/table/print_json.c \
	analyzer/table/print_text.c \
	analyzer/table/report.c analyzer/table/report.h \
	analyzer/table/side_by_side.c analyzer/table/side_by_side.h

libanalyzer_a_SOURCES += \
	analyzer/compare/comparison.c analyzer/compare/comparison.h \
	analyzer/compare/matching.c analyzer/compare/matching.h \
	analyzer/compare/sampling_error.c analyzer/compare/sampling_error.h \
	analyzer/compare/statistics.c analyzer/compare/statistics.h \
	analyzer/compare/trials.c analyzer/compare/trials.h

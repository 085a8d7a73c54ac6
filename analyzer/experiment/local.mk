libanalyzer_a_SOURCES += \
	analyzer/experiment/experiment.h

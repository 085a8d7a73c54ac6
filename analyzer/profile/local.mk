libanalyzer_a_SOURCES += \
	analyzer/profile/breakdown.h \
	analyzer/profile/call_tree.h \
	analyzer/profile/callers.h \
	analyzer/profile/events.h \
	analyzer/profile/metric.h \
	analyzer/profile/profile.h \
	analyzer/profile/selection.h

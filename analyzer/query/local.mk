libanalyzer_a_SOURCES += \
	analyzer/query/breakdown.c analyzer/query/breakdown.h \
	analyzer/query/call_tree.c analyzer/query/call_tree.h \
	analyzer/query/callers.c analyzer/query/callers.h \
	analyzer/query/events.c analyzer/query/events.h \
	analyzer/query/expression.h \
	analyzer/query/expression_evaluate.c \
	analyzer/query/expression_parse.c \
	analyzer/query/flat_costs.c \
	analyzer/query/hot_path.c analyzer/query/hot_path.h \
	analyzer/query/imbalance.c analyzer/query/imbalance.h \
	analyzer/query/properties.c analyzer/query/properties.h \
	analyzer/query/query.c analyzer/query/query.h \
	analyzer/query/ranges.c analyzer/query/ranges.h \
	analyzer/query/selection.c analyzer/query/selection.h \
	analyzer/query/selection_state.h \
	analyzer/query/sites.c analyzer/query/sites.h \
	analyzer/query/stack_test.c analyzer/query/stack_test.h \
	analyzer/query/study_metric.c analyzer/query/study_metric.h \
	analyzer/query/time_cuts.c analyzer/query/time_cuts.h \
	analyzer/query/tree_cache.h \
	analyzer/query/tree_walk.h

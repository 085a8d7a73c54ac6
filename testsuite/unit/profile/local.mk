unit_tests_SOURCES += \
	testsuite/unit/profile/call_tree_test.c \
	testsuite/unit/profile/code_map_test.c \
	testsuite/unit/profile/comparison_test.c \
	testsuite/unit/profile/hot_path_test.c \
	testsuite/unit/profile/reconcile_test.c \
	testsuite/unit/profile/selection_test.c \
	testsuite/unit/profile/synthetic.c \
	testsuite/unit/profile/synthetic.h

unit_tests_SOURCES += \
	testsuite/unit/hwctables/lookup/counters_test.c \
	testsuite/unit/hwctables/lookup/cpu_id_test.c \
	testsuite/unit/hwctables/study/formula_test.c

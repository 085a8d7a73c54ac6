unit_tests_SOURCES += \
	testsuite/unit/hwctables/counters_test.c \
	testsuite/unit/hwctables/cpu_id_test.c \
	testsuite/unit/hwctables/formula_test.c

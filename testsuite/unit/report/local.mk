unit_tests_SOURCES += \
	testsuite/unit/report/command_test.c \
	testsuite/unit/report/print_test.c

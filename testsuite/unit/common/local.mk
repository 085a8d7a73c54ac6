unit_tests_SOURCES += testsuite/unit/common/base_test.c

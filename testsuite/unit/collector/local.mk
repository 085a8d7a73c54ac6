unit_tests_SOURCES += testsuite/unit/collector/ring_test.c

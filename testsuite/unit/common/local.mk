unit_tests_SOURCES += testsuite/unit/common/base_test.c
unit_tests_SOURCES += testsuite/unit/common/descriptor_test.c
unit_tests_SOURCES += testsuite/unit/common/format_test.c
unit_tests_SOURCES += testsuite/unit/common/counts_test.c

unit_tests_SOURCES += testsuite/unit/common/base/base_test.c
unit_tests_SOURCES += testsuite/unit/common/safe/descriptor_test.c
unit_tests_SOURCES += testsuite/unit/common/format/format_test.c
unit_tests_SOURCES += testsuite/unit/common/format/counts_test.c \
	testsuite/unit/common/format/counts_text.h
unit_tests_SOURCES += testsuite/unit/common/format/archive_store_test.c
unit_tests_SOURCES += testsuite/unit/common/safe/policy_test.c
unit_tests_SOURCES += testsuite/unit/common/kernel_record_test.c
unit_tests_SOURCES += testsuite/unit/common/attach_test.c

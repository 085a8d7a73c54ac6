unit_tests_SOURCES += \
	testsuite/unit/object/expression_test.c \
	testsuite/unit/object/names_test.c \
	testsuite/unit/object/symtab_test.c \
	testsuite/unit/object/unwinder_test.c

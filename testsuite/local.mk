check_PROGRAMS += unit-tests
TESTS += unit-tests
unit_tests_SOURCES = testsuite/unit/runner.c testsuite/unit/unit.h
unit_tests_LDADD = libanalyzer.a libcollect.a $(HWCTABLES_ARCHIVES) \
	$(COMMON_ARCHIVES) $(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS) \
	$(CHECK_LIBS)

EXTRA_DIST += testsuite/bench testsuite/programs testsuite/scenario

include testsuite/unit/collector/local.mk
include testsuite/unit/common/local.mk
include testsuite/unit/hwctables/local.mk
include testsuite/unit/object/local.mk
include testsuite/unit/profile/local.mk
include testsuite/unit/report/local.mk

if HAVE_CHECK
check_PROGRAMS += unit-tests
TESTS += unit-tests
else
TESTS += testsuite/unit/skip-without-check
endif
EXTRA_DIST += testsuite/unit/skip-without-check
unit_tests_SOURCES = testsuite/unit/runner.c testsuite/unit/unit.h
unit_tests_LDADD = libanalyzer.a libcollect.a $(HWCTABLES_ARCHIVES) \
	$(COMMON_ARCHIVES) $(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS) \
	$(CHECK_LIBS)

EXTRA_DIST += testsuite/bench testsuite/fixtures testsuite/programs testsuite/scenario \
	testsuite/workloads

TESTS += testsuite/smoke-test testsuite/symbol-versions-test
EXTRA_DIST += testsuite/smoke-test testsuite/symbol-versions-test
AM_TESTS_ENVIRONMENT = export CC='$(CC)' OBJDUMP='$(OBJDUMP)' \
	PATH='$(abs_builddir)':"$$PATH" \
	LIBERPROF_FLAGS="-I'$(abs_srcdir)/collector/api' '$(abs_builddir)/liberprof.a' $(LIBS)";
installcheck-local:
	CC='$(CC)' PATH='$(bindir)':"$$PATH" PKG_CONFIG_PATH='$(pkgconfigdir)' \
		$(srcdir)/testsuite/smoke-test

# Runs every scenario test, or only the folders or files that SCENARIOS names.
# Some tests run make themselves, and must not inherit this one's options.
# PYTHONPATH is for pytest 6, which ignores that setting in pytest.ini.
.PHONY: check-scenarios
check-scenarios: all
	MAKEFLAGS= ERPROF_BUILD='$(abs_builddir)' \
		PYTHONPATH='$(abs_srcdir)/testsuite/scenario/support' /usr/bin/python3 -B -m pytest \
		-p no:cacheprovider -rfEs $(PYTEST_FLAGS) \
		$(addprefix '$(abs_srcdir)'/testsuite/scenario/,$(or $(SCENARIOS),.))

# Runs the headline benchmarks, or those that BENCH names; BENCH=all runs them all.
.PHONY: bench
bench: all
	ERPROF_BUILD='$(abs_builddir)' /usr/bin/python3 -B \
		$(srcdir)/testsuite/bench/main.py $(BENCH)

# For scripts/lint: the flags of every target together.
CLEANFILES += lint.flags
lint.flags: Makefile $(BUILT_SOURCES)
	@printf '%s\n' $(DEFS) -I$(abs_builddir) -I$(abs_srcdir)/collector/api \
		$(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name))) \
		$(AM_CFLAGS) >$@

include testsuite/fuzz/local.mk
include testsuite/oracle/local.mk
include testsuite/unit/analyzer/local.mk
include testsuite/unit/collector/local.mk
include testsuite/unit/common/local.mk
include testsuite/unit/hwctables/local.mk

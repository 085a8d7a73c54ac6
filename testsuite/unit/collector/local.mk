unit_tests_SOURCES += testsuite/unit/collector/ring_test.c
unit_tests_SOURCES += testsuite/unit/collector/pmu_cpus_test.c
unit_tests_SOURCES += testsuite/unit/collector/step_rule_test.c \
	collector/preload/trace/step_rule.c
unit_tests_SOURCES += testsuite/unit/collector/tick_gauge_test.c
unit_tests_SOURCES += testsuite/unit/collector/sleeper_test.c
unit_tests_SOURCES += testsuite/unit/collector/sample_cost_test.c

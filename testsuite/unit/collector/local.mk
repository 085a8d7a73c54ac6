unit_tests_SOURCES += testsuite/unit/collector/engine/ring_test.c
unit_tests_SOURCES += testsuite/unit/collector/engine/pmu_cpus_test.c
unit_tests_SOURCES += testsuite/unit/collector/preload/step_rule_test.c \
	collector/preload/trace/step_rule.c
unit_tests_SOURCES += testsuite/unit/collector/preload/tick_gauge_test.c
unit_tests_SOURCES += testsuite/unit/collector/engine/offcpu_test.c
unit_tests_SOURCES += testsuite/unit/collector/preload/sample_cost_test.c

unit_tests_SOURCES += testsuite/unit/collector/ring_test.c
unit_tests_SOURCES += testsuite/unit/collector/pmu_cpus_test.c

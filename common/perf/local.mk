libcommon_a_SOURCES += \
	common/perf/kernel_record.c common/perf/kernel_record.h \
	common/perf/kernel_sample.c common/perf/kernel_sample.h \
	common/perf/mapping_kind.c common/perf/mapping_kind.h

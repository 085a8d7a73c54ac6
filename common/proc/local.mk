libcommon_a_SOURCES += \
	common/proc/process.c common/proc/process.h

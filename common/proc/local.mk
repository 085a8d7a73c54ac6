libcommon_a_SOURCES += \
	common/proc/attach.c common/proc/attach.h \
	common/proc/process.c common/proc/process.h

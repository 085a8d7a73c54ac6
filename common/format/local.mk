libcommon_a_SOURCES += \
	common/format/archive_name.c \
	common/format/archive_name.h
libsafe_la_SOURCES += \
	common/format/layout.h \
	common/format/manifest.h \
	common/format/meta.h \
	common/format/recording.h \
	common/format/sample.h \
	common/format/sample_decoder.h \
	common/format/sample_encoder.h \
	common/format/scan.h
libcommon_a_SOURCES += \
	common/format/counts.c \
	common/format/counts.h

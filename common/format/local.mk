libcommon_a_SOURCES += \
	common/format/archive_name.c \
	common/format/archive_name.h \
	common/format/checksums.c \
	common/format/checksums.h
libsafe_la_SOURCES += \
	common/format/layout.h \
	common/format/manifest.c \
	common/format/manifest.h \
	common/format/meta.c \
	common/format/meta.h \
	common/format/recording.c \
	common/format/recording.h \
	common/format/sample.h \
	common/format/sample_encoder.c \
	common/format/sample_encoder.h \
	common/format/stack_delta.c \
	common/format/stack_delta.h \
	common/format/stack_ops.h \
	common/format/stack_scan.c \
	common/format/stack_scan.h \
	common/format/stack_scan_neon.c \
	common/format/stack_scan_x86.c \
	common/format/trace.h \
	common/format/word_filter.h
libcommon_a_SOURCES += \
	common/format/sample_columns.c \
	common/format/sample_columns.h \
	common/format/sample_decoder.c \
	common/format/sample_decoder.h \
	common/format/scan.c \
	common/format/scan.h \
	common/format/stack_buffer.c \
	common/format/stack_buffer.h
libcommon_a_SOURCES += \
	common/format/count_rows.c \
	common/format/count_rows.h \
	common/format/counts.c \
	common/format/counts.h

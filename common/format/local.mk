libcommon_a_SOURCES += \
	common/format/archive_name.c common/format/archive_name.h \
	common/format/archive_store.c common/format/archive_store.h \
	common/format/checksums.c common/format/checksums.h \
	common/format/count_rows.c common/format/count_rows.h \
	common/format/counts.c common/format/counts.h \
	common/format/group_file.c common/format/group_file.h \
	common/format/sample_columns.c common/format/sample_columns.h \
	common/format/sample_decoder.c common/format/sample_decoder.h \
	common/format/scan.c common/format/scan.h \
	common/format/stack_buffer.c common/format/stack_buffer.h

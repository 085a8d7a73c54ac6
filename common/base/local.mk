libcommon_a_SOURCES += \
	common/base/activity.c common/base/activity.h \
	common/base/alloc.h \
	common/base/buffer.h \
	common/base/error.c common/base/error.h \
	common/base/file.c common/base/file.h \
	common/base/huge_heap.c common/base/huge_heap.h \
	common/base/index_map.c common/base/index_map.h \
	common/base/line_reader.c common/base/line_reader.h \
	common/base/parallel.c common/base/parallel.h \
	common/base/progress_line.c common/base/progress_line.h \
	common/base/string_table.c common/base/string_table.h \
	common/base/terminal.c common/base/terminal.h \
	common/base/text.c common/base/text.h \
	common/base/vector.h

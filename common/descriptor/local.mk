libsafe_la_SOURCES += \
	common/descriptor/counter_item.c \
	common/descriptor/counter_item.h \
	common/descriptor/cursor.c \
	common/descriptor/cursor.h \
	common/descriptor/descriptor.c \
	common/descriptor/descriptor.h \
	common/descriptor/generic_event.c \
	common/descriptor/generic_event.h

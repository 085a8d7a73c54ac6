libsafe_la_SOURCES += common/descriptor/descriptor.h

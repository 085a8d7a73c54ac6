libsafe_la_SOURCES += common/arch/registers.h

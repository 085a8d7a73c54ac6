libcollect_a_SOURCES += \
	collector/launch/installation.c collector/launch/installation.h \
	collector/launch/launch.c collector/launch/launch.h \
	collector/launch/group_listener.c collector/launch/group_listener.h

noinst_LIBRARIES += libhwctables.a
libhwctables_a_SOURCES =

HWCTABLES_ARCHIVES = libhwctables.a
HWCTABLES_LIBS =

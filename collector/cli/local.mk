# Everything of collect but main(), so that the unit tests can link it.
noinst_LIBRARIES += libcollect.a
libcollect_a_SOURCES =

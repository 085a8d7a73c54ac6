# liberprof. A function is public if erprof.h declares it and liberprof.map
# lists it.
noinst_LTLIBRARIES += libapi.la
libapi_la_SOURCES = \
	collector/api/collector_api.c \
	collector/api/collector_request.h \
	collector/api/region.h \
	collector/api/region_open.c \
	collector/api/region_results.c \
	collector/api/region_run.c \
	collector/api/user_read.h
include_HEADERS += collector/api/collectorAPI.h collector/api/erprof.h
API_HELPERS = libhwclookup.la libsafe.la

# Both libraries are made of this one object. Its inner names are made local,
# or they would clash with a program's own when it links statically.
liberprof-whole.o: libapi.la $(API_HELPERS)
	$(AM_V_GEN)$(CC) -r -nostdlib -o $@.tmp \
		-Wl,--whole-archive .libs/libapi.a -Wl,--no-whole-archive \
		$(API_HELPERS:%.la=.libs/%.a) && \
	$(OBJCOPY) --localize-hidden $@.tmp $@ && rm $@.tmp

lib_LIBRARIES = liberprof.a
liberprof_a_SOURCES =
liberprof_a_LIBADD = liberprof-whole.o

lib_LTLIBRARIES += liberprof.la
liberprof_la_SOURCES =
liberprof_la_LDFLAGS = -shared -no-undefined -version-info 0:0:0 \
	-Wl,liberprof-whole.o,--gc-sections,-z,now \
	-Wl,--version-script=$(srcdir)/collector/api/liberprof.map
EXTRA_liberprof_la_DEPENDENCIES = liberprof-whole.o collector/api/liberprof.map

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = erprof.pc
# The loader searches /usr. Any other prefix needs a run path, and may be moved.
in_usr = $(filter /usr /usr/,$(prefix))
pc_prefix = $(if $(in_usr),/usr,$${pcfiledir}/$(call relative,$(pkgconfigdir),$(prefix)))
pc_rpath = -Wl,-rpath,$${libdir}
erprof.pc: collector/api/erprof.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@[p]refix@|$(pc_prefix)|' \
		-e 's|@[l]ibdir@|$(call relative,$(prefix),$(libdir))|' \
		-e 's|@[i]ncludedir@|$(call relative,$(prefix),$(includedir))|' \
		-e 's|@[r]path@|$(if $(in_usr),,$(pc_rpath) )|' \
		-e 's|@[v]ersion@|$(VERSION)|' $< >$@

CLEANFILES += erprof.pc liberprof-whole.o
EXTRA_DIST += collector/api/erprof.pc.in collector/api/liberprof.map

# One non-recursive build. Each folder lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) \
	$(LIBELF_CFLAGS) $(LIBDW_CFLAGS) $(ZSTD_CFLAGS) $(LZMA_CFLAGS) \
	$(ZLIB_CFLAGS) $(LIBDEFLATE_CFLAGS) $(JANSSON_CFLAGS) $(CHECK_CFLAGS) \
	$(LIBIBERTY_CFLAGS) \
	$(patsubst -I%,-isystem %,$(CAPSTONE_CFLAGS) $(LIBEDIT_CFLAGS))
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -ffunction-sections \
	-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

# $(call relative,FROM,TO): installed parts find each other by such paths, so
# that a prefix can be moved.
relative = $(shell realpath -ms --relative-to='$1' '$2')

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md HACKING.md NEWS $(DEBIAN_FILES) compat doc examples scripts
TESTS =

include common/local.mk
include hwctables/local.mk
include collector/local.mk
include analyzer/local.mk
include testsuite/local.mk
include man/local.mk
include completion/local.mk

doc_DATA = HACKING.md NEWS
userdocdir = $(docdir)/user
userdoc_DATA = $(wildcard $(srcdir)/doc/user/*)
referencedocdir = $(docdir)/reference
referencedoc_DATA = $(wildcard $(srcdir)/doc/reference/*)
devdocdir = $(docdir)/dev
devdoc_DATA = $(wildcard $(srcdir)/doc/dev/*)
examplesdir = $(docdir)/examples
examples_DATA = $(wildcard $(srcdir)/examples/*.c)

# Once installed, HACKING.md is beside the manual's folders and not above doc/.
install-data-hook: install-hacking-links
.PHONY: install-hacking-links
install-hacking-links:
	sed -i 's|](doc/|](|g' '$(DESTDIR)$(docdir)/HACKING.md'

# Not the whole folder, in which a package build leaves its products.
DEBIAN_FILES = debian/changelog debian/control debian/copyright debian/rules \
	debian/source/format debian/tests/control debian/not-installed \
	debian/erprof.install debian/erprof-mpi.install \
	debian/liberprof-dev.install debian/liberprof0.install \
	debian/liberprof0.symbols

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +

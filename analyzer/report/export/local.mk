libanalyzer_a_SOURCES += \
	analyzer/report/export/assets.h \
	analyzer/report/export/buffer.c analyzer/report/export/buffer.h \
	analyzer/report/export/callgrind.c \
	analyzer/report/export/firefox.c \
	analyzer/report/export/pprof.c \
	analyzer/report/export/subject.c analyzer/report/export/subject.h \
	analyzer/report/export/svg.c

EMBED_TEXT = analyzer/report/export/embed-text
svg_style = analyzer/report/export/svg.css
svg_script = analyzer/report/export/svg.js

svg_assets.c: $(EMBED_TEXT) $(svg_style) $(svg_script)
	$(AM_V_GEN)(cd $(srcdir) && \
		$(EMBED_TEXT) svg_style $(svg_style) && \
		$(EMBED_TEXT) svg_script $(svg_script)) >$@.tmp && mv $@.tmp $@

nodist_libanalyzer_a_SOURCES += svg_assets.c
CLEANFILES += svg_assets.c
EXTRA_DIST += $(EMBED_TEXT) $(svg_style) $(svg_script)

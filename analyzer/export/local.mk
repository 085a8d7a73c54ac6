libanalyzer_a_SOURCES += \
	analyzer/export/assets.h \
	analyzer/export/gzip.c analyzer/export/gzip.h \
	analyzer/export/callgrind.c \
	analyzer/export/export.c analyzer/export/export.h \
	analyzer/export/firefox.c \
	analyzer/export/folded.c \
	analyzer/export/pprof.c \
	analyzer/export/export_data.c analyzer/export/export_data.h \
	analyzer/export/redaction.c analyzer/export/redaction.h \
	analyzer/export/svg.c

EMBED_TEXT = analyzer/export/embed-text
svg_style = analyzer/export/svg.css
svg_script = analyzer/export/svg.js

svg_assets.c: $(EMBED_TEXT) $(svg_style) $(svg_script)
	$(AM_V_GEN)(cd $(srcdir) && \
		$(EMBED_TEXT) svg_style $(svg_style) && \
		$(EMBED_TEXT) svg_script $(svg_script)) >$@.tmp && mv $@.tmp $@

nodist_libanalyzer_a_SOURCES += svg_assets.c
CLEANFILES += svg_assets.c
EXTRA_DIST += $(EMBED_TEXT) $(svg_style) $(svg_script)

libanalyzer_a_SOURCES += \
	analyzer/export/html/costs.c \
	analyzer/export/html/difference.c \
	analyzer/export/html/page.c \
	analyzer/export/html/payload.h \
	analyzer/export/html/sources.c

page_markup = analyzer/export/html/page.html
page_style = analyzer/export/html/page.css
# Each after those that it imports.
page_script = \
	analyzer/export/html/dom.js \
	analyzer/export/html/format.js \
	analyzer/export/html/state.js \
	analyzer/export/html/payload.js \
	analyzer/export/html/costs.js \
	analyzer/export/html/table.js \
	analyzer/export/html/flame.js \
	analyzer/export/html/timeline.js \
	analyzer/export/html/code_views.js \
	analyzer/export/html/flame_views.js \
	analyzer/export/html/summary.js \
	analyzer/export/html/main.js

page_assets.c: $(EMBED_TEXT) $(page_markup) $(page_style) $(page_script)
	$(AM_V_GEN)(cd $(srcdir) && \
		$(EMBED_TEXT) page_markup $(page_markup) && \
		$(EMBED_TEXT) page_style $(page_style) && \
		$(EMBED_TEXT) page_script $(page_script)) >$@.tmp && mv $@.tmp $@

nodist_libanalyzer_a_SOURCES += page_assets.c
CLEANFILES += page_assets.c
EXTRA_DIST += $(page_markup) $(page_style) $(page_script)

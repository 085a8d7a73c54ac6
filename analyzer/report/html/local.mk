libanalyzer_a_SOURCES += \
	analyzer/report/html/costs.c \
	analyzer/report/html/difference.c \
	analyzer/report/html/page.c \
	analyzer/report/html/payload.h \
	analyzer/report/html/sources.c

page_markup = analyzer/report/html/page.html
page_style = analyzer/report/html/page.css
# Each after those that it imports.
page_script = \
	analyzer/report/html/dom.js \
	analyzer/report/html/format.js \
	analyzer/report/html/state.js \
	analyzer/report/html/payload.js \
	analyzer/report/html/costs.js \
	analyzer/report/html/table.js \
	analyzer/report/html/flame.js \
	analyzer/report/html/timeline.js \
	analyzer/report/html/code_views.js \
	analyzer/report/html/flame_views.js \
	analyzer/report/html/summary.js \
	analyzer/report/html/main.js

page_assets.c: $(EMBED_TEXT) $(page_markup) $(page_style) $(page_script)
	$(AM_V_GEN)(cd $(srcdir) && \
		$(EMBED_TEXT) page_markup $(page_markup) && \
		$(EMBED_TEXT) page_style $(page_style) && \
		$(EMBED_TEXT) page_script $(page_script)) >$@.tmp && mv $@.tmp $@

nodist_libanalyzer_a_SOURCES += page_assets.c
CLEANFILES += page_assets.c
EXTRA_DIST += $(page_markup) $(page_style) $(page_script)

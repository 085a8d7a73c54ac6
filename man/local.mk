dist_man_MANS = man/analyze.1 man/collect.1 man/hwctable.1 $(LIBRARY_PAGES)
if HAVE_MPI
dist_man_MANS += man/analyze-mpi.1
endif

LIBRARY_PAGES = man/collectorAPI.3 man/erprof.3

# Each name in a library page's NAME section, after its own, is a link to it.
for_each_page_link = for page in $(notdir $(LIBRARY_PAGES)); do \
	for name in $$(sed -n '/^\.SH NAME/,/^\\-/{/^[a-z]/p}' $(srcdir)/man/$$page | tr , ' '); do \
	link="$(DESTDIR)$(mandir)/man3/$$name.3"; \
	test $$name.3 = $$page || $1 || exit; done; done

install-data-hook: install-page-links
uninstall-hook: uninstall-page-links
.PHONY: install-page-links uninstall-page-links
install-page-links:
	$(call for_each_page_link,ln -sf $$page "$$link")
uninstall-page-links:
	$(call for_each_page_link,rm -f "$$link")

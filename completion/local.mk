# bash-completion loads a command's file by its name, on the first Tab.
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/erprof.bash

install-data-hook: install-completion-links
uninstall-hook: uninstall-completion-links
.PHONY: install-completion-links uninstall-completion-links
install-completion-links:
	for program in $(bin_PROGRAMS); do \
		ln -sf erprof.bash "$(DESTDIR)$(completiondir)/$$program" || exit; done
uninstall-completion-links:
	for program in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$program"; done

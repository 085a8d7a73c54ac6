libanalyzer_a_SOURCES += \
	analyzer/cli/archive_command.c analyzer/cli/archive_command.h \
	analyzer/cli/arguments.c analyzer/cli/arguments.h \
	analyzer/cli/command.c analyzer/cli/command.h \
	analyzer/cli/command_table.c \
	analyzer/cli/control.c \
	analyzer/cli/files.c analyzer/cli/files.h \
	analyzer/cli/input_guard.c analyzer/cli/input_guard.h \
	analyzer/cli/script.c analyzer/cli/script.h \
	analyzer/cli/session.c analyzer/cli/session.h \
	analyzer/cli/settings.c analyzer/cli/settings.h
if HAVE_LIBEDIT
libanalyzer_a_SOURCES += analyzer/cli/prompt.c analyzer/cli/prompt.h
endif

bin_PROGRAMS += analyze
analyze_SOURCES = analyzer/cli/main.c
analyze_LDADD = libanalyzer.a $(HWCTABLES_ARCHIVES) $(COMMON_ARCHIVES) \
	$(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS)

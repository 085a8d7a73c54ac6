# Scenario tests compare the answers of these with those of other tools.
noinst_PROGRAMS = locate-addresses unwind-oracle
ORACLE_LIBS = libanalyzer.a $(HWCTABLES_ARCHIVES) $(COMMON_ARCHIVES) \
	$(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS)

locate_addresses_SOURCES = testsuite/oracle/locate_addresses.c
locate_addresses_LDADD = $(ORACLE_LIBS)
unwind_oracle_SOURCES = testsuite/oracle/unwind_oracle.c
unwind_oracle_LDADD = $(ORACLE_LIBS)

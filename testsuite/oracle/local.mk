# Scenario tests compare the answers of these with those of other tools.
noinst_PROGRAMS = check-inference locate-addresses unwind-oracle
ORACLE_LIBS = libanalyzer.a $(HWCTABLES_ARCHIVES) $(COMMON_ARCHIVES) \
	$(ANALYZER_LIBS) $(HWCTABLES_LIBS) $(COMMON_LIBS)

check_inference_SOURCES = testsuite/oracle/check_inference.c
check_inference_LDADD = $(ORACLE_LIBS)
locate_addresses_SOURCES = testsuite/oracle/locate_addresses.c
locate_addresses_LDADD = $(ORACLE_LIBS)
unwind_oracle_SOURCES = testsuite/oracle/unwind_oracle.c
unwind_oracle_LDADD = $(ORACLE_LIBS)

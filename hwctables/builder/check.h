// hwctables/builder/check.h: mistakes in a table that reading it does not show.
#ifndef ERPROF_CHECK_H
#define ERPROF_CHECK_H

#include <stdio.h>

#include "hwctables/lookup/catalog.h"

// `name` is a path or a built-in table's. Prints a line for each mistake, and
// returns how many there were.
size_t check_table(const char *name, FILE *out);

// Finds some CPU that a table's pattern matches.
bool example_cpu(const char *pattern, char id[MAX_CPU_ID]);

#endif

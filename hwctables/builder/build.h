// hwctables/builder/build.h: `hwctable build`.
#ifndef ERPROF_BUILD_H
#define ERPROF_BUILD_H

#include "common/base/error.h"

// `cpu` is NULL for this machine, and `output` for the user's folder of tables.
// Says on standard error what was skipped. A failure leaves an old table as it
// was.
struct error *build_table(const char *cpu, const char *source,
			  const char *output);

#endif

// common/perf/mapping_kind.h: what lies behind a mapping, going by the name
// that the kernel gives it.
#ifndef ERPROF_MAPPING_KIND_H
#define ERPROF_MAPPING_KIND_H

#include "common/perf/kernel_record.h"

#define VDSO_PATH "[vdso]"

enum mapping_kind {
	// No binary: as a rule a JIT's code, which /tmp/perf-PID.map names.
	MAPPED_ANONYMOUS,
	MAPPED_FILE,
	// The vDSO of a 64-bit process. That of a 32-bit process has the same
	// name but other code, so it counts as anonymous.
	MAPPED_VDSO,
	// A memfd without a build-id. Some JITs keep their code in a memfd, and
	// some launchers run a binary from one. So it is anonymous, unless the
	// caller can open it and finds an ELF file.
	MAPPED_MEMFD,
};

// The path must have been through path_cut_deleted_mark(), since the kernel
// marks all shared memory as deleted.
enum mapping_kind mapping_kind_of(const struct kernel_mapping *mapping);

#endif

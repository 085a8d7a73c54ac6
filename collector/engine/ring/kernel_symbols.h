// collector/engine/ring/kernel_symbols.h: keeping the kernel symbols that were
// hit.
#ifndef ERPROF_KERNEL_SYMBOLS_H
#define ERPROF_KERNEL_SYMBOLS_H

#include <stdio.h>

#include "common/base/error.h"
#include "common/base/index_map.h"

// Writes the lines of `kallsyms` that cover the keys of `pcs`, each with the
// next, which ends it. Changes `kallsyms`. Fails if the addresses are hidden.
struct error *kernel_symbols_select(char *kallsyms, const struct index_map *pcs,
				    FILE *out);

// The same, from /proc/kallsyms into the experiment's archive.
struct error *kernel_symbols_archive(const struct index_map *pcs,
				     const char *experiment_path);

#endif

// analyzer/export/export.h: the profile in other tools' formats.
//
// Each format is a function here and a row of the table in export.c.
// doc/user/exports.md says what each holds.
#ifndef ERPROF_EXPORT_EXPORT_H
#define ERPROF_EXPORT_EXPORT_H

#include "analyzer/views/analysis.h"

// Writes the selected samples. The caller opens `out`, and checks it for
// errors.
typedef struct error *export_fn(struct analysis *analysis, FILE *out);

export_fn export_folded, export_html, export_svg;
export_fn export_pprof, export_firefox, export_callgrind;

struct error *export_find_format(const char *name, export_fn **ret);

// Finds the metric that gives the stacks their weights. That is the sort
// metric, unless it is a formula: then another is used, with a remark.
struct error *analysis_export_metric(const struct analysis *analysis,
				     const struct metric **ret);

#endif

// analyzer/export/export.h: the profile in other tools' formats.
//
// Each writer is a row of the table in export.c. A file appears only if its
// writer succeeds.
#ifndef ERPROF_EXPORT_H
#define ERPROF_EXPORT_H

#include "analyzer/views/view.h"

// "root;...;leaf WEIGHT" for each stack.
struct error *export_folded(struct view *view, FILE *out);

// In html/ and export/; doc/user/exports.md says what each holds.
struct error *export_html(struct view *view, FILE *out);
struct error *export_svg(struct view *view, FILE *out);
struct error *export_pprof(struct view *view, FILE *out);
struct error *export_firefox(struct view *view, FILE *out);
struct error *export_callgrind(struct view *view, FILE *out);

// What weighs the stacks: the sort metric, or with a remark one that adds up.
struct error *view_export_metric(const struct view *view,
				 const struct metric **ret);

#endif

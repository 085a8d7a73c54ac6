// analyzer/report/export.h: the profile in other tools' formats.
//
// Each writer is a row of the table in export.c. A file appears only if its
// writer succeeds.
#ifndef ERPROF_EXPORT_H
#define ERPROF_EXPORT_H

#include "analyzer/report/view.h"

// "root;...;leaf WEIGHT" for each stack.
struct error *export_folded(struct view *view, FILE *out);

#endif

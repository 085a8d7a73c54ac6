// analyzer/object/labels.h: telling the labels of assembly code from its
// functions.
#ifndef ERPROF_LABELS_H
#define ERPROF_LABELS_H

#include "analyzer/object/object.h"
#include "analyzer/object/symtab.h"

// Removes the labels inside functions that have no size, and extends each such
// function over its labels' code. `symtab` is the object's, and is finished.
void labels_join_functions(struct symtab *symtab, struct object *object);

#endif

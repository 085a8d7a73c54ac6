// analyzer/views/own_line.h: from a library's line to the user's own.
#ifndef ERPROF_OWN_LINE_H
#define ERPROF_OWN_LINE_H

#include "analyzer/query/call_tree.h"

// For each site in a library's source, the nearest site in the user's own
// source through which most of its cost comes; else INDEX_NONE. A new array.
// The tree's granularity is PER_LINE or finer.
uint32_t *own_lines_of_sites(const struct call_tree *tree,
			     const struct metric *metric);

#endif

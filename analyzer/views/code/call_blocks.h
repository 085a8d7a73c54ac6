// analyzer/views/code/call_blocks.h: what the plain and the compared reports of
// callers and callees share.
//
// They print a block for each function: its callers, itself, and its callees.
#ifndef ERPROF_VIEWS_CODE_CALL_BLOCKS_H
#define ERPROF_VIEWS_CODE_CALL_BLOCKS_H

#include "analyzer/table/report.h"

// The report's `lists`. A caller's or a callee's row has one as its `list`.
extern const char *const call_lists[];
#define CALLERS_LIST call_lists[0]
#define CALLEES_LIST call_lists[1]

// CSV cannot nest rows as JSON does, so there each row says how it is related
// to its block's function: "caller", "self" or "callee".
static inline struct cell relation_cell(struct row row)
{
	return cell_text(!row.list		    ? "self"
			 : row.list == CALLERS_LIST ? "caller"
						    : "callee");
}

// Starts the next block, with an empty line before all but the first.
static inline void start_block(struct report *report, uint32_t *block)
{
	if ((*block)++)
		report_add_row(report, (struct row){ .kind = ROW_GAP });
}

#endif

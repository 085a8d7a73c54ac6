// analyzer/export/html/payload.h: the data inside the HTML report.
//
// It is a gzip file of sections, each after its size: a JSON head, and then
// columns of varints. payload.js reads it. Page and data always come from one
// build, so the layout is free to change.
#ifndef ERPROF_HTML_PAYLOAD_H
#define ERPROF_HTML_PAYLOAD_H

#include <jansson.h>

#include "analyzer/export/export_data.h"
#include "analyzer/export/gzip.h"

// Consumes `section`.
static inline void payload_add(struct buffer *columns, struct buffer *section)
{
	buffer_sized(columns, section->items, section->count);
	buffer_deinit(section);
}

// Adds the tree's two columns. Returns a new array of each node's place in
// them: depth first, so that a subtree is a range.
uint32_t *payload_add_tree(struct buffer *columns,
			   const struct call_tree *tree);

// Adds the tree, and the costs by stack, thread and moment; describes them in
// `head`.
void payload_add_costs(struct buffer *columns, json_t *head,
		       struct export_data *data);

// Adds the matched tree of two inputs, and each side's values.
struct error *payload_add_comparison(struct buffer *columns, json_t *head,
				     const struct analysis *analysis,
				     const struct export_data *data);

// The functions, as rows.
json_t *payload_functions(struct export_data *data);

// Sets "sites", and "files" with the text around the lines that have a cost.
void payload_set_sources(json_t *head, struct export_data *data);

#endif

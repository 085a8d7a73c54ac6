// Folded stacks, as flame graph tools read them: a line "root;...;leaf WEIGHT"
// for each stack.
#include <inttypes.h>

#include "analyzer/export/export.h"
#include "analyzer/views/naming.h"
#include "common/base/activity.h"
#include "common/base/buffer.h"
#include "common/base/text.h"

// Returns the name followed by a semicolon, as a new string. Semicolons
// separate frames, so any in the name become colons.
static char *frame_text(const char *name)
{
	char *text = text_printable(name);
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return reconcat(text, text, ";", NULL);
}

// Walks the tree depth first, keeping the text of the current stack in `path`.
static void write_stacks(const struct call_tree *tree, size_t slot,
			 char *const *frames, FILE *out)
{
	const struct call_node *nodes = tree->nodes.items;
	struct buffer path = { 0 };
	uint32_t node = nodes[0].first_child;
	while (node != INDEX_NONE && !activity_must_stop()) {
		const char *frame = frames[nodes[node].site];
		buffer_append(&path, frame, strlen(frame));
		uint64_t weight = node_self(tree, node)[slot].value;
		if (weight) {
			fwrite(path.items, 1, path.count - 1, out);
			fprintf(out, " %" PRIu64 "\n", weight);
		}

		uint32_t next = nodes[node].first_child;
		for (; next == INDEX_NONE && node; node = nodes[node].parent) {
			path.count -= strlen(frames[nodes[node].site]);
			next = nodes[node].next_sibling;
		}
		node = next;
	}
	vector_deinit(&path);
}

struct error *export_folded(struct analysis *analysis, FILE *out)
{
	const struct metric *metric;
	struct error *err = analysis_export_metric(analysis, &metric);
	if (err)
		return err;

	const struct call_tree *tree =
		query_tree(analysis->query, PER_FUNCTION);
	AUTO_FREE char **frames = XNEWVEC(char *, tree->sites.count);
	for (size_t i = 0; i < tree->sites.count; i++)
		frames[i] = frame_text(analysis_function_name(
			analysis, tree->sites.items[i].function));
	write_stacks(tree, metric->slot, frames, out);
	for (size_t i = 0; i < tree->sites.count; i++)
		free(frames[i]);
	return NULL;
}

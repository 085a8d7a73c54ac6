// The source text in the HTML report. To keep the page small, it has only the
// lines near those that have a cost.
#include "analyzer/export/html/payload.h"
#include "analyzer/object/source.h"
#include "common/base/string_table.h"
#include "common/base/text.h"

enum {
	CONTEXT_LINES = 12,
	TAB_WIDTH = 8,
	MAX_LINE_BYTES = 400,
	MAX_TOTAL_BYTES = 4 << 20,
};

struct used_file {
	uint32_t index;
	const char *path;
	struct object *object;
	uint64_t weight;
	VECTOR(uint32_t) lines;
};

DEFINE_VECTOR(used_files, struct used_file);

// Returns a line as a JSON string, cut at MAX_LINE_BYTES. Tabs are expanded
// first, because text_printable() would turn them into escapes.
static json_t *line_text(const char *line, size_t *bytes_left)
{
	char text[MAX_LINE_BYTES + TAB_WIDTH + sizeof("...")];
	size_t length = 0;
	for (; *line && length < MAX_LINE_BYTES; line++) {
		size_t width =
			*line == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
		memset(text + length, *line == '\t' ? ' ' : *line, width);
		length += width;
	}
	snprintf(text + length, sizeof(text) - length, "%s",
		 *line ? "..." : "");
	*bytes_left -= MIN(*bytes_left, length + 1);
	AUTO_FREE char *printable = text_printable(text);
	return json_string(printable);
}

// Returns [number, text] for each line within CONTEXT_LINES of one with a cost.
static json_t *excerpts(const struct used_file *used,
			const struct source_file *file, size_t *bytes_left)
{
	size_t count = file->lines.count;
	AUTO_FREE bool *wanted = XCNEWVEC(bool, count + 1);
	vector_for_each(line, &used->lines)
		for (size_t at = *line - MIN(*line, CONTEXT_LINES);
		     at <= MIN(count, (size_t)*line + CONTEXT_LINES); at++)
			wanted[at] = true;
	json_t *rows = json_array();
	for (size_t at = 1; at <= count; at++)
		if (wanted[at])
			json_array_append_new(
				rows,
				json_pack("[io]", (int)at,
					  line_text(file->lines.items[at - 1],
						    bytes_left)));
	return rows;
}

static json_t *describe_file(struct export_data *data,
			     const struct used_file *used, size_t *bytes_left)
{
	AUTO(source_file_deinit) struct source_file file = { 0 };
	struct error *err =
		*bytes_left ? source_file_read(used->object, used->path, &file)
			    : error_new("the text was left out to keep the "
					"report small; -source shows it");
	const char *remark =
		err ? export_data_redacted(data, TEXT_NOTE, error_message(err))
		: file.is_newer ? "the file is newer than the binary, so its "
				  "lines may have moved"
				: NULL;
	error_destroy(err);
	return json_pack("{ss ss? so}", "path",
			 export_data_text(data, used->path), "remark", remark,
			 "text", excerpts(used, &file, bytes_left));
}

static int compare_weights(const void *first, const void *second)
{
	const struct used_file *a = first, *b = second;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

// Notes that the site's line is needed, and adds its cost to its file's.
// Returns the index of the file, or -1 if the site has no line.
static int use_line(struct used_files *files, struct string_table *paths,
		    const struct export_data *data, uint32_t index)
{
	const struct site *site = &data->tree->sites.items[index];
	if (!site->file || !site->line)
		return -1;
	uint32_t number = string_table_intern(paths, site->file);
	if (number >= files->count)
		vector_push(files, (struct used_file){
					   .index = number,
					   .path = site->file,
					   .object = site->function->object });
	struct used_file *used = &files->items[number];
	used->weight +=
		site_exclusive(data->tree, index)[data->weight->slot].value;
	vector_push(&used->lines, site->line);
	return (int)number;
}

void payload_set_sources(json_t *head, struct export_data *data)
{
	struct used_files files = { 0 };
	AUTO(string_table_deinit) struct string_table paths = { 0 };
	json_t *sites = json_array(), *list = json_array();
	for (size_t i = 0; i < data->tree->sites.count; i++)
		json_array_append_new(
			sites, json_pack("[iii]", data->function_of_site[i],
					 use_line(&files, &paths, data, i),
					 data->tree->sites.items[i].line));
	while (json_array_size(list) < files.count)
		json_array_append_new(list, json_null());

	// The costliest files come first, so that it is the cheap ones whose
	// text is left out when the budget is used up.
	size_t bytes_left = MAX_TOTAL_BYTES;
	vector_sort(&files, compare_weights);
	vector_for_each(used, &files) {
		json_array_set_new(list, used->index,
				   describe_file(data, used, &bytes_left));
		vector_deinit(&used->lines);
	}
	vector_deinit(&files);
	json_object_set_new(head, "sites", sites);
	json_object_set_new(head, "files", list);
}

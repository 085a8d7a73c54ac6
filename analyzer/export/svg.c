// A flame graph in one SVG file. It needs its script only to zoom and search.
#include <inttypes.h>
#include <zlib.h>

#include "analyzer/export/assets.h"
#include "analyzer/export/export.h"
#include "analyzer/export/export_data.h"

enum {
	ROW_HEIGHT = 18,
	HEADING_HEIGHT = 56,
	MARGIN = 12,
	NOTE_COLUMNS = 150,
	// A frame that is narrower than the picture divided by this number is
	// left out.
	MAX_FRAMES_ACROSS = 10000,
};

struct frame {
	uint32_t node, depth;
	uint64_t start, weight;
	const char *name;
};

DEFINE_VECTOR(frames, struct frame);

static void put_text(FILE *out, const char *text, size_t length)
{
	for (const char *at = text; at < text + length; at++) {
		// XML does not allow U+FFFE and U+FFFF, which text_printable()
		// lets through, so their bytes are written as escapes.
		if (strncmp(at, "\xef\xbf", 2) == 0 && (uint8_t)at[2] >= 0xbe) {
			fprintf(out, "\\xef\\xbf\\x%02x", (uint8_t)at[2]);
			at += 2;
		} else if (strchr("<>&", *at)) {
			fprintf(out, "&#%d;", *at);
		} else {
			putc(*at, out);
		}
	}
}

static void put_string(FILE *out, const char *text)
{
	put_text(out, text, strlen(text));
}

static void put_weight(FILE *out, const struct metric *metric, uint64_t weight)
{
	if (metric->unit == UNIT_NS)
		fprintf(out, "%.*f s", weight < NS_PER_MS ? 6 : 3,
			(double)weight / NS_PER_S);
	else
		fprintf(out, "%" PRIu64 "%s", weight,
			metric->unit == UNIT_BYTES ? " bytes" : "");
}

static int compare_frames(const void *first, const void *second)
{
	const struct frame *a = first, *b = second;
	return strcmp(a->name, b->name) ?: COMPARE(a->node, b->node);
}

static void add_children(const struct export_data *data, struct frames *frames,
			 struct frame parent)
{
	const struct call_tree *tree = data->tree;
	struct frames children = { 0 };
	for (uint32_t node = tree->nodes.items[parent.node].first_child;
	     node != INDEX_NONE; node = tree->nodes.items[node].next_sibling)
		vector_push(
			&children,
			(struct frame){
				.node = node,
				.depth = parent.depth + 1,
				.weight = node_total(tree,
						     node)[data->weight->slot]
						  .value,
				.name = export_data_function_at(data, node)
						->name,
			});
	vector_sort(&children, compare_frames);
	vector_for_each(child, &children) {
		child->start = parent.start;
		parent.start += child->weight;
		if (child->weight > frames->items[0].weight / MAX_FRAMES_ACROSS)
			vector_push(frames, *child);
	}
	vector_deinit(&children);
}

// Places the frames breadth first from the root, so the last one is the
// deepest.
static struct frames lay_out(const struct export_data *data)
{
	struct frames frames = { 0 };
	vector_push(&frames, (struct frame){
				     .weight = node_total(data->tree,
							  0)[data->weight->slot]
						       .value,
				     .name = data->functions.items[0].name,
			     });
	for (size_t i = 0; i < frames.count; i++)
		add_children(data, &frames, frames.items[i]);
	return frames;
}

// The kind of code chooses the colour. A hash of the name varies it a little,
// so that neighbours differ and a function has the same colour everywhere.
static void put_fill(FILE *out, const struct named_function *named)
{
	static const struct {
		unsigned hue, saturation;
	} colours[] = {
		[CODE_NONE] = { 210, 8 },
		[CODE_PROGRAM] = { 16, 90 },
		[CODE_SYSTEM] = { 188, 52 },
		[CODE_KERNEL] = { 255, 60 },
	};
	enum code_kind kind = function_code_kind(named->function);
	unsigned hash =
		crc32_z(0, (const Bytef *)named->name, strlen(named->name));
	fprintf(out, "hsl(%u,%u%%,%u%%)", colours[kind].hue + hash % 28,
		colours[kind].saturation, 68 + hash / 28 % 10);
}

// Each frame is a nested <svg> element. That clips the name to the frame,
// however wide the picture is shown, without any script.
static void put_frame(FILE *out, const struct export_data *data,
		      const struct frame *frame, uint64_t total, size_t y)
{
	const struct named_function *named =
		export_data_function_at(data, frame->node);
	double percent = 100 / (double)MAX(total, 1);
	fprintf(out,
		"<svg class=\"frame\" x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" "
		"height=\"%d\" data-start=\"%" PRIu64 "\" "
		"data-weight=\"%" PRIu64 "\"><title>",
		(double)frame->start * percent, y,
		(double)frame->weight * percent, ROW_HEIGHT, frame->start,
		frame->weight);
	put_string(out, named->name);
	fputs(" (", out);
	put_weight(out, data->weight, frame->weight);
	fprintf(out,
		", %.2f%%)</title><rect width=\"100%%\" height=\"100%%\" "
		"fill=\"",
		(double)frame->weight * percent);
	put_fill(out, named);
	fputs("\"/><text x=\"4\" y=\"13\">", out);
	put_string(out, named->brief_name);
	fputs("</text></svg>\n", out);
}

// Returns how much of `text` goes on its first line, when it is wrapped at
// spaces.
static size_t line_length(const char *text)
{
	if (strlen(text) <= NOTE_COLUMNS)
		return strlen(text);
	const char *space = memrchr(text, ' ', NOTE_COLUMNS);
	return (space ?: strchrnul(text, ' ')) - text;
}

// Writes the notes from `y` down, and returns the y below them. If `out` is
// NULL it writes nothing, which serves to measure their height.
static size_t put_notes(FILE *out, const struct export_data *data, size_t y)
{
	vector_for_each(note, &data->notes) {
		for (const char *rest = *note; *rest; y += ROW_HEIGHT) {
			size_t length = line_length(rest);
			if (out) {
				fprintf(out,
					"<text class=\"note\" x=\"%d\" "
					"y=\"%zu\">%s",
					MARGIN, y + ROW_HEIGHT,
					rest == *note ? "Note: " : "");
				put_text(out, rest, length);
				fputs("</text>\n", out);
			}
			rest += length + strspn(rest + length, " ");
		}
	}
	return y;
}

static void put_heading(FILE *out, struct export_data *data, uint64_t total)
{
	fprintf(out,
		"<rect id=\"ground\" width=\"100%%\" height=\"100%%\" "
		"fill=\"white\"/>\n<text id=\"heading\" x=\"%d\" y=\"24\">",
		MARGIN);
	put_string(out, data->command);
	fprintf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"44\">",
		MARGIN);
	put_string(out, export_data_text(data, data->weight->title));
	fputs(": ", out);
	put_weight(out, data->weight, total);
	fputs("</text>\n<text id=\"search\" x=\"99%\" y=\"44\" "
	      "text-anchor=\"end\"/>\n",
	      out);
}

struct error *export_svg(struct analysis *analysis, FILE *out)
{
	AUTO(export_data_deinit) struct export_data data = { 0 };
	struct error *err = export_data_init(&data, analysis, PER_FUNCTION);
	if (err)
		return err;
	struct frames frames = lay_out(&data);
	uint64_t total = frames.items[0].weight;
	size_t rows = frames.items[frames.count - 1].depth + 1;
	size_t bottom = HEADING_HEIGHT + rows * ROW_HEIGHT;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" "
		"height=\"%zu\">\n<style>\n%s</style>\n",
		put_notes(NULL, &data, bottom) + MARGIN, svg_style);
	put_heading(out, &data, total);
	fputs("<svg x=\"1%\" width=\"98%\">\n", out);
	vector_for_each(frame, &frames)
		put_frame(out, &data, frame, total,
			  bottom - (size_t)(frame->depth + 1) * ROW_HEIGHT);
	fputs("</svg>\n", out);
	put_notes(out, &data, bottom);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);
	vector_deinit(&frames);
	return NULL;
}

// -source: a source file with the cost of each line.
#include "analyzer/object/disassembly.h"
#include "analyzer/views/code/commands.h"
#include "analyzer/views/code/listing.h"
#include "analyzer/views/naming.h"
#include "analyzer/views/own_line.h"

// Each line up to the last one with a cost gets a row. Damaged debug data can
// give any line number, so without a limit the rows could exhaust memory.
enum {
	MAX_LINES_PAST_END = 10000
};

struct line {
	bool has_code;
	const struct function *declared; // The function that starts here.
	// Of the line's sites, those with the highest exclusive and inclusive
	// cost; 0 if it has none.
	uint32_t hottest_site, heaviest_site;
};

struct source_view {
	struct listing listing;
	struct source_file source;
	struct line *lines; // By number.
	size_t last_line;
	uint32_t *own_sites;
	size_t first_key;
};

enum key {
	KEY_LINE,
	KEY_TEXT,
	KEY_CAUSE_LINE,
	KEY_OWN_FILE,
	KEY_OWN_LINE,
	KEY_COUNT
};

static const char *const keys[KEY_COUNT] = { "line", "text",
					     "likely_cause_line", "own_file",
					     "own_line" };

static void source_view_deinit(struct source_view *sv)
{
	listing_deinit(&sv->listing);
	source_file_deinit(&sv->source);
	free(sv->lines);
	free(sv->own_sites);
}

// Returns the number of the last line to list. If the file has been shortened
// since the build, that is past its end, so that no cost goes missing.
static size_t find_last_line(const struct source_view *sv)
{
	size_t last = sv->source.lines.count;
	vector_for_each(site, &sv->listing.tree->sites) {
		if (site_is_in_file(site, sv->listing.file))
			last = MAX(last, site->line);
	}
	return MIN(last, sv->source.lines.count + MAX_LINES_PAST_END);
}

// Records a site in the entry of its line.
static void note_site(struct source_view *sv, uint32_t index)
{
	const struct listing *listing = &sv->listing;
	const struct call_tree *tree = listing->tree;
	const struct site *site = &tree->sites.items[index];
	struct line *line = &sv->lines[site->line];
	line->has_code = true;
	if (!line->hottest_site ||
	    listing_value(listing, site_exclusive(tree, index)) >
		    listing_value(listing,
				  site_exclusive(tree, line->hottest_site)))
		line->hottest_site = index;
	if (!line->heaviest_site ||
	    listing_value(listing, site_inclusive(tree, index)) >
		    listing_value(listing,
				  site_inclusive(tree, line->heaviest_site)))
		line->heaviest_site = index;

	const struct function *function = site->function;
	if (site_is_in_file(site, function->file) &&
	    function->line <= sv->last_line)
		sv->lines[function->line].declared = function;
}

static void add_up_lines(struct source_view *sv)
{
	struct listing *listing = &sv->listing;
	const struct call_tree *tree = listing->tree;
	sv->last_line = find_last_line(sv);
	sv->lines = XCNEWVEC(struct line, sv->last_line + 1);

	AUTO(line_numbers_deinit) struct line_numbers with_code = { 0 };
	AUTO_FREE uint32_t *line_of_site = XNEWVEC(uint32_t, tree->sites.count);
	for (size_t i = 0; i < tree->sites.count; i++) {
		const struct site *site = &tree->sites.items[i];
		line_of_site[i] = INDEX_NONE;
		if (!site_is_in_file(site, listing->file) ||
		    site->line > sv->last_line)
			continue;
		line_of_site[i] = site->line;
		note_site(sv, i);
		object_add_code_lines(site->function->object, site->elf_addr,
				      listing->file, &with_code);
	}
	vector_for_each(number, &with_code.numbers) {
		if (*number <= sv->last_line)
			sv->lines[*number].has_code = true;
	}
	listing_add_up(listing, line_of_site, sv->last_line + 1);
}

// The line of this file that an address belongs to, or 0.
static uint32_t line_at(const struct source_view *sv, struct object *object,
			uint64_t elf_addr)
{
	for (const struct location *at = object_locate(object, elf_addr); at;
	     at = at->caller) {
		if (at->file && strcmp(at->file, sv->listing.file) == 0)
			return at->line;
	}
	return 0;
}

struct cause {
	uint32_t line; // 0 if there is none.
	const char *slowness;
};

// A sample often lands on the instruction after the slow one, which can belong
// to another line. If one instruction has at least half of this line's cost,
// and a slow instruction of another line comes just before it, returns that
// line as the likely cause.
static struct cause find_cause(const struct source_view *sv, uint32_t number)
{
	const struct listing *listing = &sv->listing;
	uint32_t index = sv->lines[number].hottest_site;
	const struct site *site = &listing->tree->sites.items[index];
	struct cause cause = { 0 };
	if (!listing_stands_out(listing, number) || site->is_return ||
	    2 * listing_value(listing, site_exclusive(listing->tree, index)) <
		    listing_exclusive(listing, number))
		return cause;

	AUTO(disassembly_deinit) struct disassembly code = { 0 };
	struct error *err =
		disassembly_init(&code, site->function->object, site->elf_addr);
	const struct machine_instruction *slow =
		err ? NULL
		    : disassembly_likely_cause(
			      &code, disassembly_find(&code, site->elf_addr));
	error_destroy(err);
	if (slow && slow->slowness)
		cause = (struct cause){
			line_at(sv, code.object, slow->elf_addr), slow->slowness
		};
	return cause.line == number ? (struct cause){ 0 } : cause;
}

static void add_line(struct source_view *sv, uint32_t number)
{
	struct listing *listing = &sv->listing;
	struct report *report = &listing->table.report;
	const struct site *sites = listing->tree->sites.items;
	const struct line *line = &sv->lines[number];
	if (line->declared)
		listing_add_remark(
			listing,
			report_format(report, "      <Function: %s>",
				      analysis_function_name(listing->analysis,
							     line->declared)));

	const char *text = number <= sv->source.lines.count
				   ? sv->source.lines.items[number - 1]
				   : "";
	const char *function =
		line->heaviest_site
			? analysis_function_name(
				  listing->analysis,
				  sites[line->heaviest_site].function)
			: "";
	struct cell *cells =
		listing_add_row(listing, line->has_code ? number : INDEX_NONE,
				function,
				listing_source_line(listing, number, text)) +
		sv->first_key;
	cells[KEY_LINE] = cell_integer(number);
	cells[KEY_TEXT] = cell_text(listing_expand_tabs(listing, text));

	struct cause cause = find_cause(sv, number);
	uint32_t own = sv->own_sites[line->heaviest_site];
	if (cause.line)
		cells[KEY_CAUSE_LINE] = cell_integer(cause.line);
	if (own != INDEX_NONE) {
		cells[KEY_OWN_FILE] = cell_text(sites[own].file);
		cells[KEY_OWN_LINE] = cell_integer(sites[own].line);
		listing_add_remark(
			listing,
			report_format(report, "      ^ from line %u in \"%s\"",
				      sites[own].line,
				      lbasename(sites[own].file)));
	}
	if (cause.line)
		listing_add_remark(
			listing,
			report_format(report,
				      "      ^ likely cause: the %s on line %u",
				      cause.slowness, cause.line));
}

struct error *command_source(struct analysis *analysis, char **args)
{
	AUTO(source_view_deinit) struct source_view sv = { 0 };
	struct listing *listing = &sv.listing;
	struct error *err = listing_init(listing, analysis, args, "source");
	if (err)
		return err;
	if (!listing->file)
		return error_new(
			"%s has no line information; build %s with -g "
			"or install its debug package, or use -disasm",
			analysis_function_name(analysis, listing->function),
			object_name(listing->object));
	err = source_file_read(listing->object, listing->file, &sv.source);
	if (err)
		return err;

	listing->threshold = analysis->settings.source_threshold;
	sv.first_key = listing->table.report.columns.count;
	for (size_t i = 0; i < KEY_COUNT; i++)
		listing_add_key(listing, keys[i]);
	sv.own_sites = own_lines_of_sites(listing->tree, listing->metric);
	add_up_lines(&sv);
	listing_add_heading(listing, &sv.source);
	for (uint32_t number = 1; number <= sv.last_line; number++)
		add_line(&sv, number);
	return analysis_print(analysis, &listing->table.report);
}

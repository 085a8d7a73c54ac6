// -disasm: instructions with their costs, between the lines that they came
// from.
#include <inttypes.h>

#include "analyzer/object/code.h"
#include "analyzer/object/disassembly.h"
#include "analyzer/object/names.h"
#include "analyzer/views/code/commands.h"
#include "analyzer/views/code/listing.h"
#include "analyzer/views/naming.h"

// One contiguous range of machine code. A function can have several: its cold
// part, its clones, and the functions that it was inlined into.
struct piece {
	struct disassembly code;
	size_t first_item;
};

struct known_source {
	const char *path;
	struct source_file file; // Without lines if it was not found.
};

struct disassembly_view {
	struct listing listing;
	VECTOR(struct piece) pieces;
	VECTOR(struct known_source) sources;
	size_t first_key;
};

enum key {
	KEY_ADDRESS,
	KEY_INSTRUCTION,
	KEY_TARGET,
	KEY_FILE,
	KEY_LINE,
	KEY_CAUSE,
	KEY_OWN_FILE,
	KEY_OWN_LINE,
	KEY_COUNT
};

static const char *const keys[KEY_COUNT] = {
	"pc",	"instruction",	   "target",   "file",
	"line", "likely_cause_pc", "own_file", "own_line",
};

static void disassembly_view_deinit(struct disassembly_view *dv)
{
	listing_deinit(&dv->listing);
	vector_for_each(piece, &dv->pieces)
		disassembly_deinit(&piece->code);
	vector_deinit(&dv->pieces);
	vector_for_each(source, &dv->sources)
		source_file_deinit(&source->file);
	vector_deinit(&dv->sources);
}

static const struct piece *piece_of_site(const struct disassembly_view *dv,
					 const struct site *site)
{
	vector_for_each(piece, &dv->pieces) {
		if (piece->code.object == site->function->object &&
		    site->elf_addr >= piece->code.start &&
		    site->elf_addr < piece->code.end)
			return piece;
	}
	return NULL;
}

static int compare_pieces(const void *a, const void *b)
{
	const struct disassembly *x = &((const struct piece *)a)->code;
	const struct disassembly *y = &((const struct piece *)b)->code;
	return COMPARE(object_index(x->object), object_index(y->object))
		       ?: COMPARE(x->start, y->start);
}

// Decodes every range of code that has a sample of the wanted function or file,
// including the functions that it was inlined into.
static struct error *decode_pieces(struct disassembly_view *dv)
{
	const struct listing *listing = &dv->listing;
	vector_for_each(site, &listing->tree->sites) {
		bool is_wanted = listing->function
					 ? site->function == listing->function
					 : site_is_in_file(site, listing->file);
		if (!is_wanted || piece_of_site(dv, site))
			continue;
		struct piece piece = { 0 };
		struct error *err = disassembly_init(
			&piece.code, site->function->object, site->elf_addr);
		vector_push(&dv->pieces, piece);
		if (err)
			return error_wrap(
				err, "%s",
				analysis_function_name(listing->analysis,
						       site->function));
	}
	vector_sort(&dv->pieces, compare_pieces);
	return NULL;
}

static void add_up_instructions(struct disassembly_view *dv)
{
	size_t count = 0;
	vector_for_each(piece, &dv->pieces) {
		piece->first_item = count;
		count += piece->code.instructions.count;
	}
	const struct call_tree *tree = dv->listing.tree;
	AUTO_FREE uint32_t *item_of_site = XNEWVEC(uint32_t, tree->sites.count);
	for (size_t i = 0; i < tree->sites.count; i++) {
		const struct site *site = &tree->sites.items[i];
		const struct piece *piece = piece_of_site(dv, site);
		item_of_site[i] =
			piece ? piece->first_item +
					disassembly_find(&piece->code,
							 site->elf_addr)
			      : INDEX_NONE;
	}
	listing_add_up(&dv->listing, item_of_site, count);
}

// Returns a source file, reading it on first use; the pointer is valid until
// the next call. A file that cannot be read has no lines. That is no error,
// because the instructions are worth showing without it.
static const struct source_file *
source_of(struct disassembly_view *dv, struct object *object, const char *path)
{
	vector_for_each(known, &dv->sources) {
		if (strcmp(known->path, path) == 0)
			return &known->file;
	}
	struct known_source source = { .path = path };
	error_destroy(source_file_read(object, path, &source.file));
	vector_push(&dv->sources, source);
	return &dv->sources.items[dv->sources.count - 1].file;
}

static const struct location *outermost(const struct location *location)
{
	while (location->caller)
		location = location->caller;
	return location;
}

// If `location` is library code that was inlined into the user's code, returns
// the user's line that called it. Otherwise returns NULL.
static const struct location *own_call_site(const struct location *location)
{
	struct object *object = location->function->object;
	if (!location->caller || !location->file ||
	    !source_is_library(object, location->file))
		return NULL;
	while (location &&
	       (!location->file || source_is_library(object, location->file)))
		location = location->caller;
	return location;
}

static void add_source_line(struct disassembly_view *dv,
			    const struct location *at)
{
	struct listing *listing = &dv->listing;
	struct report *report = &listing->table.report;
	const struct source_file *source =
		source_of(dv, at->function->object, at->file);
	bool has_text = at->line <= source->lines.count;
	const char *label = listing_source_line(
		listing, at->line,
		has_text ? source->lines.items[at->line - 1] : "");
	const struct location *own = own_call_site(at);
	if (own)
		label = report_format(
			report, "%s  <%s, from line %u in \"%s\">", label,
			lbasename(at->file), own->line, lbasename(own->file));
	else if (!has_text || !listing->file ||
		 strcmp(at->file, listing->file) != 0)
		label = report_format(report, "%s  <%s>", label,
				      lbasename(at->file));
	listing_add_remark(listing, label);
}

// Names where a call or a jump goes, or returns NULL. One that goes through a
// slot of the GOT is named after the slot's symbol.
static const char *name_target(struct disassembly_view *dv,
			       const struct disassembly *code,
			       const struct machine_instruction *instruction)
{
	struct report *report = &dv->listing.table.report;
	const struct analysis *analysis = dv->listing.analysis;
	if (instruction->slot_addr && !instruction->falls_through) {
		const char *symbol = object_slot_target(code->object,
							instruction->slot_addr);
		if (!symbol || analysis->settings.name_style == NAME_MANGLED)
			return symbol;
		AUTO_FREE char *name =
			analysis->settings.name_style == NAME_LONG
				? name_demangled(symbol)
				: name_shortened(symbol);
		return report_format(report, "%s", name);
	}

	uint64_t target = instruction->target, start, end;
	if (!target ||
	    !object_function_range(code->object, target, &start, &end))
		return NULL;
	const struct function *function =
		outermost(object_locate(code->object, target))->function;
	// A jump within the same range of code gets the short name, since the
	// long one is already in the heading.
	const char *name =
		start == code->start &&
				analysis->settings.name_style == NAME_LONG
			? function->names[NAME_SHORT]
			: analysis_function_name(analysis, function);
	const char *symbol = object_symbol(code->object, target);
	const char *cold = symbol && strstr(symbol, ".cold") ? ".cold" : "";
	return target == start ? report_format(report, "%s%s", name, cold)
			       : report_format(report, "%s%s+0x%" PRIx64, name,
					       cold, target - start);
}

static const char *describe_cause(struct report *report, struct object *object,
				  const struct machine_instruction *cause)
{
	uint32_t line = object_locate(object, cause->elf_addr)->line;
	const char *text =
		report_format(report, "%19s^ likely cause: %s at %" PRIx64, "",
			      cause->mnemonic, cause->elf_addr);
	if (line)
		text = report_format(report, "%s, line %u", text, line);
	return cause->slowness
		       ? report_format(report, "%s (%s)", text, cause->slowness)
		       : text;
}

static void add_instruction(struct disassembly_view *dv,
			    const struct piece *piece, size_t index,
			    const struct location *at)
{
	struct listing *listing = &dv->listing;
	struct report *report = &listing->table.report;
	const struct disassembly *code = &piece->code;
	const struct machine_instruction *instruction =
		&code->instructions.items[index];
	const char *text = *instruction->operands
				   ? report_format(report, "%-7s %s",
						   instruction->mnemonic,
						   instruction->operands)
				   : instruction->mnemonic;
	const char *target = name_target(dv, code, instruction);
	const char *label = report_format(
		report, "[%4s] %9" PRIx64 ":  %s%s%s%s",
		at->line ? report_format(report, "%u", at->line) : "?",
		instruction->elf_addr, text, target ? " <" : "", target ?: "",
		target ? ">" : "");

	size_t item = piece->first_item + index;
	struct cell *cells =
		listing_add_row(
			listing, item,
			analysis_function_name(listing->analysis, at->function),
			label) +
		dv->first_key;
	cells[KEY_ADDRESS] = cell_count(instruction->elf_addr);
	cells[KEY_INSTRUCTION] = cell_text(text);
	if (target)
		cells[KEY_TARGET] = cell_text(target);
	cells[KEY_FILE] = cell_text(at->file);
	cells[KEY_LINE] = at->line ? cell_integer(at->line) : cell_null();
	const struct location *own = own_call_site(at);
	if (own) {
		cells[KEY_OWN_FILE] = cell_text(own->file);
		cells[KEY_OWN_LINE] = cell_integer(own->line);
	}

	const struct machine_instruction *cause =
		listing_stands_out(listing, item)
			? disassembly_likely_cause(code, index)
			: NULL;
	if (cause && cause != instruction) {
		cells[KEY_CAUSE] = cell_count(cause->elf_addr);
		listing_add_remark(listing,
				   describe_cause(report, code->object, cause));
	}
}

static void add_piece(struct disassembly_view *dv, const struct piece *piece)
{
	struct listing *listing = &dv->listing;
	const struct disassembly *code = &piece->code;
	const struct location *previous = NULL;
	for (size_t i = 0; i < code->instructions.count; i++) {
		const struct location *at = object_locate(
			code->object, code->instructions.items[i].elf_addr);
		if (!previous)
			listing_add_remark(
				listing,
				report_format(
					&listing->table.report,
					"<Function: %s>",
					analysis_function_name(
						listing->analysis,
						outermost(at)->function)));
		if (at->file && (!previous || at->file != previous->file ||
				 at->line != previous->line))
			add_source_line(dv, at);
		add_instruction(dv, piece, i, at);
		previous = at;
	}
}

struct error *command_disasm(struct analysis *analysis, char **args)
{
	AUTO(disassembly_view_deinit) struct disassembly_view dv = { 0 };
	struct listing *listing = &dv.listing;
	struct error *err = listing_init(listing, analysis, args, "disasm")
				    ?: decode_pieces(&dv);
	if (err)
		return err;

	listing->threshold = analysis->settings.disassembly_threshold;
	dv.first_key = listing->table.report.columns.count;
	for (size_t i = 0; i < KEY_COUNT; i++)
		listing_add_key(listing, keys[i]);
	add_up_instructions(&dv);
	const struct source_file *source =
		listing->file ? source_of(&dv, listing->object, listing->file)
			      : NULL;
	listing_add_heading(listing, source && source->path ? source : NULL);
	vector_for_each(piece, &dv.pieces)
		add_piece(&dv, piece);
	return analysis_print(analysis, &listing->table.report);
}

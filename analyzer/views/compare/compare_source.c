// -source while -compare is on. The text is that of the last input's source
// file, and each line has the costs of all the inputs.
#include "analyzer/compare/matching.h"
#include "analyzer/views/code/listing.h"
#include "analyzer/views/compare/commands.h"
#include "analyzer/views/compare/compare_table.h"

// Finds the file that `args` name, directly or by a function in it.
static struct error *find_file(struct analysis *analysis,
			       const struct call_tree *lines, char **args,
			       struct site *ret)
{
	const struct site *in_file;
	struct error *err = tree_find_file(lines, args, &in_file);
	if (in_file)
		*ret = *in_file;
	if (err || in_file)
		return err;

	struct call_tree *functions =
		match_sites(analysis->query, PER_FUNCTION);
	uint32_t site;
	err = tree_find_function(functions, args[0], args[1], &site);
	if (!err) {
		*ret = functions->sites.items[site];
		ret->file = ret->function->file;
	}
	call_tree_destroy(functions);
	if (!err && (!ret->file || !ret->function->line))
		return error_new(
			"'%s' has no line information; build it with -g",
			args[0]);
	return err;
}

static int compare_lines_of_sites(const void *left, const void *right)
{
	const struct site *const *a = left, *const *b = right;
	int order = COMPARE((*a)->line, (*b)->line);
	return order ? order : COMPARE(*a, *b);
}

static const char *line_label(struct compare_table *table,
			      const struct source_file *source, size_t line)
{
	return report_format(&table->costs.report, "%5zu. %s", line,
			     line <= source->lines.count
				     ? source->lines.items[line - 1]
				     : "");
}

// Adds a row for every line of the file. A line with code of several functions,
// such as a template's, gets a row for each of them.
static void add_lines(struct compare_table *table,
		      const struct source_file *source, const char *path)
{
	const struct call_tree *tree = table->comparison->tree;
	VECTOR(const struct site *) sites = { 0 };
	vector_for_each(site, &tree->sites)
		if (site->line && site_is_in_file(site, path))
			vector_push(&sites, site);
	vector_sort(&sites, compare_lines_of_sites);

	size_t next = 1;
	vector_for_each(site, &sites) {
		size_t line = (*site)->line;
		for (; next < line && next <= source->lines.count; next++)
			compare_table_add_text(table,
					       line_label(table, source, next));
		struct compared subject = { *site - tree->sites.items,
					    INDEX_NONE };
		bool changed =
			compare_table_judge(table, subject, 1).significant;
		compare_table_add_row(table, (struct row){ .hot = changed },
				      subject, line_label(table, source, line));
		next = line + 1;
	}
	for (; next <= source->lines.count; next++)
		compare_table_add_text(table, line_label(table, source, next));
	vector_deinit(&sites);
}

struct error *compare_source(struct analysis *analysis, char **args)
{
	AUTO(compare_table_deinit) struct compare_table table = { 0 };
	AUTO(source_file_deinit) struct source_file source = { 0 };
	struct site found = { 0 };
	struct error *err = compare_table_init(&table, analysis, "source",
					       TABLE_FLAT, PER_LINE);
	if (!err)
		err = find_file(analysis, table.comparison->tree, args, &found);
	if (!err)
		err = source_file_read(found.function->object, found.file,
				       &source);
	if (err)
		return err;

	struct report *report = &table.costs.report;
	report->has_margin = report->keeps_long_names = true;
	report_add_line(report, "Source file: %s", source.path);
	if (source.is_newer)
		print_remark(
			"%s is newer than its binary, so lines may have moved",
			source.path);
	add_lines(&table, &source, found.file);
	return analysis_print(analysis, report);
}

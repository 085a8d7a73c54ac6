#include "analyzer/views/code/listing.h"

#include "analyzer/object/path_tail.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/naming.h"
#include "common/safe/number.h"

enum {
	TAB_WIDTH = 8,
	DEFAULT_HOT_PERCENT = 75,
	STANDING_OUT_PERCENT = 10, // Of what the listing costs.
};

DEFINE_VECTOR(site_list, const struct site *);

static void site_list_deinit(struct site_list *list)
{
	vector_deinit(list);
}

static int compare_files(const void *a, const void *b)
{
	return strcmp((*(const struct site *const *)a)->file,
		      (*(const struct site *const *)b)->file);
}

// Finds the source files whose paths end in `name`, and lists one site from
// each.
static void find_files(const struct call_tree *tree, const char *name,
		       struct site_list *ret)
{
	while (strncmp(name, "./", 2) == 0)
		name += 2;
	vector_for_each(site, &tree->sites) {
		bool is_new = site->file && path_has_tail(site->file, name);
		vector_for_each(known, ret)
			is_new = is_new &&
				 !site_is_in_file(site, (*known)->file);
		if (is_new)
			vector_push(ret, site);
	}
	vector_sort(ret, compare_files);
}

struct error *tree_find_file(const struct call_tree *tree, char **args,
			     const struct site **ret)
{
	AUTO(site_list_deinit) struct site_list files = { 0 };
	find_files(tree, args[0], &files);
	*ret = NULL;
	if (!files.count)
		return NULL;
	size_t choice = files.count == 1;
	if (args[1] && !number_parse(args[1], &choice))
		choice = 0;
	if (choice >= 1 && choice <= files.count) {
		*ret = files.items[choice - 1];
		return NULL;
	}
	AUTO_FREE char *list = xstrdup("");
	for (size_t i = 0; i < files.count; i++) {
		AUTO_FREE char *row =
			xasprintf("\n  %zu) %s", i + 1, files.items[i]->file);
		list = reconcat(list, list, row, NULL);
	}
	return error_new("add one of these numbers after '%s':%s", args[0],
			 list);
}

static struct error *choose_function(struct listing *listing, char **args)
{
	uint32_t index;
	struct error *err = analysis_find_function(listing->analysis, args[0],
						   args[1], &index);
	if (err)
		return err;
	const struct function *function =
		query_tree(listing->analysis->query, PER_FUNCTION)
			->sites.items[index]
			.function;
	if (!function->object)
		return error_new("%s is not code; -functions lists what is",
				 function->names[NAME_LONG]);
	listing->function = function;
	listing->object = function->object;
	// Take the file from the function's sampled lines, because its code may
	// be in another file than its declaration, as with an #include inside
	// the body. If some lines are in the declaring file, prefer that.
	vector_for_each(site, &listing->tree->sites) {
		if (site->function == function && site->file &&
		    (!listing->file || site_is_in_file(site, function->file)))
			listing->file = site->file;
	}
	return NULL;
}

struct error *listing_init(struct listing *listing, struct analysis *analysis,
			   char **args, const char *report_name)
{
	*listing = (struct listing){
		.analysis = analysis,
		.tree = query_tree(analysis->query, PER_FRAME),
		.metric = analysis_weight_metric(analysis),
	};
	cost_table_init(&listing->table, analysis, report_name, TABLE_FLAT);
	listing->table.report.has_margin = true;
	listing->table.report.keeps_long_names = true;
	listing->hot_column = listing_add_key(listing, "hot");

	const struct site *in_file;
	struct error *err = tree_find_file(listing->tree, args, &in_file);
	if (err || !in_file)
		return err ?: choose_function(listing, args);
	listing->file = in_file->file;
	listing->object = in_file->function->object;
	return NULL;
}

void listing_deinit(struct listing *listing)
{
	cost_table_deinit(&listing->table);
	free(listing->costs.exclusive);
	free(listing->costs.inclusive);
}

double listing_value(const struct listing *listing,
		     const struct amount *amounts)
{
	return listing->metric ? metric_value(listing->metric, amounts) : 0;
}

double listing_exclusive(const struct listing *listing, size_t item)
{
	return listing_value(listing, listing->costs.exclusive +
					      item * listing->tree->slot_count);
}

static double listing_inclusive(const struct listing *listing, size_t item)
{
	return listing_value(listing, listing->costs.inclusive +
					      item * listing->tree->slot_count);
}

void listing_add_up(struct listing *listing, const uint32_t *item_of_site,
		    size_t count)
{
	const struct call_tree *tree = listing->tree;
	struct listing_costs *costs = &listing->costs;
	costs->count = count;
	costs->inclusive =
		call_tree_inclusive_by_group(tree, item_of_site, count);
	costs->exclusive = XCNEWVEC(struct amount, count * tree->slot_count);
	for (size_t site = 0; site < tree->sites.count; site++) {
		if (item_of_site[site] != INDEX_NONE)
			amounts_add(costs->exclusive + item_of_site[site] *
							       tree->slot_count,
				    site_exclusive(tree, site),
				    tree->slot_count);
	}
	for (size_t item = 0; item < count; item++) {
		double exclusive = listing_exclusive(listing, item);
		costs->exclusive_sum += exclusive;
		costs->top_exclusive = fmax(costs->top_exclusive, exclusive);
		costs->top_inclusive = fmax(costs->top_inclusive,
					    listing_inclusive(listing, item));
	}
}

static bool reaches(double value, double percent, double whole)
{
	return value > 0 && value * 100 >= percent * whole;
}

// An item stands out if it has a good share of the whole listing's cost, or
// comes near to the costliest item.
bool listing_stands_out(const struct listing *listing, size_t item)
{
	double value = listing_exclusive(listing, item);
	return reaches(value, STANDING_OUT_PERCENT,
		       listing->costs.exclusive_sum) ||
	       reaches(value, DEFAULT_HOT_PERCENT,
		       listing->costs.top_exclusive);
}

void listing_add_heading(struct listing *listing,
			 const struct source_file *source)
{
	struct report *report = &listing->table.report;
	const char *binary = object_path(listing->object);
	report_add_line(report, "Source file: %s",
			listing->file ?: "(unknown)");
	report_add_line(report, "Object file: %s", binary);
	report_add_line(report, "Load Object: %s", binary);
	report_add_field(report, "file", cell_text(listing->file));
	report_add_field(report, "object",
			 cell_text(object_name(listing->object)));
	report_add_field(report, "source_is_newer",
			 source ? cell_boolean(source->is_newer) : cell_null());
	if (source && source->is_newer)
		print_remark("warning: %s is newer than %s, so its lines may "
			     "have moved",
			     source->path, object_name(listing->object));
}

struct cell *listing_add_row(struct listing *listing, uint32_t item,
			     const char *name, const char *label)
{
	double threshold = listing->threshold.is_set
				   ? listing->threshold.percent
				   : DEFAULT_HOT_PERCENT;
	const struct listing_costs *all = &listing->costs;
	struct costs costs = { .name = name, .label = label };
	struct row row = { 0 };
	if (item != INDEX_NONE) {
		costs.exclusive =
			all->exclusive + item * listing->tree->slot_count;
		costs.inclusive =
			all->inclusive + item * listing->tree->slot_count;
		costs.whole = site_exclusive(listing->tree, 0);
		row.hot = reaches(listing_exclusive(listing, item), threshold,
				  all->top_exclusive) ||
			  reaches(listing_inclusive(listing, item), threshold,
				  all->top_inclusive);
	}
	struct cell *cells = cost_table_add_row(&listing->table, row, &costs);
	cells[listing->hot_column] = cell_boolean(row.hot);
	return cells;
}

void listing_add_remark(struct listing *listing, const char *label)
{
	cost_table_add_row(&listing->table,
			   (struct row){ .audience = FOR_PEOPLE },
			   &(struct costs){ .name = label });
}

const char *listing_expand_tabs(struct listing *listing, const char *text)
{
	AUTO_FREE char *expanded = xmalloc(strlen(text) * TAB_WIDTH + 1);
	size_t length = 0;
	for (; *text; text++) {
		do
			expanded[length++] =
				(char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && length % TAB_WIDTH);
	}
	expanded[length] = '\0';
	return report_format(&listing->table.report, "%s", expanded);
}

const char *listing_source_line(struct listing *listing, uint32_t line,
				const char *text)
{
	return report_format(&listing->table.report, "%4u.%s%s", line,
			     *text ? " " : "",
			     listing_expand_tabs(listing, text));
}

size_t listing_add_key(struct listing *listing, const char *key)
{
	return report_add_column(&listing->table.report,
				 (struct column){ .key = key,
						  .heading = key,
						  .audience = FOR_PROGRAMS });
}

// The flat tables while -compare is on, and -fail_if_slower with its -noise.
#include <strings.h>

#include "analyzer/compare/trials.h"
#include "analyzer/views/compare/commands.h"
#include "analyzer/views/compare/compare_table.h"
#include "analyzer/views/metric_list.h"
#include "common/safe/number.h"

enum {
	MAX_BLAMED_FUNCTIONS = 10
};

static struct error *parse_percent(const char *text, double *ret)
{
	if (!number_parse_percent(text, ret))
		return error_usage("'%s' is not a percentage, such as 5 or 2.5",
				   text);
	return NULL;
}

struct error *command_noise(struct analysis *analysis, char **args)
{
	if (strcasecmp(args[0], "default") == 0) {
		analysis->settings.has_chosen_noise = false;
		return NULL;
	}
	double percent = 0;
	struct error *err = parse_percent(args[0], &percent);
	if (err)
		return err;
	analysis->settings.noise = percent / 100;
	analysis->settings.has_chosen_noise = true;
	return NULL;
}

static struct compared whole_site(uint32_t site)
{
	return (struct compared){ site, INDEX_NONE };
}

static void add_site(struct compare_table *table, uint32_t site)
{
	compare_table_add_row(table, (struct row){ 0 }, whole_site(site), NULL);
}

static struct error *compare_flat(struct analysis *analysis, const char *name,
				  const char *subject,
				  enum granularity granularity)
{
	AUTO(compare_table_deinit) struct compare_table table = { 0 };
	struct error *err = compare_table_init(&table, analysis, name,
					       TABLE_FLAT, granularity);
	if (err)
		return err;
	compare_table_add_heading(&table, subject);
	AUTO(ranking_deinit)
	struct ranking ranking = compare_table_rank_sites(&table);
	add_site(&table, 0);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count); i++)
		add_site(&table, ranking.items[i].index);
	return analysis_print(analysis, &table.costs.report);
}

struct error *compare_functions(struct analysis *analysis, UNUSED char **args)
{
	return compare_flat(analysis, "functions", "Functions", PER_FUNCTION);
}

struct error *compare_lines(struct analysis *analysis, UNUSED char **args)
{
	return compare_flat(analysis, "lines", "Lines", PER_LINE);
}

struct error *compare_objects(struct analysis *analysis, UNUSED char **args)
{
	return compare_flat(analysis, "objects", "Objects", PER_OBJECT);
}

// Adds the rows of the functions that grew significantly or, if none did, of
// those that grew most. Returns their names, as a new string.
static char *blame(struct compare_table *table, size_t side)
{
	AUTO(ranking_deinit)
	struct ranking ranking = compare_table_rank_sites(table);
	const struct site *sites = table->comparison->tree->sites.items;
	enum name_style style = analysis_prose_style(table->costs.analysis);
	char *names = xstrdup("");
	size_t count = 0;
	for (int pass = 0; pass < 2 && !count; pass++) {
		vector_for_each(rank, &ranking) {
			struct verdict verdict = compare_table_judge(
				table, whole_site(rank->index), side);
			if (verdict.delta <= 0 ||
			    (!pass && !verdict.significant) ||
			    count == MAX_BLAMED_FUNCTIONS)
				continue;
			add_site(table, rank->index);
			const char *name =
				sites[rank->index].function->names[style];
			names = reconcat(names, names, count++ ? ", " : "",
					 name, NULL);
		}
	}
	return names;
}

static struct error *refuse_ending(const char *cause)
{
	return error_new("%s, so the runs do not show which is faster; fix the "
			 "cause, and record again",
			 cause);
}

// Counts have no table of functions, so nothing else would say how they ended.
static struct error *check_counted_endings(struct analysis *analysis)
{
	for (size_t side = 1; side < analysis->profile->inputs.count; side++) {
		AUTO_FREE char *cause =
			trials_unlike_ending(analysis->query, side);
		if (cause)
			return refuse_ending(cause);
	}
	return NULL;
}

// Returns an error if this input is slower than the base by more than is
// allowed and by more than noise explains, or if the two cannot be compared.
static struct error *check_side(struct compare_table *table, size_t side,
				double allowed_percent)
{
	const struct comparison *comparison = table->comparison;
	char *const *inputs = comparison->query->profile->inputs.items;
	const char *metric = comparison->options.metric->name;
	if (comparison->unlike_endings[side])
		return refuse_ending(comparison->unlike_endings[side]);
	struct verdict total = compare_table_judge(table, whole_site(0), side);
	if (isnan(total.delta) || total.base == 0 || total.value == 0)
		return error_new("%s has no %s to compare; profile both sides "
				 "with the same options, and check any filter",
				 inputs[total.base > 0 ? side : 0], metric);

	double percent = 100 * total.delta / total.base;
	if (percent <= allowed_percent)
		return NULL;
	if (!total.significant) {
		print_remark(
			"%s is %.1f%% slower, but noise could explain that; "
			"compare groups of runs, or lower -noise",
			inputs[side], percent);
		return NULL;
	}
	AUTO_FREE char *names = blame(table, side);
	return error_new("%s is %.1f%% slower than %s in %s, more than the "
			 "%g%% allowed; the increase is in %s",
			 inputs[side], percent, inputs[0], metric,
			 allowed_percent, names);
}

struct error *command_fail_if_slower(struct analysis *analysis, char **args)
{
	double allowed_percent = 0;
	struct error *err = parse_percent(args[0], &allowed_percent);
	if (!err && analysis_has_only_counts(analysis))
		err = check_counted_endings(analysis);
	if (err)
		return err;

	// Functions are blamed by their exclusive values, because those add up
	// to the total. By inclusive values, main() would always be blamed.
	struct analysis blaming = analysis_sorted_by_cost(analysis);
	AUTO(compare_table_deinit) struct compare_table table = { 0 };
	err = compare_table_init(&table, &blaming, "fail_if_slower", TABLE_FLAT,
				 PER_FUNCTION);
	if (err)
		return err;
	compare_table_add_heading(&table, "Functions");
	add_site(&table, 0);

	struct error *failure = NULL;
	for (size_t side = 1; side < table.comparison->side_count && !failure;
	     side++)
		failure = check_side(&table, side, allowed_percent);
	report_add_field(&table.costs.report, "failed",
			 cell_boolean(failure != NULL));
	err = analysis_print(analysis, &table.costs.report);
	if (!err)
		return failure;
	error_destroy(failure);
	return err;
}

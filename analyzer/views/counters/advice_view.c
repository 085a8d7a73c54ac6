// -advice: where the time goes and what the counters suggest, in a few lines.
#include <stdarg.h>

#include "analyzer/input/experiment.h"
#include "analyzer/query/selection.h"
#include "analyzer/query/study_metric.h"
#include "analyzer/views/counters/commands.h"
#include "analyzer/views/counters/studies.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/naming.h"
#include "hwctables/study/study_events.h"

#define MIN_HOT_SHARE 0.05
#define HIGH_SYSTEM_SHARE 0.25

enum {
	MAX_HOT_FUNCTIONS = 3,
	FEW_SAMPLES = 100,
};

struct adviser {
	struct analysis *analysis;
	struct report report;
	const struct call_tree *tree; // NULL where there are only counts.
	const struct metric *weight;
	uint32_t hot[MAX_HOT_FUNCTIONS]; // Sites, the hottest first.
	size_t hot_count;
	size_t studies_measured, studies_flagged;
};

PRINTF_LIKE(3, 4)
static void advise(struct adviser *a, const char *subject, const char *format,
		   ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	report_add_line(&a->report, "%s", text);
	struct cell *cells = report_add_row(
		&a->report, (struct row){ .audience = FOR_PROGRAMS });
	cells[0] = cell_text(report_format(&a->report, "%s", subject));
	cells[1] = cell_text(report_format(&a->report, "%s", text));
}

static double share_of(const struct adviser *a, uint32_t site)
{
	return metric_value(a->weight, site_exclusive(a->tree, site)) /
	       metric_value(a->weight, site_exclusive(a->tree, 0));
}

static const char *name_of(const struct adviser *a, uint32_t site)
{
	return a->tree->sites.items[site].function->names[NAME_SHORT];
}

static bool is_unsampled(const struct adviser *a, uint32_t site)
{
	return strcmp(name_of(a, site), "<unsampled>") == 0;
}

// Keeps the few functions with the largest exclusive shares, by insertion sort.
static void find_hot_functions(struct adviser *a)
{
	for (uint32_t site = 1; site < a->tree->sites.count; site++) {
		if (!(share_of(a, site) >= MIN_HOT_SHARE))
			continue;
		size_t at = a->hot_count;
		a->hot_count = MIN(at + 1, MAX_HOT_FUNCTIONS);
		for (;
		     at > 0 && share_of(a, a->hot[at - 1]) < share_of(a, site);
		     at--) {
			if (at < MAX_HOT_FUNCTIONS)
				a->hot[at] = a->hot[at - 1];
		}
		if (at < MAX_HOT_FUNCTIONS)
			a->hot[at] = site;
	}
}

// Returns the caller through which more than half of the site's exclusive cost
// comes. Returns 0 if there is none, or if that caller is the site itself.
static uint32_t main_caller(const struct adviser *a, uint32_t site)
{
	const struct call_tree *tree = a->tree;
	AUTO_FREE double *costs = XCNEWVEC(double, tree->sites.count);
	double half = metric_value(a->weight, site_exclusive(tree, site)) / 2;
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		if (tree->nodes.items[node].site != site)
			continue;
		uint32_t caller =
			tree->nodes.items[tree->nodes.items[node].parent].site;
		costs[caller] += metric_value(a->weight, node_self(tree, node));
		if (costs[caller] > half)
			return caller == site ? 0 : caller;
	}
	return 0;
}

// Whether any real sample was taken. The total does not tell, because a run
// that is too short for one sample still has CPU time, under <unsampled>.
static bool has_samples(const struct adviser *a)
{
	for (uint32_t site = 1; a->weight && site < a->tree->sites.count;
	     site++) {
		if (share_of(a, site) > 0 && !is_unsampled(a, site))
			return true;
	}
	return false;
}

static void advise_on_time(struct adviser *a)
{
	const struct amount *total = site_exclusive(a->tree, 0);
	if (!has_samples(a)) {
		advise(a, "samples",
		       "There are no samples. Profile a longer run, or use "
		       "'collect -p hi'.");
		return;
	}
	find_hot_functions(a);
	for (size_t i = 0; i < a->hot_count; i++) {
		uint32_t caller = main_caller(a, a->hot[i]);
		advise(a, "hot", "%.0f%% of %s is in %s%s%s.",
		       100 * share_of(a, a->hot[i]), a->weight->title,
		       name_of(a, a->hot[i]),
		       caller ? ", mostly called by " : "",
		       caller ? name_of(a, caller) : "");
	}
	if (!a->hot_count)
		advise(a, "hot",
		       "No function has %.0f%% of %s by itself. -calltree "
		       "shows which tasks cost most.",
		       100 * MIN_HOT_SHARE, a->weight->title);
	if (amount_samples(total[a->weight->slot]) < FEW_SAMPLES)
		advise(a, "samples",
		       "With under %d samples these shares are rough. Profile "
		       "a longer run, or use 'collect -p hi'.",
		       FEW_SAMPLES);

	const struct metric *cpu =
		profile_find_metric(a->analysis->profile, "totalcpu");
	const struct metric *system =
		profile_find_metric(a->analysis->profile, "system");
	double share = cpu && system ? metric_value(system, total) /
					       metric_value(cpu, total)
				     : 0;
	if (share >= HIGH_SYSTEM_SHARE)
		advise(a, "system",
		       "%.0f%% of the CPU time is in the kernel. '-sort "
		       "e.system -functions' shows whose calls and page faults "
		       "those are.",
		       100 * share);
}

// Reports a study that is past its threshold. `place` says where, as in
// "overall" or "in main".
static void advise_on_value(struct adviser *a, const struct study *study,
			    double value, const char *place)
{
	a->studies_flagged++;
	advise(a, study->name, "%s is %.3f %s (threshold %s %g).%s%s",
	       study->name, value, place, study->comparison, study->threshold,
	       study->explanation[0] ? " " : "", study->explanation);
}

// Reports the hottest function in which the study is past its threshold, or
// else the whole profile if that is.
static void judge_samples(struct adviser *a, const struct catalog *catalog,
			  const struct study *study)
{
	AUTO(study_metric_deinit) struct metric metric = { 0 };
	error_destroy(
		study_metric_init(a->analysis->query, catalog, study, &metric));
	if (!metric.formula)
		return;
	double overall = metric_value(&metric, site_exclusive(a->tree, 0));
	a->studies_measured += !isnan(overall);
	for (size_t i = 0; i < a->hot_count; i++) {
		double value = metric_value(&metric,
					    site_exclusive(a->tree, a->hot[i]));
		if (study_flags(study, value) && !is_unsampled(a, a->hot[i])) {
			advise_on_value(a, study, value,
					report_format(&a->report, "in %s",
						      name_of(a, a->hot[i])));
			return;
		}
	}
	if (study_flags(study, overall))
		advise_on_value(a, study, overall, "overall");
}

static void judge_counts(struct adviser *a, const struct catalog *catalog,
			 const struct study *study)
{
	struct run_range runs = query_runs(a->analysis->query);
	for (size_t index = runs.first; index < runs.end; index++) {
		const struct run *run =
			&a->analysis->profile->runs.items[index];
		const struct experiment *input = run->experiment;
		struct counted_study bound =
			counted_study_bind(study, &input->counts, catalog,
					   input->has_pmcstat_names);
		double value =
			counted_study_value(&bound, COUNTS_EVERYTHING, NULL);
		a->studies_measured += !isnan(value);
		if (study_flags(study, value))
			advise_on_value(a, study, value,
					report_format(&a->report, "in %s",
						      input->path));
	}
}

static struct error *advise_on_counters(struct adviser *a)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err = analysis_open_catalog(a->analysis, &catalog);
	if (!err)
		err = study_list_add_canned(&studies, catalog, "all");
	for (size_t i = 0; !err && i < a->analysis->studies.count; i++)
		err = study_list_add_copy(&studies,
					  &a->analysis->studies.items[i]);
	if (err)
		return err;
	vector_for_each(study, &studies) {
		// Skip a study that has no threshold. Skip cpi and eff2 too:
		// they are the inverse of ipc, and would repeat its advice.
		if (!study->comparison[0] || strcmp(study->name, "cpi") == 0 ||
		    strcmp(study->name, "eff2") == 0)
			continue;
		(a->tree ? judge_samples : judge_counts)(a, catalog, study);
	}
	if (!a->studies_measured && !a->studies_flagged)
		advise(a, "studies",
		       "No study has enough data here to say why. 'collect "
		       "--study list' shows what can be measured.");
	else if (!a->studies_flagged)
		advise(a, "studies",
		       "No study that was measured (%zu) is past its "
		       "threshold.",
		       a->studies_measured);
	return NULL;
}

struct error *command_advice(struct analysis *analysis, UNUSED char **args)
{
	struct adviser a = { .analysis = analysis, .report.name = "advice" };
	static const char *const keys[] = { "subject", "text" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		report_add_column(&a.report,
				  (struct column){ .key = keys[i],
						   .heading = keys[i],
						   .audience = FOR_PROGRAMS });
	if (!analysis_has_only_counts(analysis)) {
		a.tree = query_tree(analysis->query, PER_FUNCTION);
		a.weight = analysis_weight_metric(analysis);
		advise_on_time(&a);
	}
	struct error *err = advise_on_counters(&a);
	if (!err)
		err = analysis_print(analysis, &a.report);
	report_deinit(&a.report);
	return err;
}

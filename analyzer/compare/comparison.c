// Adds up each side of a comparison, and judges the differences.
//
// A trial is one execution of the program, and a side has one or more. A
// difference between the means of two sides is significant if it exceeds three
// limits: the sampling error, the noise between trials, and a minimum share of
// the total.
#include "analyzer/compare/comparison.h"

#include "analyzer/compare/matching.h"
#include "analyzer/compare/sampling_error.h"
#include "analyzer/compare/statistics.h"
#include "analyzer/compare/trials.h"
#include "analyzer/query/callers.h"

// The accepted probability that sampling error alone makes any row of a table
// significant.
#define FALSE_ALARM_RATE 0.02
// A change below this share of the total is never significant.
#define MIN_SHARE_OF_TOTAL 0.01
// The share by which two identical runs are assumed to differ. Times vary with
// caches, clock speed and other programs. Counts of work, such as instructions
// or allocations, hardly vary.
#define DEFAULT_NOISE 0.10
#define DEFAULT_NOISE_OF_WORK 0.01
// A busier machine slows all functions alike, which is called drift here. The
// assumed noise grows for a change in the direction of the drift, and shrinks
// for one against it, but stays within these multiples of itself.
#define LEAST_NOISE_FACTOR 0.5
#define MOST_NOISE_FACTOR 1.8
// When the assumed noise is pooled with the observed spread of trials, it has
// this many degrees of freedom.
#define ASSUMED_DEGREES 4.0

static size_t slots_of(const struct comparison *comparison)
{
	return comparison->query->profile->slot_count;
}

static struct amount *amounts_at(const struct comparison *comparison,
				 enum quantity quantity, size_t index,
				 size_t side)
{
	return comparison->series[quantity].amounts.items +
	       (index * comparison->side_count + side) * slots_of(comparison);
}

static double *deviation_at(const struct comparison *comparison,
			    enum quantity quantity, size_t index, size_t side)
{
	return comparison->series[quantity].deviations.items +
	       index * comparison->side_count + side;
}

static void grow_series(struct comparison *comparison, enum quantity quantity,
			size_t count)
{
	struct series *series = &comparison->series[quantity];
	size_t cells = count * comparison->side_count;
	while (series->deviations.count < cells)
		vector_push(&series->deviations, 0);
	while (series->amounts.count < cells * slots_of(comparison))
		vector_push(&series->amounts, (struct amount){ 0 });
	series->count = MAX(series->count, count);
}

// Adds one trial's amounts for a row. Until take_means() runs, `amounts` holds
// sums over the trials, and `deviations` the sum of the squared values.
static void add_trial_value(struct comparison *comparison,
			    enum quantity quantity, size_t index, size_t side,
			    const struct amount *amounts)
{
	grow_series(comparison, quantity, index + 1);
	amounts_add(amounts_at(comparison, quantity, index, side), amounts,
		    slots_of(comparison));
	double value = (double)amounts[comparison->options.metric->slot].value;
	*deviation_at(comparison, quantity, index, side) += value * value;
}

// The sampling error of a call comes from the moments at which a thread enters
// or leaves it (sampling_error.h). At each of those it also enters or leaves
// the caller or the callee, so the sum of their variances is an upper bound.
static void limit_call_variance(const struct comparison *comparison,
				struct call_edge call,
				struct amount *attributed)
{
	size_t slot = comparison->options.metric->slot;
	const struct call_tree *tree = comparison->tree;
	attributed[slot].variance = fmin(
		attributed[slot].variance,
		site_inclusive(tree, call.site)[slot].variance +
			site_inclusive(tree, call.neighbour)[slot].variance);
}

static void add_calls(struct comparison *comparison, struct index_map *indexes,
		      size_t side, struct call_edge call,
		      const struct neighbours *neighbours)
{
	vector_for_each(neighbour, neighbours) {
		call.neighbour = neighbour->site;
		uint64_t key = (uint64_t)call.site << 32 | call.neighbour;
		uint32_t index =
			index_map_intern(indexes, key << 1 | call.is_caller,
					 comparison->calls.count);
		if (index == comparison->calls.count)
			vector_push(&comparison->calls, call);
		limit_call_variance(comparison, call, neighbour->attributed);
		add_trial_value(comparison, QUANTITY_CALL, index, side,
				neighbour->attributed);
	}
}

static void add_trial(struct comparison *comparison,
		      struct index_map *call_indexes, const struct trial *trial)
{
	struct query *query = comparison->query;
	struct call_tree *tree = comparison->tree;
	size_t side = trial->input, first = trial->runs.first,
	       end = trial->runs.end;
	comparison->trial_counts[side]++;
	call_tree_fill(tree, query, first, end);
	refine_sampling_errors(tree, query, comparison->options.metric->slot,
			       first, end);

	for (uint32_t site = 0; site < tree->sites.count; site++) {
		add_trial_value(comparison, QUANTITY_EXCLUSIVE, site, side,
				site_exclusive(tree, site));
		add_trial_value(comparison, QUANTITY_INCLUSIVE, site, side,
				site_inclusive(tree, site));
	}
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		add_trial_value(comparison, QUANTITY_PATH, node, side,
				node_total(tree, node));
	if (!comparison->options.with_calls)
		return;

	struct call_panel *panels = call_panels_of_sites(tree);
	for (uint32_t site = 0; site < tree->sites.count; site++) {
		add_calls(comparison, call_indexes, side,
			  (struct call_edge){ .site = site, .is_caller = true },
			  &panels[site].callers);
		add_calls(comparison, call_indexes, side,
			  (struct call_edge){ .site = site },
			  &panels[site].callees);
	}
	call_panels_destroy(panels, tree->sites.count);
}

// Turns a row's sums into means, and its sum of squares into the sum of squared
// deviations from the mean.
static void take_means(struct comparison *comparison, enum quantity quantity,
		       size_t index, size_t side)
{
	size_t trials = comparison->trial_counts[side];
	struct amount *amounts = amounts_at(comparison, quantity, index, side);
	double sum = (double)amounts[comparison->options.metric->slot].value;
	double *deviation = deviation_at(comparison, quantity, index, side);
	*deviation = fmax(0, *deviation - sum * sum / (double)trials);
	for (size_t slot = 0; slot < slots_of(comparison); slot++) {
		amounts[slot].value =
			(amounts[slot].value + trials / 2) / trials;
		amounts[slot].variance /= (double)(trials * trials);
	}
}

static double smallest_significant(const struct comparison *comparison,
				   size_t side)
{
	size_t slot = comparison->options.metric->slot;
	uint64_t base =
		amounts_at(comparison, QUANTITY_EXCLUSIVE, 0, 0)[slot].value;
	uint64_t other =
		amounts_at(comparison, QUANTITY_EXCLUSIVE, 0, side)[slot].value;
	return MIN_SHARE_OF_TOTAL * (double)MAX(base, other);
}

// Takes the means, and sets the critical value for the table. The more rows are
// tested, the likelier a false alarm, so the accepted rate is divided by their
// number (Bonferroni's correction). Rows that are too small to be significant
// do not count.
static void finish_series(struct comparison *comparison, enum quantity quantity)
{
	struct series *series = &comparison->series[quantity];
	size_t slot = comparison->options.metric->slot, tests = 0;
	for (size_t index = 0; index < series->count; index++)
		for (size_t side = 0; side < comparison->side_count; side++)
			take_means(comparison, quantity, index, side);
	for (size_t side = 1; side < comparison->side_count; side++) {
		double smallest = smallest_significant(comparison, side);
		for (size_t index = 0; index < series->count; index++) {
			uint64_t base =
				amounts_at(comparison, quantity, index, 0)[slot]
					.value;
			uint64_t other = amounts_at(comparison, quantity, index,
						    side)[slot]
						 .value;
			tests += (double)MAX(base, other) > smallest;
		}
	}
	series->critical_z =
		normal_critical_value(FALSE_ALARM_RATE / (double)MAX(tests, 1));
}

struct site_change {
	double share; // Of the site's base value.
	double weight;
};

static int compare_changes(const void *a, const void *b)
{
	return COMPARE(((const struct site_change *)a)->share,
		       ((const struct site_change *)b)->share);
}

// Estimates by what share the whole program got slower or faster, from the
// relative changes of the sites, weighted by their cost.
//
// Drift in the direction of a change makes that change harder to call
// significant, so it must be widespread: it is the quartile that three quarters
// of the cost reach. Drift against a change makes it easier, and is the median.
static struct drift find_drift(const struct comparison *comparison, size_t side)
{
	size_t slot = comparison->options.metric->slot;
	VECTOR(struct site_change) changes = { 0 };
	double whole = 0;
	for (size_t site = 1; site < comparison->tree->sites.count; site++) {
		double base = (double)amounts_at(comparison, QUANTITY_EXCLUSIVE,
						 site, 0)[slot]
				      .value;
		double value =
			(double)amounts_at(comparison, QUANTITY_EXCLUSIVE, site,
					   side)[slot]
				.value;
		if (base == 0 || value == 0)
			continue;
		vector_push(&changes, (struct site_change){ value / base - 1,
							    base + value });
		whole += base + value;
	}
	vector_sort(&changes, compare_changes);

	double below = 0, lower_quartile = 0, median = 0, upper_quartile = 0;
	vector_for_each(change, &changes) {
		if (below < whole / 4)
			lower_quartile = change->share;
		if (below < whole / 2)
			median = change->share;
		if (below < whole * 3 / 4)
			upper_quartile = change->share;
		below += change->weight;
	}
	vector_deinit(&changes);
	return (struct drift){ .up = fmax(lower_quartile, fmin(median, 0)),
			       .down = fmax(-upper_quartile,
					    fmin(-median, 0)) };
}

static double default_noise(const struct metric *metric)
{
	bool is_work =
		!metric->formula && metric->unit != UNIT_NS &&
		(metric->is_traced || strcmp(metric->name, "insts") == 0 ||
		 strcmp(metric->name, "instructions") == 0);
	return is_work ? DEFAULT_NOISE_OF_WORK : DEFAULT_NOISE;
}

struct error *comparison_check_inputs(const struct profile *profile)
{
	size_t sides = profile->inputs.count;
	if (sides < 2 || sides > MAX_SIDES)
		return error_usage("a comparison takes 2 to %d experiments or "
				   "groups, the base first; %zu given",
				   MAX_SIDES, sides);
	return NULL;
}

struct error *comparison_create(struct query *query,
				struct comparison_options options,
				struct comparison **ret)
{
	size_t sides = query->profile->inputs.count;
	struct error *err = comparison_check_inputs(query->profile);
	if (err)
		return err;
	if (options.noise < 0)
		options.noise = default_noise(options.metric);

	struct comparison *comparison = xcalloc(1, sizeof(*comparison));
	*comparison = (struct comparison){
		.query = query,
		.options = options,
		.tree = match_sites(query, options.granularity),
		.side_count = sides,
		.drifts = xcalloc(sides, sizeof(struct drift)),
		.trial_counts = xcalloc(sides, sizeof(size_t)),
		.unlike_endings = xcalloc(sides, sizeof(char *)),
	};
	AUTO(index_map_deinit) struct index_map call_indexes = { 0 };
	AUTO(trials_deinit) struct trials trials = trials_list(query);
	vector_for_each(trial, &trials)
		add_trial(comparison, &call_indexes, trial);
	for (size_t quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		finish_series(comparison, quantity);
	for (size_t side = 1; side < sides; side++) {
		comparison->drifts[side] = find_drift(comparison, side);
		comparison->unlike_endings[side] =
			trials_unlike_ending(query, side);
	}
	*ret = comparison;
	return NULL;
}

void comparison_destroy(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (size_t quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		vector_deinit(&comparison->series[quantity].amounts);
		vector_deinit(&comparison->series[quantity].deviations);
	}
	call_tree_destroy(comparison->tree);
	vector_deinit(&comparison->calls);
	free(comparison->trial_counts);
	free(comparison->drifts);
	for (size_t side = 0; side < comparison->side_count; side++)
		free(comparison->unlike_endings[side]);
	free(comparison->unlike_endings);
	free(comparison);
}

double comparison_value(const struct comparison *comparison,
			const struct metric *metric, enum quantity quantity,
			size_t index, size_t side)
{
	const struct profile *profile = comparison->query->profile;
	for (uint32_t run = 0; run < profile->runs.count; run++)
		if (profile->runs.items[run].input == side &&
		    !profile_run_measured(profile, run, metric))
			return NAN;
	return metric_value(metric,
			    amounts_at(comparison, quantity, index, side));
}

// The largest delta that the variation between trials would explain. With one
// trial on each side, that is the assumed noise times the base value. Further
// trials give an observed variance, which is pooled with the assumed one. With
// many, this becomes a two-sample t test.
static double spread_threshold(const struct comparison *comparison,
			       enum quantity quantity, size_t index,
			       size_t side, const struct verdict *verdict)
{
	double base_trials = (double)comparison->trial_counts[0];
	double trials = (double)comparison->trial_counts[side];
	double degrees = ASSUMED_DEGREES + base_trials + trials - 2;
	double t = student_critical_value(
		comparison->series[quantity].critical_z, degrees);
	double noise = comparison->options.noise;
	double drift = verdict->delta < 0 ? comparison->drifts[side].down
					  : comparison->drifts[side].up;
	double assumed = verdict->base *
			 fmin(fmax(noise + drift, LEAST_NOISE_FACTOR * noise),
			      MOST_NOISE_FACTOR * noise);
	double observed = *deviation_at(comparison, quantity, index, 0) +
			  *deviation_at(comparison, quantity, index, side);
	return sqrt(
		(ASSUMED_DEGREES * assumed * assumed / 2 + t * t * observed) /
		degrees * (1 / base_trials + 1 / trials));
}

// Judges one row by its own values. comparison_judge() has a further rule for
// the total.
static struct verdict judge_alone(const struct comparison *comparison,
				  enum quantity quantity, size_t index,
				  size_t side)
{
	const struct metric *metric = comparison->options.metric;
	struct verdict verdict = {
		.base = comparison_value(comparison, metric, quantity, index,
					 0),
		.value = comparison_value(comparison, metric, quantity, index,
					  side),
		.base_error = NAN,
		.value_error = NAN,
		.threshold = NAN,
	};
	verdict.delta = verdict.value - verdict.base;
	if (metric->formula || isnan(verdict.delta))
		return verdict;

	verdict.base_error = metric_error(
		metric, amounts_at(comparison, quantity, index, 0));
	verdict.value_error = metric_error(
		metric, amounts_at(comparison, quantity, index, side));
	if (comparison->unlike_endings[side])
		return verdict;
	double sampling = comparison->series[quantity].critical_z *
			  hypot(verdict.base_error, verdict.value_error);
	double spread =
		spread_threshold(comparison, quantity, index, side, &verdict);
	verdict.threshold = fmax(fmax(sampling, spread),
				 smallest_significant(comparison, side));
	verdict.significant = fabs(verdict.delta) > verdict.threshold;
	return verdict;
}

// Whether the sites that changed significantly explain more than half of the
// total's change. A change that is clear in one function can be smaller than
// the noise of the total.
static bool sites_account_for(const struct comparison *comparison, size_t side,
			      double delta)
{
	double explained = 0;
	for (size_t site = 1; site < comparison->tree->sites.count; site++) {
		struct verdict verdict =
			judge_alone(comparison, QUANTITY_EXCLUSIVE, site, side);
		if (verdict.significant)
			explained += verdict.delta;
	}
	return fabs(delta) > smallest_significant(comparison, side) &&
	       explained / delta > 0.5;
}

struct verdict comparison_judge(const struct comparison *comparison,
				enum quantity quantity, size_t index,
				size_t side)
{
	if (index || quantity == QUANTITY_CALL)
		return judge_alone(comparison, quantity, index, side);

	struct verdict verdict =
		judge_alone(comparison, QUANTITY_EXCLUSIVE, 0, side);
	if (!verdict.significant && !isnan(verdict.threshold))
		verdict.significant =
			sites_account_for(comparison, side, verdict.delta);
	return verdict;
}

// By how much the total of a node differs from the base's.
static double path_delta(const struct comparison *comparison, uint32_t node,
			 size_t side)
{
	size_t slot = comparison->options.metric->slot;
	return (double)amounts_at(comparison, QUANTITY_PATH, node, side)[slot]
		       .value -
	       (double)amounts_at(comparison, QUANTITY_PATH, node, 0)[slot]
		       .value;
}

struct hot_path comparison_explain(const struct comparison *comparison,
				   size_t side)
{
	const struct call_tree *tree = comparison->tree;
	AUTO_FREE uint32_t *moved = XNEWVEC(uint32_t, tree->nodes.count);
	struct call_tree *folded = call_tree_fold(tree, moved);
	AUTO_FREE double *deltas = XCNEWVEC(double, folded->nodes.count);
	// hot_path_find() wants each node's own delta, which is its total delta
	// less those of its children.
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		double delta = path_delta(comparison, node, side);
		deltas[moved[node]] += delta;
		deltas[moved[tree->nodes.items[node].parent]] -= delta;
	}
	struct hot_path path = hot_path_find(folded, deltas, 0.5);
	call_tree_destroy(folded);
	return path;
}

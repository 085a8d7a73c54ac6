#include "analyzer/query/study_metric.h"

#include "analyzer/query/call_tree.h"
#include "common/base/activity.h"
#include "hwctables/study/study_events.h"

// A value is shown if one standard deviation of its sampling error is within
// this share of itself or of its threshold, whichever is larger.
#define MAX_RELATIVE_ERROR 0.35

enum {
	// A value is shown only if one of its events has this many samples.
	MIN_SAMPLES = 10
};

// One event of a study's formula.
struct term {
	size_t slot;
	double scale; // From the slot's unit to the formula's.
	double sample_weight; // What one more sample would have added.
};

// A study, with the slot of each event that its formula names.
struct binding {
	struct study_list own; // Holds a copy of the one study.
	struct term terms[MAX_FORMULA_EVENTS];
	bool is_sampled; // False if every term is an exact count.
};

static void destroy_binding(void *context)
{
	struct binding *binding = context;
	study_list_deinit(&binding->own);
	free(binding);
}

// Propagates the counts' sampling errors through the formula. It changes one
// count at a time to find the formula's slope, and adds the effects as
// independent errors.
static double sampling_error(const struct binding *binding,
			     const struct amount *amounts, double *counts,
			     double value)
{
	const struct formula *formula = binding->own.items->formula;
	double variance = 0;
	for (size_t i = 0; i < formula_event_count(formula); i++) {
		const struct term *term = &binding->terms[i];
		double count = counts[i];
		// A count of 0 has no variance, but the event may have occurred
		// and been missed. Its error is taken to be one sample.
		double error = fmax(sqrt(amounts[term->slot].variance),
				    count != 0 ? 0 : term->sample_weight) *
			       term->scale;
		// The slope is measured over a sixteenth of the error. For a
		// divisor, a whole step upwards would understate it.
		counts[i] = count + error / 16;
		double change =
			16 * (formula_evaluate(formula, counts, NULL) - value);
		counts[i] = count;
		variance += change * change;
	}
	return sqrt(variance);
}

static double evaluate(const struct binding *binding,
		       const struct amount *amounts, const char **reason_ret)
{
	const struct study *study = binding->own.items;
	double counts[MAX_FORMULA_EVENTS] = { 0 };
	size_t event_count = formula_event_count(study->formula);
	bool has_samples = event_count == 0;
	for (size_t i = 0; i < event_count; i++) {
		struct amount amount = amounts[binding->terms[i].slot];
		counts[i] = (double)amount.value * binding->terms[i].scale;
		// The <unsampled> remainder of a sampled counter can have no
		// variance, like an exact count. It is only what the samples
		// happened to miss, so it does not qualify.
		has_samples |= amount_samples(amount) >= MIN_SAMPLES &&
			       (amount.variance > 0 || !binding->is_sampled);
	}
	double value = formula_evaluate(study->formula, counts, reason_ret);
	if (isnan(value))
		return NAN;
	*reason_ret = "too few samples; run longer, or sample faster";
	double scale = fmax(fabs(value), fabs(study->threshold));
	return has_samples && sampling_error(binding, amounts, counts, value) <=
				       MAX_RELATIVE_ERROR * scale
		       ? value
		       : NAN;
}

static double metric_formula(const struct metric *metric,
			     const struct amount *amounts)
{
	const char *reason;
	return evaluate(metric->context, amounts, &reason);
}

const char *study_metric_reason(const struct metric *metric,
				const struct amount *amounts)
{
	const char *reason = NULL;
	evaluate(metric->context, amounts, &reason);
	return reason;
}

static bool metric_flags(const struct metric *metric, double value)
{
	const struct binding *binding = metric->context;
	return study_flags(binding->own.items, value);
}

// Finds the metric for one event of the formula. Fails unless every run
// measured it.
static struct error *bind_term(struct query *query,
			       const struct measured_names *measured,
			       struct binding *binding, size_t index)
{
	const struct profile *profile = query->profile;
	const char *event = formula_event(binding->own.items->formula, index);
	int found = measured_names_find(measured, event);
	if (found < 0)
		return error_new("%s was not counted", event);
	const struct metric *metric =
		profile_find_metric(profile, measured->names[found]);
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		if (!profile_run_measured(profile, run, metric))
			return error_new(
				"%s was not counted in %s", event,
				profile->runs.items[run].experiment->path);
	}
	struct amount total =
		site_exclusive(query_sites(query, PER_OBJECT), 0)[metric->slot];
	if (activity_was_cut())
		return error_new("interrupted");
	// Formulas take times in seconds. The exceptions are the events
	// cpu-clock and task-clock, which stay in nanoseconds so that a formula
	// gives the same result as with collect --count.
	bool in_seconds =
		metric->unit == UNIT_NS && !strcasestr(metric->name, "-clock");
	binding->is_sampled |= total.variance > 0;
	binding->terms[index] = (struct term){
		.slot = metric->slot,
		.scale = in_seconds ? 1.0 / NS_PER_S : 1,
		// If the event was counted but never sampled, its whole count
		// could belong to any row.
		.sample_weight = total.variance > 0 && total.value
					 ? total.variance / (double)total.value
					 : (double)total.value,
	};
	return NULL;
}

struct error *study_metric_init(struct query *query,
				const struct catalog *catalog,
				const struct study *study, struct metric *ret)
{
	const struct profile *profile = query->profile;
	AUTO_FREE const char **names =
		XCNEWVEC(const char *, profile->metrics.count + 1);
	struct measured_names measured = { .catalog = catalog, .names = names };
	vector_for_each(metric, &profile->metrics) {
		if (!(*metric)->formula)
			names[measured.count++] = (*metric)->name;
	}
	struct binding *binding = XCNEW(struct binding);
	struct error *err = study_list_add_copy(&binding->own, study);
	for (size_t i = 0; !err && i < formula_event_count(study->formula); i++)
		err = bind_term(query, &measured, binding, i);
	if (err) {
		destroy_binding(binding);
		return err;
	}
	*ret = (struct metric){ .name = study->name,
				.title = study->name,
				.unit = UNIT_RATIO,
				.shows_exclusive = true,
				.formula = metric_formula,
				.flags = metric_flags,
				.context = binding,
				.destroy_context = destroy_binding };
	return NULL;
}

void study_metric_deinit(struct metric *metric)
{
	if (metric->context)
		destroy_binding(TAKE(metric->context));
}

struct error *study_metric_add(struct query *query,
			       const struct catalog *catalog,
			       const struct study *study)
{
	struct metric metric;
	struct error *err = study_metric_init(query, catalog, study, &metric);
	return err ? err : profile_add_formula(query->profile, &metric);
}

#include "hwctables/study/study_events.h"

#include <math.h>

#include "hwctables/lookup/resolve.h"

// The names in one row all mean the same event.
static const char *const synonyms[][9] = {
	{ "cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD_P",
	  "CPU_CLK_UNHALTED.THREAD", "ls_not_halted_cyc", "CPU_CYCLES",
	  "unhalted-cycles" },
	{ "insts", "instructions", "INST_RETIRED.ANY_P", "INST_RETIRED.ANY",
	  "ex_ret_instr", "INST_RETIRED" },
};

// FreeBSD's pmcstat spells some events differently. Each row has a prefix of an
// event's name as the CPU's vendor spells it, and what pmcstat has in its
// place.
static const char *const pmcstat_spellings[][2] = {
	{ "LD_BLOCKS.STORE_FORWARD", "LD_BLOCKS_STORE_FORWARD" },
	// This is IDQ.MS_UOPS with cmask=1, which pmcstat's headings omit.
	{ "IDQ.MS_CYCLES", "IDQ.MS_UOPS" },
	{ "MEM_UOPS_RETIRED.", "MEM_UOP_RETIRED." },
	{ "MEM_LOAD_UOPS_L3_", "MEM_LOAD_UOPS_LLC_" },
	{ "MEM_LOAD_UOPS_RETIRED.L3_", "MEM_LOAD_UOPS_RETIRED.LLC_" },
};

static int find_name(const struct measured_names *measured, const char *name)
{
	for (size_t i = 0; i < measured->count; i++) {
		if (strcasecmp(measured->names[i], name) == 0)
			return (int)i;
	}
	return -1;
}

static bool same_event(const struct resolved *a, const struct resolved *b)
{
	if (a->count != b->count || a->fixed_modes != b->fixed_modes)
		return false;
	for (size_t i = 0; i < a->count; i++) {
		const struct counter_entry *x = &a->entries[i],
					   *y = &b->entries[i];
		if (a->kinds[i] != b->kinds[i] || x->type != y->type ||
		    x->config != y->config || x->config1 != y->config1 ||
		    x->config2 != y->config2 ||
		    x->count_user != y->count_user ||
		    x->count_kernel != y->count_kernel)
			return false;
	}
	return true;
}

static int find_encoding(const struct measured_names *measured,
			 const char *event)
{
	struct resolved wanted, candidate;
	struct problem problem;
	if (!resolve_counter(measured->catalog, event, &wanted, &problem))
		return -1;
	for (size_t i = 0; i < MIN(measured->count, 2 * (size_t)MAX_COUNTERS);
	     i++) {
		if (resolve_counter(measured->catalog, measured->names[i],
				    &candidate, &problem) &&
		    same_event(&wanted, &candidate))
			return (int)i;
	}
	return -1;
}

static int find_synonym(const struct measured_names *measured,
			const char *event)
{
	int found = -1;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		bool applies = false;
		for (const char *const *name = synonyms[i]; *name; name++)
			applies |= strcasecmp(*name, event) == 0;
		for (const char *const *name = synonyms[i];
		     applies && found < 0 && *name; name++)
			found = find_name(measured, *name);
	}
	return found;
}

static int find_pmcstat_spelling(const struct measured_names *measured,
				 const char *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(pmcstat_spellings); i++) {
		size_t length = strlen(pmcstat_spellings[i][0]);
		if (strncasecmp(event, pmcstat_spellings[i][0], length) != 0)
			continue;
		AUTO_FREE char *name =
			concat(pmcstat_spellings[i][1], event + length, NULL);
		return find_name(measured, name);
	}
	return -1;
}

int measured_names_find(const struct measured_names *measured,
			const char *event)
{
	int found = find_name(measured, event);
	if (found < 0 && measured->from_pmcstat)
		found = find_pmcstat_spelling(measured, event);
	if (found < 0)
		found = find_encoding(measured, event);
	// Synonyms are not used on a hybrid CPU. There a vendor's name may
	// count on only one kind of core, and so is not equal to the generic
	// name.
	if (found < 0 && measured->catalog->cpu.kind_count == 1)
		found = find_synonym(measured, event);
	return found;
}

struct counted_study counted_study_bind(const struct study *study,
					const struct counts *counts,
					const struct catalog *catalog,
					bool from_pmcstat)
{
	AUTO_FREE const char **names =
		XCNEWVEC(const char *, counts->counters.count + 1);
	for (size_t i = 0; i < counts->counters.count; i++)
		names[i] = counts->counters.items[i].name;
	struct measured_names measured = { catalog, names,
					   counts->counters.count,
					   from_pmcstat };

	const char *events[MAX_FORMULA_EVENTS] = { 0 };
	size_t event_count = formula_event_count(study->formula);
	for (size_t i = 0; i < event_count; i++) {
		const char *event = formula_event(study->formula, i);
		int found = measured_names_find(&measured, event);
		events[i] = found < 0 ? event : names[found];
	}
	struct counted_study bound = { .study = study, .counts = counts };
	counts_find(counts, events, event_count, bound.counters);
	return bound;
}

double counted_study_value(const struct counted_study *bound,
			   struct counts_scope scope, const char **reason_ret)
{
	AUTO_FREE struct counts_sum *sums = counts_sum(bound->counts, scope);
	// Over repeated runs a count is their mean, as in the table of counts.
	double runs = scope.run == COUNTS_ALL && scope.interval == COUNTS_ALL
			      ? MAX(counts_run_count(bound->counts), 1)
			      : 1;
	double values[MAX_FORMULA_EVENTS];
	for (size_t i = 0; i < formula_event_count(bound->study->formula); i++)
		values[i] = bound->counters[i] < 0
				    ? NAN
				    : sums[bound->counters[i]].value / runs;
	return formula_evaluate(bound->study->formula, values, reason_ret);
}

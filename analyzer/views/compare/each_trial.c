// Makes any report show each run's own figures while -compare is on.
//
// The report itself knows nothing of this. It is run once for each trial, with
// the query narrowed to that trial. Its results are then either merged into one
// table, or printed one after the other with a label.
#include <strings.h>

#include "analyzer/compare/comparison.h"
#include "analyzer/compare/matching.h"
#include "analyzer/compare/trials.h"
#include "analyzer/query/selection.h"
#include "analyzer/views/compare/commands.h"
#include "analyzer/views/run/commands.h"
#include "common/base/activity.h"
#include "common/safe/affix.h"

bool compare_has_several_trials(struct analysis *analysis)
{
	AUTO(trials_deinit) struct trials trials = trials_list(analysis->query);
	return trials.count > 1;
}

void compare_note_endings(struct analysis *analysis)
{
	trials_note_endings(analysis->query);
}

static struct error *run_on_trial(struct analysis *analysis,
				  const struct trial *trial, command_fn *run,
				  char **args)
{
	struct query *query = analysis->query;
	const struct profile *profile = analysis->profile;
	query_narrow(query, &trial->runs);
	struct error *err = run(analysis, args);
	query_narrow(query, NULL);
	if (!err && activity_was_cut())
		return error_new("interrupted");
	// The error names the input, unless it is a mistake in the command.
	const char *input = profile->inputs.items[trial->input];
	if (!err || error_exit_status(err) != 1 ||
	    starts_with(error_message(err), input))
		return err;
	return error_wrap(err, "%s", input);
}

// If the report fails for one trial, for example because a function has no
// samples there, the others are still printed.
struct error *compare_in_turn(struct analysis *analysis, command_fn *run,
			      char **args)
{
	AUTO(trials_deinit) struct trials trials = trials_list(analysis->query);
	if (trials.count < 2)
		return run(analysis, args);

	struct report_label label = { 0 };
	analysis->output.printer.label = &label;
	struct error *failure = NULL;
	vector_for_each(trial, &trials) {
		bool is_first = trial == trials.items ||
				trial[-1].input != trial->input;
		label.input = analysis->profile->inputs.items[trial->input];
		label.run = is_first ? 1 : label.run + 1;
		label.run_count = trials_of_input(&trials, trial->input);
		label.is_last = trial == &trials.items[trials.count - 1];
		struct error *err = run_on_trial(analysis, trial, run, args);
		if (failure)
			error_destroy(err);
		else
			failure = err;
		if (activity_was_cut())
			break;
	}
	analysis->output.printer.label = NULL;
	free(label.csv_keys);
	return failure;
}

// Gives the merge a report for each trial. All of them are made from one tree
// of matched functions, so that a row or a name that the user typed means the
// same function in every build.
static struct error *merge_trials(struct analysis *analysis,
				  const struct trials *trials,
				  struct side_by_side *merge, command_fn *run,
				  char **args)
{
	struct query *query = analysis->query;
	struct call_tree *tree = match_sites(query, PER_FUNCTION);
	query_lend_functions(query, tree);
	struct error *err = NULL;
	for (size_t i = 0; i < trials->count && !err; i++) {
		const struct trial *trial = &trials->items[i];
		call_tree_fill(tree, query, trial->runs.first, trial->runs.end);

		// The limit applies to the merged rows. A command may change
		// the stack fragment, and only the last run's change is kept.
		struct analysis copy = *analysis;
		copy.settings.limit = 0;
		copy.merge = merge;
		copy.fragment = (__typeof__(copy.fragment)){ 0 };
		vector_for_each(function, &analysis->fragment)
			vector_push(&copy.fragment, *function);
		err = run_on_trial(&copy, trial, run, args);
		if (!err && i + 1 == trials->count) {
			vector_deinit(&analysis->fragment);
			analysis->fragment = copy.fragment;
		} else {
			vector_deinit(&copy.fragment);
		}
	}
	query_lend_functions(query, NULL);
	call_tree_destroy(tree);
	return err;
}

struct error *compare_side_by_side(struct analysis *analysis, command_fn *run,
				   char **args)
{
	const struct profile *profile = analysis->profile;
	AUTO(trials_deinit) struct trials trials = trials_list(analysis->query);
	if (trials.count < 2)
		return run(analysis, args);
	if (profile->inputs.count > MAX_SIDES)
		return comparison_check_inputs(profile);

	struct side_by_side *merge = side_by_side_create(profile->inputs.items,
							 profile->inputs.count);
	struct side_by_side_options options = {
		.mode = analysis->settings.compare,
		.limit = analysis->settings.limit,
		.is_reversed = analysis->settings.sort_is_reversed,
	};
	struct error *err =
		merge_trials(analysis, &trials, merge, run, args)
			?: analysis_print(analysis,
					  side_by_side_finish(merge, options));
	side_by_side_destroy(merge);
	return err;
}

// A thread, a process or an experiment belongs to one run, so those rows have
// no match in another.
struct error *compare_indxobj(struct analysis *analysis, char **args)
{
	static const char *const unmatched[] = { "threads", "processes",
						 "experiment_ids" };
	for (size_t i = 0; i < ARRAY_SIZE(unmatched); i++)
		if (strcasecmp(args[0], unmatched[i]) == 0)
			return compare_in_turn(analysis, command_indxobj, args);
	return compare_side_by_side(analysis, command_indxobj, args);
}

struct error *compare_header(struct analysis *analysis, char **args)
{
	return args[0] && strcasecmp(args[0], "all") != 0
		       ? command_header(analysis, args)
		       : compare_in_turn(analysis, command_header, args);
}

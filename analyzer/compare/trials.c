#include "analyzer/compare/trials.h"

#include <signal.h>
#include <sys/wait.h>

#include "analyzer/query/selection.h"

// Whether the run at `index` begins a new trial, or is past the last run. The
// ranks of one MPI job are consecutive runs with rising rank numbers.
static bool starts_trial(const struct profile *profile, size_t index)
{
	if (index == profile->runs.count)
		return true;
	const struct run *run = &profile->runs.items[index], *before = run - 1;
	return run->input != before->input || before->experiment->rank < 0 ||
	       run->experiment->rank <= before->experiment->rank;
}

static bool is_selected(struct query *query, struct run_range runs)
{
	for (size_t run = runs.first; run < runs.end; run++)
		if (query_selects_run(query, run))
			return true;
	return false;
}

struct trials trials_list(struct query *query)
{
	const struct profile *profile = query->profile;
	AUTO_FREE bool *has_selected = XCNEWVEC(bool, profile->inputs.count);
	for (uint32_t run = 0; run < profile->runs.count; run++)
		has_selected[profile->runs.items[run].input] |=
			query_selects_run(query, run);

	struct trials trials = { 0 };
	for (size_t first = 0, end = 1; end <= profile->runs.count; end++) {
		if (!starts_trial(profile, end))
			continue;
		struct trial trial = { profile->runs.items[first].input,
				       { first, end } };
		if (!has_selected[trial.input] ||
		    is_selected(query, trial.runs))
			vector_push(&trials, trial);
		first = end;
	}
	return trials;
}

void trials_deinit(struct trials *trials)
{
	vector_deinit(trials);
}

size_t trials_of_input(const struct trials *trials, size_t input)
{
	size_t count = 0;
	vector_for_each(trial, trials)
		count += trial->input == input;
	return count;
}

// A program that runs until it is told to stop ends by one of these signals
// every time, and has not crashed.
static bool has_crashed(int wait_status)
{
	static const int requests[] = { SIGHUP,	 SIGINT,  SIGTERM, SIGALRM,
					SIGPIPE, SIGUSR1, SIGUSR2 };
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		if (WTERMSIG(wait_status) == requests[i])
			return false;
	return WIFSIGNALED(wait_status);
}

// The run of the base that `experiment` should have ended like: the same rank,
// if the base has that.
static const struct experiment *counterpart(const struct profile *profile,
					    struct run_range base,
					    const struct experiment *experiment)
{
	for (size_t run = base.first; run < base.end; run++)
		if (profile->runs.items[run].experiment->rank ==
		    experiment->rank)
			return profile->runs.items[run].experiment;
	return profile->runs.items[base.first].experiment;
}

static char *check_run(const struct profile *profile, struct run_range base,
		       const struct experiment *experiment)
{
	int status, usual_status;
	bool has_status = experiment_wait_status(experiment, &status);
	AUTO_FREE char *ending = experiment_ending(experiment);
	if (experiment->shortcoming || (has_status && has_crashed(status)))
		return xasprintf("%s %s", experiment->path, ending);

	const struct experiment *usual = counterpart(profile, base, experiment);
	if (!has_status || !experiment_wait_status(usual, &usual_status) ||
	    status == usual_status)
		return NULL;
	static const char success[] = "exited with status 0";
	AUTO_FREE char *usual_ending = experiment_ending(usual);
	return xasprintf("%s %s, but %s %s", experiment->path,
			 ending ?: success, usual->path,
			 usual_ending ?: success);
}

char *trials_unlike_ending(struct query *query, size_t input)
{
	const struct profile *profile = query->profile;
	AUTO(trials_deinit) struct trials trials = trials_list(query);
	vector_for_each(trial, &trials) {
		if (trial->input && trial->input != input)
			continue;
		for (size_t run = trial->runs.first; run < trial->runs.end;
		     run++) {
			char *cause =
				check_run(profile, trials.items[0].runs,
					  profile->runs.items[run].experiment);
			if (cause)
				return cause;
		}
	}
	return NULL;
}

void trials_note_endings(struct query *query)
{
	for (size_t input = 1; input < query->profile->inputs.count; input++) {
		AUTO_FREE char *cause = trials_unlike_ending(query, input);
		if (cause)
			notes_add(&query->profile->notes,
				  "The runs may not have done the same work: "
				  "%s.",
				  cause);
	}
}

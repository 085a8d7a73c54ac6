#include "analyzer/cli/session.h"

#include <strings.h>

#include "analyzer/cli/files.h"
#include "analyzer/object/object.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/views/compare/commands.h"
#include "analyzer/views/counters/studies.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"

void invocations_deinit(struct invocations *calls)
{
	vector_for_each(call, calls)
		freeargv(call->args);
	vector_deinit(calls);
}

void session_init(struct session *session)
{
	*session = (struct session){ .analysis.output.printer.out = stdout };
}

// Frees the profile, and resets everything in the analysis that points into it.
static void unload(struct session *session)
{
	struct analysis *analysis = &session->analysis;
	vector_deinit(&analysis->settings.chosen_metrics);
	vector_deinit(&analysis->fragment);
	analysis_unload_studies(analysis);
	analysis->settings.has_chosen_sort =
		analysis->settings.sort_is_reversed = false;
	analysis->settings.chosen_sort = (struct metric_choice){ 0 };
	query_destroy(TAKE(analysis->query));
	profile_destroy(TAKE(analysis->profile));
	object_set_destroy(TAKE(analysis->objects));
}

void session_deinit(struct session *session)
{
	unload(session);
	output_drop_echoes(&session->analysis.output);
	error_destroy(close_report_file(session));
	vector_for_each(input, &session->inputs)
		free(*input);
	vector_deinit(&session->inputs);
	vector_for_each(script, &session->scripts)
		free(*script);
	vector_deinit(&session->scripts);
	invocations_deinit(&session->pending_redirects);
	invocations_deinit(&session->settings);
	invocations_deinit(&session->path_settings);
}

static struct error *create_profile(struct session *session)
{
	struct profile_options options = { .objects = session->analysis.objects,
					   .distributor =
						   session->distributor };
	return profile_create((const char *const *)session->inputs.items,
			      session->inputs.count, &options,
			      &session->analysis.profile);
}

// Two builds of one program have separate rows for each function, which is
// seldom what someone who gave both wants.
static void remark_on_rebuilds(const struct profile *profile)
{
	if (profile->inputs.count < 2)
		return;
	struct object_set *objects = profile->objects;
	for (size_t i = 1; i < object_set_count(objects); i++) {
		const char *path = object_path(object_set_at(objects, i));
		for (size_t j = 0; j < i && *path == '/'; j++) {
			if (strcmp(object_path(object_set_at(objects, j)),
				   path) != 0)
				continue;
			print_remark(
				"there are several builds of %s, each with "
				"rows of its own; -compare on matches them",
				path);
			return;
		}
	}
}

// How the command has to show the inputs now.
static enum input_handling handling_of(const struct analysis *analysis,
				       const struct command *command,
				       char **args)
{
	if (analysis->settings.compare == COMPARE_OFF ||
	    (command->except_for &&
	     strcasecmp(args[0], command->except_for) == 0))
		return INPUTS_UNUSED;
	return command->inputs;
}

// Runs the command on several inputs in the way that its row of command_table
// asks for (enum input_handling).
static struct error *run_on_inputs(struct session *session,
				   const struct command *command, char **args)
{
	struct analysis *analysis = &session->analysis;
	enum input_handling handling = handling_of(analysis, command, args);
	if (handling != INPUTS_UNUSED)
		compare_note_endings(analysis);
	if (handling != INPUTS_UNUSED && command->compare)
		return command->compare(analysis, args);
	if (handling == INPUTS_SIDE_BY_SIDE)
		return compare_side_by_side(analysis, command->run, args);
	if (handling == INPUTS_IN_TURN)
		return compare_in_turn(analysis, command->run, args);
	if (handling == INPUTS_REFUSED && compare_has_several_trials(analysis))
		return error_new("only the format html can show the runs "
				 "apart, as -compare asks; "
				 "use that, or export one run at a time with "
				 "'-compare off -experiment_select N'");
	return command->run ? command->run(analysis, args)
			    : command->control(session, command, args);
}

static struct error *dispatch(struct session *session,
			      const struct command *command, char **args)
{
	struct analysis *analysis = &session->analysis;
	AUTO_FREE char *name = xstrdup(command->name);
	char *own_name[] = { name, NULL };
	struct error *err = run_on_inputs(
		session, command, command->takes_own_name ? own_name : args);
	if (err)
		return error_wrap(err, "%s", command->name);
	if (analysis->settings.compare == COMPARE_OFF &&
	    command->inputs == INPUTS_COMPARED)
		remark_on_rebuilds(analysis->profile);
	return NULL;
}

// Runs the remembered settings again on a newly loaded profile. One that fails
// there, for example because it names a metric that the new inputs lack, is
// forgotten with a remark.
static void replay_settings(struct session *session)
{
	size_t kept = 0;
	vector_for_each(call, &session->settings) {
		struct error *err =
			dispatch(session, call->command, call->args);
		if (err && !activity_was_cut()) {
			print_remark("%s is ignored: %s",
				     call->is_default ? "a line of ~/.er.rc"
						      : "an earlier setting",
				     error_message(err));
			freeargv(call->args);
		} else {
			session->settings.items[kept++] = *call;
		}
		error_destroy(err);
	}
	session->settings.count = kept;
	output_drop_echoes(&session->analysis.output);
}

static void apply_paths(struct object_set *objects,
			const struct invocation *call)
{
	if (call->command->variant == PATHS_MAP) {
		object_set_map_path(objects, call->args[0], call->args[1]);
		return;
	}
	if (call->command->variant == PATHS_SET)
		object_set_clear_paths(objects);
	AUTO_FREE char *list = xstrdup(call->args[0]);
	for (char *rest = list, *path; (path = strsep(&rest, ":"));)
		// In gprofng, "$expts" stands for the experiments' archives. We
		// always search those.
		if (*path && strcmp(path, "$expts") != 0)
			object_set_add_path(objects, path);
}

struct error *session_load(struct session *session)
{
	if (session->analysis.profile)
		return NULL;
	if (!session->inputs.count)
		return error_usage("no experiment is named; "
				   "try: analyze test.1.er -functions");
	session->analysis.objects = object_set_create();
	vector_for_each(call, &session->path_settings)
		apply_paths(session->analysis.objects, call);
	progress_line_show("the input");
	struct error *err = create_profile(session);
	if (!err) {
		session->analysis.query =
			query_create(session->analysis.profile);
		analysis_load_studies(&session->analysis);
		replay_settings(session);
	}
	if (!err && activity_was_cut())
		err = error_new("interrupted");
	if (err)
		unload(session);
	return err;
}

struct error *session_run(struct session *session,
			  const struct command *command, char **args)
{
	if (command->flags & COMMAND_OBSOLETE) {
		print_remark("%s is ignored: %s", command->name, command->help);
		return NULL;
	}
	bool needs_profile = !(command->flags & COMMAND_NO_PROFILE);
	struct error *err = NULL;
	session->analysis.has_printed_notes = false;
	if (needs_profile)
		err = session_load(session) ?: run_pending_redirects(session);
	if (!err) {
		progress_line_show(command->name);
		err = dispatch(session, command, args);
	}
	// If the user interrupted, the command's results are incomplete. An
	// error after Ctrl-C counts as an interruption too, since the signal
	// may have made a system call fail with EINTR.
	if (activity_was_cut() || (err && activity_must_stop())) {
		clearerr(stdin);
		clearerr(stdout);
		clearerr(session->analysis.output.printer.out);
		if (session->analysis.profile)
			query_forget_trees(session->analysis.query);
		// The error may only be an effect of the incomplete results, so
		// it is not shown.
		error_destroy(err);
		return error_new("%s: interrupted", command->name);
	}
	// When a report fails for lack of data, the profile's notes may explain
	// why: for example, that the recording is damaged.
	if (err && (command->run || command->control == control_export) &&
	    error_exit_status(err) == 1 && !error_errno(err) &&
	    !session->analysis.has_printed_notes)
		analysis_repeat_notes(&session->analysis);
	if (!err && command->flags & COMMAND_REPLAYED)
		vector_push(
			&session->settings,
			(struct invocation){ command, dupargv(args), false });
	return err;
}

void session_add_default(struct session *session, const struct command *command,
			 char **args)
{
	vector_push(&session->settings,
		    (struct invocation){ command, dupargv(args), true });
}

struct error *control_paths(struct session *session,
			    const struct command *command, char **args)
{
	struct invocation call = { command, dupargv(args), false };
	vector_push(&session->path_settings, call);
	struct object_set *objects = session->analysis.objects;
	if (!objects)
		return NULL;
	apply_paths(objects, &call);
	// If a binary was missing, the new path may find it, and stacks through
	// it would then unwind differently. So unload the profile, and the next
	// report will load it again.
	for (size_t i = 0; i < object_set_count(objects); i++) {
		if (object_note(object_set_at(objects, i))) {
			unload(session);
			break;
		}
	}
	return NULL;
}

// Replaces the inputs with those from index `first` on, followed by `path`, and
// loads them. If that fails, the old list of inputs is put back.
static struct error *load_with(struct session *session, size_t first,
			       const char *path)
{
	__typeof__(session->inputs) old = session->inputs;
	session->inputs = (__typeof__(old)){ 0 };
	for (size_t i = first; i < old.count; i++)
		vector_push(&session->inputs, xstrdup(old.items[i]));
	vector_push(&session->inputs, xstrdup(path));
	unload(session);
	struct error *err = session_load(session);

	__typeof__(old) unused = err ? session->inputs : old;
	if (err)
		session->inputs = old;
	vector_for_each(input, &unused)
		free(*input);
	vector_deinit(&unused);
	return err;
}

struct error *control_open_exp(struct session *session,
			       UNUSED const struct command *command,
			       char **args)
{
	return load_with(session, session->inputs.count, args[0]);
}

struct error *control_add_exp(struct session *session,
			      UNUSED const struct command *command, char **args)
{
	return load_with(session, 0, args[0]);
}

struct error *control_drop_exp(struct session *session,
			       UNUSED const struct command *command,
			       char **args)
{
	char **inputs = session->inputs.items;
	AUTO_FREE char *wanted = lrealpath(args[0]);
	for (size_t i = 0; i < session->inputs.count; i++) {
		AUTO_FREE char *path = lrealpath(inputs[i]);
		if (strcmp(path, wanted) != 0)
			continue;
		unload(session);
		free(inputs[i]);
		for (session->inputs.count--; i < session->inputs.count; i++)
			inputs[i] = inputs[i + 1];
		return NULL;
	}
	return error_new("%s is not loaded; experiment_list shows what is",
			 args[0]);
}

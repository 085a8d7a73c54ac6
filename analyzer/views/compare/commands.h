// analyzer/views/compare/commands.h: reports that compare the inputs. Each
// compare_NAME takes the place of command_NAME while -compare is on.
#ifndef ERPROF_VIEWS_COMPARE_COMMANDS_H
#define ERPROF_VIEWS_COMPARE_COMMANDS_H

#include "analyzer/views/analysis.h"

// each_trial.c: these two make any report show each run's own figures. The
// first needs a report whose figures are all metric columns, and whose rows are
// functions or have names that mean the same in every run.
struct error *compare_side_by_side(struct analysis *analysis, command_fn *run,
				   char **args);
struct error *compare_in_turn(struct analysis *analysis, command_fn *run,
			      char **args);
command_fn compare_indxobj, compare_header;
bool compare_has_several_trials(struct analysis *analysis);
void compare_note_endings(struct analysis *analysis); // See trials.h.

// compare_view.c
command_fn compare_functions, compare_lines, compare_objects;
command_fn command_noise, command_fail_if_slower;

// compare_callers.c
command_fn compare_callers_callees, compare_csingle;

// compare_source.c
command_fn compare_source;

#endif

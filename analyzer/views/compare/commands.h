// analyzer/views/compare/commands.h: reports that compare the inputs. Each
// compare_NAME takes the place of command_NAME while -compare is on.
#ifndef ERPROF_VIEWS_COMPARE_COMMANDS_H
#define ERPROF_VIEWS_COMPARE_COMMANDS_H

#include "analyzer/views/analysis.h"

// compare_view.c
command_fn compare_functions, compare_lines, compare_objects;
command_fn command_noise, command_fail_if_slower;

// compare_callers.c
command_fn compare_callers_callees, compare_csingle;

// compare_source.c
command_fn compare_source;

#endif

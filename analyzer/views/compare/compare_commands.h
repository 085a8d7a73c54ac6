// analyzer/views/compare/compare_commands.h: the commands of comparisons.
#ifndef ERPROF_COMPARE_COMMANDS_H
#define ERPROF_COMPARE_COMMANDS_H

#include "analyzer/views/commands.h"

command_fn command_compare, command_noise, command_fail_if_slower;

// What the reports of these names do while -compare is on.
command_fn compare_functions, compare_lines, compare_objects;
command_fn compare_callers_callees, compare_csingle, compare_source;

#endif

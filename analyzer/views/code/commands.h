// analyzer/views/code/commands.h: reports of cost by function, line,
// instruction and call path.
#ifndef ERPROF_VIEWS_CODE_COMMANDS_H
#define ERPROF_VIEWS_CODE_COMMANDS_H

#include "analyzer/views/analysis.h"

// flat_view.c
command_fn command_functions, command_lines, command_pcs, command_objects;
command_fn command_fsummary, command_lsummary, command_psummary;
command_fn command_fsingle;

// callers_view.c
command_fn command_callers_callees, command_csingle;
command_fn command_cprepend, command_cappend, command_crmfirst, command_crmlast;

// tree_view.c
command_fn command_calltree, command_bottomup;

// source_view.c and disassembly_view.c
command_fn command_source, command_disasm;

#endif

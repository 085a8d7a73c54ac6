// analyzer/views/run/commands.h: reports on a run as a whole, and on its
// threads, processes, ranks and intervals.
#ifndef ERPROF_VIEWS_RUN_COMMANDS_H
#define ERPROF_VIEWS_RUN_COMMANDS_H

#include "analyzer/views/analysis.h"

// summary_view.c
command_fn command_overview, command_summary;

// header_view.c
command_fn command_header;

// usage_view.c
command_fn command_statistics, command_sample_detail;

// breakdown_view.c
command_fn command_indxobj, command_indxobj_list, command_indxobj_define;

// imbalance_view.c
command_fn command_imbalance;

// list_view.c
command_fn command_experiment_list, command_object_list, command_describe;
command_fn command_thread_list, command_lwp_list, command_cpu_list;
command_fn command_sample_list;

#endif

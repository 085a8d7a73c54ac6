// analyzer/views/commands.h: the reports and settings, by the file they are
// in.
//
// Each takes its arguments as the command table describes them.
#ifndef ERPROF_REPORT_COMMANDS_H
#define ERPROF_REPORT_COMMANDS_H

#include "analyzer/views/view.h"

typedef struct error *command_fn(struct view *view, char **args);

// flat_view.c
command_fn command_functions, command_lines, command_pcs, command_objects;
command_fn command_fsummary, command_lsummary, command_psummary;
command_fn command_fsingle;

// callers_view.c
command_fn command_callers_callees, command_csingle;
command_fn command_cprepend, command_cappend, command_crmfirst, command_crmlast;

// tree_view.c
command_fn command_calltree, command_bottomup;

// breakdown_view.c
command_fn command_indxobj, command_indxobj_list, command_indxobj_define;

// counts_view.c
command_fn command_counts, command_counts_by;

// imbalance_view.c
command_fn command_imbalance;

// traced_stacks_view.c
command_fn command_allocs, command_leaks, command_heap, command_heappeak;
command_fn command_lockwaits, command_lockholders, command_iocallstack;

// heap_view.c, lock_view.c and io_view.c
command_fn command_heapstat, command_locks;
command_fn command_ioactivity, command_iodetail, command_iostat;

// header_view.c
command_fn command_header;

// summary_view.c
command_fn command_overview, command_summary;

// usage_view.c
command_fn command_statistics, command_sample_detail;

// list_view.c
command_fn command_experiment_list, command_object_list, command_describe;
command_fn command_thread_list, command_lwp_list, command_cpu_list;
command_fn command_sample_list;

// export.c
command_fn command_export;

// settings.c
command_fn command_limit, command_printmode, command_name, command_inlines;
command_fn command_en_desc, command_outfile, command_appendfile;
command_fn command_object_show, command_object_hide, command_object_api;
command_fn command_object_select, command_objects_default;

// Goes back to standard output.
struct error *view_close_output(struct view *view);

#endif

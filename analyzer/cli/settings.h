// analyzer/cli/settings.h: commands that print nothing, and change later
// reports.
#ifndef ERPROF_CLI_SETTINGS_H
#define ERPROF_CLI_SETTINGS_H

#include "analyzer/views/analysis.h"

// These set the analysis's report_settings, or its print mode.
command_fn command_limit, command_printmode, command_name;
command_fn command_sthresh, command_dthresh, command_compare;
command_fn command_arguments;

// These change its query.
command_fn command_inlines, command_en_desc;
command_fn command_object_show, command_object_hide, command_object_api;
command_fn command_object_select, command_objects_default;

#endif

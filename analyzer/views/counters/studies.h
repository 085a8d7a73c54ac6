// analyzer/views/counters/studies.h: the studies that a view knows, and their
// commands.
#ifndef ERPROF_STUDIES_H
#define ERPROF_STUDIES_H

#include "analyzer/views/commands.h"

// For a new profile: takes up the studies that `collect` recorded.
void view_load_studies(struct view *view);
void view_unload_studies(struct view *view);

// The tables of the CPU that -cpu named, or else of the one that was measured.
struct error *view_open_catalog(const struct view *view, struct catalog **ret);

command_fn command_cpu, command_study, command_formula;
command_fn command_advice; // advice_view.c

#endif

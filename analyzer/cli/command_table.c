#include "analyzer/cli/session.h"
#include "analyzer/profile/selection.h"
#include "analyzer/report/commands.h"
#include "analyzer/report/compare_commands.h"
#include "analyzer/report/metric_list.h"

#define GPROFNG COMMAND_GPROFNG
#define LONG COMMAND_LONG_ARGUMENT
#define REPLAYED COMMAND_REPLAYED
#define IN_RC COMMAND_IN_RC
#define SELECTS COMMAND_SELECTS
#define NO_PROFILE COMMAND_NO_PROFILE

#define HEADING(text)        \
	{                    \
		.help = text \
	}
#define BREAKDOWN(name, help)                                   \
	{                                                       \
		name, "", help, 0, .control = control_breakdown \
	}
#define SELECTOR(name, argument, help, flags, selector)                \
	{                                                              \
		name, argument, help, (flags) | SELECTS | REPLAYED,    \
			.control = control_select, .variant = selector \
	}
#define NO_DATA(name, flags, kind)                          \
	{                                                   \
		name, "", kind, (flags) | COMMAND_UNLISTED, \
			.control = control_no_data          \
	}
#define OBSOLETE(name, arguments, why)                                        \
	{                                                                     \
		name, arguments, why, GPROFNG | COMMAND_OBSOLETE, .run = NULL \
	}

#define NO_COMMENTARY "there is no compiler commentary to show"
#define FOR_DEVELOPERS "it was an aid for gprofng's developers"

const struct command command_table[] = {
	HEADING("Where the cost is"),
	{ "summary", "", "totals, data quality and the hot spots", 0,
	  .run = command_summary },
	{ "functions", "", "the cost of each function", GPROFNG,
	  .run = command_functions, .compare = compare_functions },
	{ "lines", "", "the cost of each source line", GPROFNG,
	  .run = command_lines, .compare = compare_lines },
	{ "pcs", "", "the cost of each instruction", GPROFNG,
	  .run = command_pcs },
	{ "objects", "", "the cost of each executable and library", GPROFNG,
	  .run = command_objects, .compare = compare_objects },
	{ "fsingle", "FUNCTION [N]", "every metric of one function",
	  GPROFNG | LONG, .run = command_fsingle },
	{ "fsummary", "", "every metric of each function", GPROFNG,
	  .run = command_fsummary },
	{ "lsummary", "", "every metric of each line", GPROFNG,
	  .run = command_lsummary },
	{ "psummary", "", "every metric of each instruction", GPROFNG,
	  .run = command_psummary },

	HEADING("Who calls whom"),
	{ "callers-callees", "", "the callers and callees of each function",
	  GPROFNG, .run = command_callers_callees,
	  .compare = compare_callers_callees, .alias = "gprof" },
	{ "csingle", "FUNCTION [N]", "those of one, which starts a fragment",
	  GPROFNG | LONG, .run = command_csingle, .compare = compare_csingle },
	{ "cprepend", "FUNCTION [N]", "add a caller to the fragment",
	  GPROFNG | LONG, .run = command_cprepend },
	{ "cappend", "FUNCTION [N]", "add a callee to the fragment",
	  GPROFNG | LONG, .run = command_cappend },
	{ "crmfirst", "", "drop the fragment's first function", GPROFNG,
	  .run = command_crmfirst },
	{ "crmlast", "", "drop the fragment's last function", GPROFNG,
	  .run = command_crmlast },
	{ "calltree", "", "every call path, from the top down", GPROFNG,
	  .run = command_calltree, .alias = "ctree" },
	{ "bottomup", "", "every call path, from the leaves up", 0,
	  .run = command_bottomup },

	HEADING("Totals by something else"),
	BREAKDOWN("threads", "by thread"),
	BREAKDOWN("processes", "by process"),
	BREAKDOWN("cpus", "by CPU"),
	BREAKDOWN("seconds", "by second of the run"),
	BREAKDOWN("samples", "by interval between resource samples"),
	BREAKDOWN("labels", "by collector_sample() label"),
	BREAKDOWN("experiment_ids", "by experiment"),
	{ "indxobj", "TYPE", "by any index object", GPROFNG,
	  .run = command_indxobj },
	{ "indxobj_define", "TYPE EXPR", "define an index object",
	  GPROFNG | LONG | REPLAYED | IN_RC, .run = command_indxobj_define },
	{ "indxobj_list", "", "list the index objects", GPROFNG,
	  .run = command_indxobj_list },

	HEADING("Comparing inputs with the first"),
	{ "compare", "MODE", "on, delta or ratio for a column each; or off",
	  GPROFNG | NO_PROFILE | IN_RC, .run = command_compare },
	{ "fail_if_slower", "PERCENT",
	  "fail if one is slower, beyond the noise", 0,
	  .run = command_fail_if_slower },
	{ "noise", "PERCENT", "how much identical runs may differ",
	  NO_PROFILE | IN_RC, .run = command_noise },

	HEADING("About the run"),
	{ "header", "[ID]", "the command, host, settings and data quality",
	  GPROFNG, .run = command_header },
	{ "overview", "", "the command, and the total of each metric", GPROFNG,
	  .run = command_overview },
	{ "statistics", "[ID]", "page faults, context switches and other use",
	  GPROFNG, .run = command_statistics },
	{ "sample_detail", "[ID]", "the same between resource samples", GPROFNG,
	  .run = command_sample_detail },
	{ "experiment_list", "", "the experiments, with their numbers", GPROFNG,
	  .run = command_experiment_list, .alias = "exp_list" },
	{ "object_list", "", "the executables and libraries", GPROFNG,
	  .run = command_object_list },
	{ "thread_list", "", "how many threads each process had", GPROFNG,
	  .run = command_thread_list },
	{ "lwp_list", "", "the same, with the selection by kernel id", GPROFNG,
	  .run = command_lwp_list },
	{ "cpu_list", "", "how many CPUs its selected samples ran on", GPROFNG,
	  .run = command_cpu_list },
	{ "sample_list", "", "how many intervals sample_select knows", GPROFNG,
	  .run = command_sample_list },
	{ "describe", "", "the names that filters can use", GPROFNG,
	  .run = command_describe },
	{ "metric_list", "", "the metrics that were measured", GPROFNG,
	  .run = command_metric_list },

	HEADING("Which samples count (\"all\" undoes each)"),
	SELECTOR("thread_select", "LIST", "threads by number: 1,3-5 or 1:2+2:1",
		 GPROFNG, SELECT_THREADS),
	SELECTOR("lwp_select", "LIST", "threads by the kernel's id", GPROFNG,
		 SELECT_LWPS),
	SELECTOR("process_select", "LIST", "processes by number", 0,
		 SELECT_PROCESSES),
	SELECTOR("pid_select", "LIST", "processes by the kernel's id", 0,
		 SELECT_PIDS),
	SELECTOR("cpu_select", "LIST", "CPUs", GPROFNG, SELECT_CPUS),
	SELECTOR("experiment_select", "LIST", "experiments by number", 0,
		 SELECT_EXPERIMENTS),
	SELECTOR("sample_select", "LIST", "intervals between resource samples",
		 GPROFNG, SELECT_SAMPLES),
	SELECTOR("label_select", "LABELS", "intervals by label: load,solve",
		 LONG, SELECT_LABELS),
	SELECTOR("time_select", "RANGES", "seconds from the start: 1.5-3", 0,
		 SELECT_TIME),
	SELECTOR("focus", "REGEX", "only stacks with a matching function", LONG,
		 SELECT_FOCUS),
	SELECTOR("ignore", "REGEX", "only stacks without one", LONG,
		 SELECT_IGNORE),
	SELECTOR("filters", "EXPR", "only samples for which EXPR holds",
		 GPROFNG | LONG, SELECT_FILTER),
	{ "en_desc", "on|off|=REGEX",
	  "descendants: all, none, or by program name",
	  GPROFNG | SELECTS | REPLAYED | IN_RC, .run = command_en_desc },

	HEADING("How stacks read"),
	{ "inlines", "on|off", "whether inlined functions are frames",
	  REPLAYED | IN_RC, .run = command_inlines },
	{ "object_hide", "OBJECTS", "show each object as one function",
	  GPROFNG | REPLAYED | IN_RC, .run = command_object_hide },
	{ "object_api", "OBJECTS", "show only the functions that enter them",
	  GPROFNG | REPLAYED | IN_RC, .run = command_object_api },
	{ "object_show", "OBJECTS", "show all their functions",
	  GPROFNG | REPLAYED | IN_RC, .run = command_object_show },
	{ "object_select", "OBJECTS", "show these, and hide the others",
	  GPROFNG | REPLAYED, .run = command_object_select },
	{ "objects_default", "", "show every object again", GPROFNG | REPLAYED,
	  .run = command_objects_default },

	HEADING("Output"),
	{ "metrics", "METRICS", "the columns: e.%totalcpu:i.cycles:name",
	  GPROFNG | REPLAYED | IN_RC, .run = command_metrics },
	{ "sort", "METRIC", "the order: i.totalcpu, name, -e.cycles",
	  GPROFNG | REPLAYED | IN_RC, .run = command_sort },
	{ "dmetrics", "METRICS", "as metrics",
	  GPROFNG | REPLAYED | IN_RC | COMMAND_UNLISTED,
	  .run = command_metrics },
	{ "dsort", "METRIC", "as sort",
	  GPROFNG | REPLAYED | IN_RC | COMMAND_UNLISTED, .run = command_sort },
	{ "limit", "N", "at most N rows, counting <Total>; 0 for all",
	  GPROFNG | NO_PROFILE | IN_RC, .run = command_limit },
	{ "name", "STYLE", "long, short or mangled; :soname adds the object",
	  GPROFNG | NO_PROFILE | IN_RC, .run = command_name },
	{ "printmode", "MODE", "text, csv, json, html, or a delimiter",
	  GPROFNG | NO_PROFILE | IN_RC, .run = command_printmode },
	{ "outfile", "FILE", "write reports there; - is standard output",
	  GPROFNG | NO_PROFILE, .run = command_outfile },
	{ "appendfile", "FILE", "the same, keeping what it holds",
	  GPROFNG | NO_PROFILE, .run = command_appendfile },
	{ "export", "FORMAT FILE", "write the stacks for another tool: folded",
	  0, .run = command_export },

	HEADING("Finding binaries and sources"),
	{ "addpath", "DIR:DIR...", "also look in these directories",
	  GPROFNG | NO_PROFILE | IN_RC, .control = control_paths,
	  .variant = PATHS_ADD },
	{ "setpath", "DIR:DIR...", "the same, in place of earlier ones",
	  GPROFNG | NO_PROFILE | IN_RC, .control = control_paths,
	  .variant = PATHS_SET },
	{ "pathmap", "OLD NEW", "look under NEW for what was under OLD",
	  GPROFNG | NO_PROFILE | IN_RC, .control = control_paths,
	  .variant = PATHS_MAP },

	HEADING("The session"),
	{ "open_exp", "INPUT", "read this input in place of the others",
	  GPROFNG | NO_PROFILE | SELECTS, .control = control_open_exp },
	{ "add_exp", "INPUT", "add an input", GPROFNG | NO_PROFILE | SELECTS,
	  .control = control_add_exp },
	{ "drop_exp", "INPUT", "drop an input", GPROFNG | NO_PROFILE | SELECTS,
	  .control = control_drop_exp },
	{ "script", "FILE", "run commands, one a line; - is standard input",
	  GPROFNG | NO_PROFILE | SELECTS, .control = control_script },
	{ "help", "", "this text", GPROFNG | NO_PROFILE,
	  .control = control_help },
	{ "version", "", "the version", GPROFNG | NO_PROFILE,
	  .control = control_version },
	{ "quit", "", "stop", GPROFNG | NO_PROFILE, .control = control_quit,
	  .alias = "exit" },

	NO_DATA("allocs", GPROFNG, "heap"),
	NO_DATA("leaks", GPROFNG, "heap"),
	NO_DATA("heap", GPROFNG, "heap"),
	NO_DATA("heapstat", GPROFNG, "heap"),
	NO_DATA("ioactivity", GPROFNG, "I/O"),
	NO_DATA("iodetail", GPROFNG, "I/O"),
	NO_DATA("iocallstack", GPROFNG, "I/O"),
	NO_DATA("iostat", GPROFNG, "I/O"),
	NO_DATA("datasize", 0, "heap or I/O"),
	NO_DATA("duration", 0, "lock or I/O"),

	OBSOLETE("viewmode", "MODE", "stacks are always the machine's own"),
	OBSOLETE("gcevents", "", "Java's garbage collections are not recorded"),
	OBSOLETE("scc", "SPEC", NO_COMMENTARY),
	OBSOLETE("dcc", "SPEC", NO_COMMENTARY),
	OBSOLETE("cc", "SPEC", NO_COMMENTARY),
	OBSOLETE("cmetric_list", "", "metric_list serves every report"),
	OBSOLETE("gmetric_list", "", "metric_list serves every report"),
	OBSOLETE("indx_metric_list", "", "metric_list serves every report"),
	OBSOLETE("deadlocks", "", "deadlocks are not recorded"),
	OBSOLETE("dsummary", "[ID]", "deadlocks are not recorded"),
	OBSOLETE("ifreq", "", "instruction frequencies are not recorded"),
	OBSOLETE("procstats", "", "see statistics and processes"),
	OBSOLETE("preload_libdirs", "DIRS", "collect finds its own library"),
	OBSOLETE("xhelp", "", FOR_DEVELOPERS),
	OBSOLETE("xquit", "", FOR_DEVELOPERS),
	OBSOLETE("ignore_no_xhwcprof", "", FOR_DEVELOPERS),
	OBSOLETE("ignore_fs_warn", "", FOR_DEVELOPERS),
	OBSOLETE("r_accs", "", FOR_DEVELOPERS),
	OBSOLETE("dfuncs", "NAME", FOR_DEVELOPERS),
	OBSOLETE("dnodes", "", FOR_DEVELOPERS),
	OBSOLETE("dstacks", "", FOR_DEVELOPERS),
	OBSOLETE("dprofile", "", FOR_DEVELOPERS),
	OBSOLETE("dsync", "", FOR_DEVELOPERS),
	OBSOLETE("dhwc", "", FOR_DEVELOPERS),
	OBSOLETE("dheap", "", FOR_DEVELOPERS),
	OBSOLETE("dmpi_funcs", "", FOR_DEVELOPERS),
	OBSOLETE("dmpi_msgs", "", FOR_DEVELOPERS),
	OBSOLETE("dmpi_events", "", FOR_DEVELOPERS),
	{ 0 },
};

// Lists of what can be selected: experiments, threads, CPUs, objects and so on.
#include "analyzer/object/object.h"
#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"
#include "analyzer/views/run/commands.h"

// `columns` holds a key and then a heading for each column, and ends with NULL.
static struct report start_list(const char *name, const char *const *columns)
{
	struct report report = { .name = name, .layout = LAYOUT_LIST };
	for (; *columns; columns += 2)
		report_add_column(&report,
				  (struct column){ .key = columns[0],
						   .heading = columns[1] });
	return report;
}

#define START_LIST(name, ...) \
	start_list(name, (const char *const[]){ __VA_ARGS__, NULL })

static void mark_process(void *context, const struct event *event)
{
	bool *is_selected = context;
	if (event->process != INDEX_NONE)
		is_selected[event->process] = true;
}

struct error *command_experiment_list(struct analysis *analysis,
				      UNUSED char **args)
{
	struct profile *profile = analysis->profile;
	AUTO_FREE bool *has_events = XCNEWVEC(bool, profile->processes.count);
	query_each_event(analysis->query, mark_process, has_events);
	bool is_narrowed = analysis_has_selection(analysis);

	AUTO(report_deinit)
	struct report report =
		START_LIST("experiment_list", "id", "ID", "selected", "Sel",
			   "pid", "PID", "experiment", "Experiment");
	size_t process = 0;
	for (size_t run = 0; run < profile->runs.count; run++) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		bool is_selected = !is_narrowed;
		cells[2] = cell_null();
		for (; process < profile->processes.count &&
		       profile->processes.items[process].run == run;
		     process++) {
			is_selected |= has_events[process];
			if (cells[2].kind == CELL_NULL)
				cells[2] = cell_integer(
					profile->processes.items[process].pid);
		}
		cells[0] = cell_count(run + 1);
		cells[1] = cell_boolean(is_selected);
		cells[3] = cell_text(profile->runs.items[run].experiment->path);
	}
	return analysis_print(analysis, &report);
}

// Prints a row for each process. Its column is headed "Exp", because gprofng
// makes an experiment of each process.
static struct error *print_totals(struct analysis *analysis, const char *name,
				  enum selector selector, const size_t *totals)
{
	const char *selection = query_selection(analysis->query, selector);
	AUTO(report_deinit)
	struct report report = START_LIST(name, "process", "Exp", "selection",
					  "Sel", "total", "Total");
	for (size_t i = 0; i < analysis->profile->processes.count; i++) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		cells[0] = cell_count(i + 1);
		cells[1] = cell_text(selection ? selection : "all");
		cells[2] = cell_count(totals[i]);
	}
	return analysis_print(analysis, &report);
}

static struct error *print_thread_totals(struct analysis *analysis,
					 const char *name,
					 enum selector selector)
{
	const struct profile *profile = analysis->profile;
	AUTO_FREE size_t *totals = XCNEWVEC(size_t, profile->processes.count);
	for (size_t i = 0; i < profile->processes.count; i++)
		totals[i] = profile->processes.items[i].thread_count;
	return print_totals(analysis, name, selector, totals);
}

struct error *command_thread_list(struct analysis *analysis, UNUSED char **args)
{
	return print_thread_totals(analysis, "thread_list", SELECT_THREADS);
}

struct error *command_lwp_list(struct analysis *analysis, UNUSED char **args)
{
	return print_thread_totals(analysis, "lwp_list", SELECT_LWPS);
}

struct error *command_sample_list(struct analysis *analysis, UNUSED char **args)
{
	const struct profile *profile = analysis->profile;
	AUTO_FREE size_t *of_run = XCNEWVEC(size_t, profile->runs.count);
	vector_for_each(interval, &profile->intervals)
		of_run[interval->run]++;
	AUTO_FREE size_t *totals = XCNEWVEC(size_t, profile->processes.count);
	for (size_t i = 0; i < profile->processes.count; i++)
		totals[i] = of_run[profile->processes.items[i].run];
	return print_totals(analysis, "sample_list", SELECT_SAMPLES, totals);
}

struct cpu_tally {
	struct index_map seen; // Pairs of a process and a CPU.
	size_t *totals;
};

static void count_cpu(void *context, const struct event *event)
{
	struct cpu_tally *tally = context;
	if (event->process == INDEX_NONE || event->cpu == INDEX_NONE)
		return;
	size_t before = tally->seen.count;
	index_map_intern(&tally->seen,
			 (uint64_t)event->process << 32 | event->cpu, 0);
	tally->totals[event->process] += tally->seen.count - before;
}

struct error *command_cpu_list(struct analysis *analysis, UNUSED char **args)
{
	AUTO_FREE size_t *totals =
		XCNEWVEC(size_t, analysis->profile->processes.count);
	struct cpu_tally tally = { .totals = totals };
	query_each_event(analysis->query, count_cpu, &tally);
	index_map_deinit(&tally.seen);
	return print_totals(analysis, "cpu_list", SELECT_CPUS, totals);
}

struct error *command_object_list(struct analysis *analysis, UNUSED char **args)
{
	static const char *const displays[] = { [OBJECT_SHOW] = "show",
						[OBJECT_HIDE] = "hide",
						[OBJECT_API] = "api" };
	AUTO(report_deinit)
	struct report report =
		START_LIST("object_list", "display", "Sel", "name",
			   "Load Object", "index", "Index", "path", "Path");
	bool for_people =
		printer_includes(&analysis->output.printer, FOR_PEOPLE);
	const struct load_object *object;
	for (size_t i = 0; (object = query_load_object(analysis->query, i));
	     i++) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		cells[0] = cell_text(displays[object->display]);
		cells[1] = cell_text(for_people ? report_format(&report, "<%s>",
								object->name)
						: object->name);
		cells[2] = cell_count(object_index(object->object) + 1);
		cells[3] = cell_text(object->path);
	}
	return analysis_print(analysis, &report);
}

struct error *command_describe(struct analysis *analysis, UNUSED char **args)
{
	AUTO(report_deinit)
	struct report report =
		START_LIST("describe", "name", "Name", "meaning", "Meaning");
	report_add_line(&report, "Names for filters; those of indxobj_list "
				 "work too:");
	const struct filter_name *name;
	for (size_t i = 0; (name = filter_name_at(i)); i++) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		cells[0] = cell_text(name->name);
		cells[1] = cell_text(name->meaning);
	}
	return analysis_print(analysis, &report);
}

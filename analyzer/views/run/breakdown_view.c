// Totals by thread, process, CPU, second or any other index object.
#include <ctype.h>
#include <strings.h>

#include "analyzer/query/breakdown.h"
#include "analyzer/query/selection.h"
#include "analyzer/views/cost_table.h"
#include "analyzer/views/run/commands.h"

enum {
	MAX_KEYS = 4
};

// How a row is identified. People see `label`. JSON and CSV get `name`, and a
// value for each of the `keys` of its index_kind.
struct identity {
	const char *name, *label;
	int64_t values[MAX_KEYS];
};

static void identify_thread(const struct profile *profile,
			    struct report *report, int64_t key,
			    struct identity *identity)
{
	const struct thread *thread = &profile->threads.items[key];
	*identity = (struct identity){
		thread->name,
		report_format(report, "%s (%s, tid %u)", identity->label,
			      thread->name, thread->tid),
		{ thread->tid, profile->processes.items[thread->process].pid,
		  thread->process + 1, thread->number },
	};
}

static void identify_process(const struct profile *profile,
			     struct report *report, int64_t key,
			     struct identity *identity)
{
	const struct process *process = &profile->processes.items[key];
	*identity = (struct identity){
		process->name,
		report_format(report, "Process %u (%s, pid %u)",
			      (uint32_t)key + 1, process->name, process->pid),
		{ process->pid, key + 1 },
	};
}

static const struct index_kind {
	// The last row has no name, and is used for every other index object.
	const char *name;
	const char *keys[MAX_KEYS];
	void (*identify)(const struct profile *profile, struct report *report,
			 int64_t key, struct identity *identity);
} kinds[] = {
	{ "threads", { "tid", "pid", "process", "thread" }, identify_thread },
	{ "processes", { "pid", "process" }, identify_process },
	{ "cpus", { "cpu" }, NULL },
	{ "seconds", { "second" }, NULL },
	{ "samples", { "sample" }, NULL },
	{ "ranks", { "rank" }, NULL },
	{ NULL, { "key" }, NULL },
};

static void add_row(struct cost_table *table, const struct index_kind *kind,
		    const struct breakdown_row *row, const struct amount *total)
{
	struct identity identity = { row->label, row->label, { row->key } };
	if (row->has_key && kind->identify)
		kind->identify(table->analysis->profile, &table->report,
			       row->key, &identity);
	struct costs costs = { .exclusive = row->amounts,
			       .whole = total,
			       .name = identity.name,
			       .label = identity.label };
	struct cell *cells =
		cost_table_add_row(table, (struct row){ 0 }, &costs);
	cells += 1 + table->choices.count;
	for (size_t i = 0; i < MAX_KEYS && kind->keys[i]; i++)
		cells[i] = row->has_key ? cell_integer(identity.values[i])
					: cell_null();
}

// Adds the average number of busy CPUs. The elapsed time is taken from the
// thread with the most wall time and not from the run's duration, because a
// pause or a filter shortens the former just as it does the CPU time.
static void add_parallelism(struct cost_table *table,
			    const struct breakdown *threads)
{
	const struct profile *profile = table->analysis->profile;
	const struct metric *wall = profile_find_metric(profile, "wall");
	const struct metric *cpu = profile_find_metric(profile, "totalcpu");
	struct run_range runs = query_runs(table->analysis->query);
	if (!wall || !cpu || runs.end - runs.first != 1)
		return;
	double longest_ns = 0;
	vector_for_each(row, &threads->rows)
		if (row->has_key)
			longest_ns = MAX(longest_ns,
					 metric_value(wall, row->amounts));
	if (longest_ns == 0)
		return;
	double parallelism = metric_value(cpu, threads->total) / longest_ns;
	report_add_line(&table->report,
			"Average parallelism: %.2f (all CPU time over the "
			"longest thread's wall time)",
			parallelism);
	report_add_field(&table->report, "parallelism", cell_real(parallelism));
}

struct error *command_indxobj(struct analysis *analysis, char **args)
{
	AUTO(breakdown_deinit) struct breakdown breakdown = { 0 };
	struct error *err =
		query_breakdown(analysis->query, args[0], &breakdown);
	if (err)
		return err;
	const struct index_kind *kind = kinds;
	while (kind->name && strcasecmp(kind->name, args[0]) != 0)
		kind++;
	AUTO_FREE char *name = xstrdup(args[0]);
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);

	AUTO(cost_table_deinit) struct cost_table table;
	cost_table_init(&table, analysis, name, TABLE_EXCLUSIVE);
	cost_table_add_title(&table, "Objects");
	if (kind->identify == identify_thread)
		add_parallelism(&table, &breakdown);
	for (size_t i = 0; i < MAX_KEYS && kind->keys[i]; i++)
		report_add_column(&table.report,
				  (struct column){ .key = kind->keys[i],
						   .audience = FOR_PROGRAMS });
	AUTO(ranking_deinit) struct ranking ranking = { 0 };
	for (uint32_t i = 0; i < breakdown.rows.count; i++) {
		const struct breakdown_row *row = &breakdown.rows.items[i];
		struct costs costs = { .exclusive = row->amounts,
				       .name = row->label };
		vector_push(&ranking, cost_table_rank(&table, &costs, i));
	}
	cost_table_sort(&table, &ranking);

	char total_label[] = "<Total>";
	struct breakdown_row total = { .label = total_label,
				       .amounts = breakdown.total };
	add_row(&table, kind, &total, breakdown.total);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count); i++)
		add_row(&table, kind,
			&breakdown.rows.items[ranking.items[i].index],
			breakdown.total);
	return analysis_print(analysis, &table.report);
}

struct error *command_indxobj_list(struct analysis *analysis,
				   UNUSED char **args)
{
	AUTO(report_deinit)
	struct report report = { .name = "indxobj_list",
				 .layout = LAYOUT_LIST };
	report_add_line(&report, "Index Object Types Available:");
	report_add_column(&report,
			  (struct column){ .key = "name", .heading = "Name" });
	report_add_column(&report, (struct column){ .key = "expression",
						    .heading = "Expression" });
	const struct index_object *object;
	for (size_t i = 0; (object = query_index_object(analysis->query, i));
	     i++) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		cells[0] = cell_text(object->name);
		cells[1] = cell_text(object->expression);
	}
	return analysis_print(analysis, &report);
}

struct error *command_indxobj_define(struct analysis *analysis, char **args)
{
	return query_define_index_object(analysis->query, args[0], args[1]);
}

// -locks: the waits on each lock, with who waited most and who held it.
#include <inttypes.h>

#include "analyzer/views/naming.h"
#include "analyzer/views/trace/commands.h"
#include "analyzer/views/trace/traced_report.h"

enum role {
	WAITER,
	HOLDER,
	ROLE_COUNT
};

// The time that one function waited for a lock, or made others wait for it.
struct share {
	uint32_t site;
	uint64_t time_ns;
};

struct lock_row {
	const struct traced_lock *lock; // NULL for the total.
	uint32_t pid;
	uint64_t wait_ns, waits, longest_ns;
	struct share most[ROLE_COUNT];
};

struct tally {
	const struct profile *profile;
	const struct call_tree *tree;
	const struct metric *times[ROLE_COUNT], *waits;
	struct lock_row total;
	VECTOR(struct lock_row) rows;
	struct index_map rows_by_lock;
	VECTOR(uint64_t) shares_ns;
	struct index_map shares[ROLE_COUNT]; // By row and site.
};

static bool is_library_wrapper(const struct function *function)
{
	static const char *const prefixes[] = {
		"std::",       "__gthread",  "__gnu_cxx::", "pthread_",
		"boost::",     "<std::",     "core::",	    "absl::",
		"parking_lot", "lock_api::",
	};
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(function->names[NAME_SHORT], prefixes[i],
			    strlen(prefixes[i])) == 0)
			return true;
	return false;
}

// Returns the innermost function of the event's stack that is not a library's
// locking wrapper, such as std::mutex::lock().
static uint32_t site_of(const struct call_tree *tree, const struct event *event)
{
	const struct call_node *nodes = tree->nodes.items;
	uint32_t leaf = tree->node_of_stack[event->stack];
	for (uint32_t node = leaf; node; node = nodes[node].parent)
		if (!is_library_wrapper(
			    tree->sites.items[nodes[node].site].function))
			return nodes[node].site;
	return nodes[leaf].site;
}

// Adds the event's time to its function's total for this lock and role, and
// keeps track of the function with the largest total.
static void add_share(struct tally *tally, uint32_t row, enum role role,
		      const struct event *event)
{
	uint64_t time_ns = event->amounts[tally->times[role]->slot].value;
	if (!time_ns)
		return;
	uint32_t site = site_of(tally->tree, event);
	uint32_t index = index_map_intern(&tally->shares[role],
					  (uint64_t)row << 32 | site,
					  tally->shares_ns.count);
	if (index == tally->shares_ns.count)
		vector_push(&tally->shares_ns, 0);
	time_ns = tally->shares_ns.items[index] += time_ns;
	struct share *most = &tally->rows.items[row].most[role];
	if (time_ns > most->time_ns)
		*most = (struct share){ site, time_ns };
}

static void add_wait(const struct tally *tally, struct lock_row *row,
		     const struct amount *amounts)
{
	uint64_t wait_ns = amounts[tally->times[WAITER]->slot].value;
	row->wait_ns += wait_ns;
	row->waits += amounts[tally->waits->slot].value;
	row->longest_ns = MAX(row->longest_ns, wait_ns);
}

static void add_event(void *context, const struct event *event)
{
	struct tally *tally = context;
	if (!is_about(event, DETAIL_LOCK))
		return;
	const struct traced_lock *lock = event_lock(tally->profile, event);
	uint32_t row = index_map_intern(&tally->rows_by_lock, (uintptr_t)lock,
					tally->rows.count);
	if (row == tally->rows.count)
		vector_push(&tally->rows,
			    (struct lock_row){
				    lock, .pid = tally->profile->processes
							 .items[event->process]
							 .pid });
	add_wait(tally, &tally->rows.items[row], event->amounts);
	add_wait(tally, &tally->total, event->amounts);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		add_share(tally, row, role, event);
}

static void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->rows);
	vector_deinit(&tally->shares_ns);
	index_map_deinit(&tally->rows_by_lock);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		index_map_deinit(&tally->shares[role]);
}

static int compare_rows(const void *left, const void *right)
{
	const struct lock_row *a = left, *b = right;
	return a->wait_ns != b->wait_ns
		       ? COMPARE(b->wait_ns, a->wait_ns)
		       : COMPARE(a->lock->address, b->lock->address);
}

static const struct column columns[] = {
	{ "name", .audience = FOR_PROGRAMS },
	{ "e.sync", .heading = "Sync Wait Time", .unit = "sec.",
	  .is_sort_key = true },
	{ "e.syncn", .heading = "Sync Wait Count" },
	{ "longest_seconds", .heading = "Longest Wait", .unit = "sec." },
	{ .heading = "Name", .audience = FOR_PEOPLE, .is_name = true },
	{ "type", .audience = FOR_PROGRAMS },
	{ "address", .audience = FOR_PROGRAMS },
	{ "pid", .audience = FOR_PROGRAMS },
	{ "waiter", .audience = FOR_PROGRAMS },
	{ "holder", .audience = FOR_PROGRAMS },
};

static void add_row(struct report *report, const struct analysis *analysis,
		    const struct call_tree *tree, const struct lock_row *row)
{
	static const char *const types[LOCK_TYPE_COUNT] = {
		"mutex",   "rwlock", "condition", "semaphore",
		"barrier", "thread", "futex",
	};
	const char *type = NULL, *address = NULL, *name = "<Total>",
		   *label = name;
	if (row->lock) {
		type = types[row->lock->type];
		address =
			report_format(report, "0x%" PRIx64, row->lock->address);
		label = name = report_format(report, "%s %s", type, address);
	}
	if (row->lock && analysis->profile->processes.count > 1)
		label = report_format(report, "%s (pid %u)", label, row->pid);
	const char *functions[ROLE_COUNT] = { NULL };
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!row->most[role].time_ns)
			continue;
		functions[role] = analysis_function_name(
			analysis,
			tree->sites.items[row->most[role].site].function);
		label = report_format(report, "%s, %s %s", label,
				      role == WAITER ? "waited for by"
						     : "held by",
				      functions[role]);
	}
	const struct cell cells[ARRAY_SIZE(columns)] = {
		cell_text(name),
		cell_seconds(row->wait_ns),
		cell_count(row->waits),
		cell_seconds(row->longest_ns),
		cell_text(label),
		cell_text(type),
		cell_text(address),
		row->lock ? cell_count(row->pid) : cell_null(),
		cell_text(functions[WAITER]),
		cell_text(functions[HOLDER]),
	};
	memcpy(report_add_row(report, (struct row){ 0 }), cells, sizeof(cells));
}

struct error *command_locks(struct analysis *analysis, UNUSED char **args)
{
	AUTO(tally_deinit)
	struct tally tally = { .profile = analysis->profile };
	struct error *err =
		analysis_need_metric(analysis, "sync", &tally.times[WAITER]);
	err = err ? err : analysis_need_metric(analysis, "syncn", &tally.waits);
	err = err ? err
		  : analysis_need_metric(analysis, "synccaused",
					 &tally.times[HOLDER]);
	if (err)
		return err;
	tally.tree = query_tree(analysis->query, PER_FUNCTION);
	query_each_event(analysis->query, add_event, &tally);
	vector_sort(&tally.rows, compare_rows);

	AUTO(report_deinit)
	struct report report = { .name = "locks", .keeps_long_names = true };
	report_add_line(&report, "Locks sorted by metric: Sync Wait Time");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		report_add_column(&report, columns[i]);
	add_row(&report, analysis, tally.tree, &tally.total);
	for (size_t i = 0; i < analysis_limit(analysis, 1, tally.rows.count);
	     i++)
		add_row(&report, analysis, tally.tree, &tally.rows.items[i]);
	return analysis_print(analysis, &report);
}

#include "collector/engine/target/descendants.h"

#include <unistd.h>

#include "common/base/file.h"

enum {
	MAX_GENERATIONS = 1000,
	MAX_LOADAVG_SIZE = 4096,
	SEARCH_PERIOD_NS = 50 * NS_PER_MS,
};

void descendants_deinit(struct descendants *descendants)
{
	index_map_deinit(&descendants->known);
}

// Searching /proc is slow, so it is done when the last id in /proc/loadavg has
// changed, which means that some task was created. A task gets its id a little
// before /proc lists it, so the next call searches again. A container may show
// a stale id, so there is also a search every SEARCH_PERIOD_NS.
bool descendants_should_search(struct descendants *descendants, uint64_t now_ns)
{
	AUTO_FREE char *text = NULL;
	error_destroy(
		file_read(-1, "/proc/loadavg", MAX_LOADAVG_SIZE, &text, NULL));
	const char *last_word = text ? strrchr(text, ' ') : NULL;
	uint64_t before = descendants->newest_id;
	descendants->newest_id = last_word ? strtoull(last_word, NULL, 10) : 0;
	bool has_changed =
		!descendants->newest_id || descendants->newest_id != before;
	bool is_due = has_changed || descendants->had_changed ||
		      now_ns >= descendants->search_due_ns;
	descendants->had_changed = has_changed;
	if (is_due)
		descendants->search_due_ns = now_ns + SEARCH_PERIOD_NS;
	return is_due;
}

// Walks up the parents of `pid`, until it meets `root_pid` or a process whose
// answer is known from the last search.
static bool is_descendant(const struct descendants *descendants, pid_t root_pid,
			  pid_t pid)
{
	struct process_stat stat;
	for (int i = 0; i < MAX_GENERATIONS && pid != root_pid; i++) {
		uint32_t answer = index_map_find(&descendants->known, pid);
		if (answer != INDEX_NONE)
			return answer;
		if (!process_read_stat(pid, 0, &stat))
			return false;
		pid = stat.parent_pid;
	}
	return pid == root_pid;
}

// Whether the process has a file of the experiment mapped for writing, as the
// preload library does.
static bool records_into(pid_t pid, const char *experiment_path)
{
	AUTO_FREE char *maps = process_read(pid, "maps", NULL);
	AUTO_FREE char *folder = xasprintf(" %s/", experiment_path);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, " rw-s ") && strstr(line, folder))
			return true;
	return false;
}

struct id_list descendants_find_new(struct descendants *descendants,
				    pid_t root_pid)
{
	struct id_list all = process_list_ids("/proc"), found = { 0 };
	struct index_map known = { 0 };
	vector_for_each(pid, &all) {
		bool belongs = is_descendant(descendants, root_pid, *pid);
		// The first search passes over the processes with lower ids
		// than the program, which are nearly all older than it.
		if (!belongs && descendants->experiment_path &&
		    *pid != getpid() &&
		    (descendants->known.count || *pid > root_pid) &&
		    index_map_find(&descendants->known, *pid) == INDEX_NONE)
			belongs = records_into(*pid,
					       descendants->experiment_path);
		index_map_intern(&known, *pid, belongs);
		if (belongs && *pid != root_pid &&
		    index_map_find(&descendants->known, *pid) == INDEX_NONE)
			vector_push(&found, *pid);
	}
	vector_deinit(&all);
	index_map_deinit(&descendants->known);
	descendants->known = known;
	return found;
}

#include "collector/engine/target/family.h"

#include "common/base/file.h"

enum {
	MAX_GENERATIONS = 1000,
	MAX_LOADAVG_SIZE = 4096,
	SEARCH_PERIOD_NS = 50 * NS_PER_MS,
};

void family_deinit(struct family *family)
{
	index_map_deinit(&family->membership);
}

// A task gets its id some time before /proc lists it, and a container may show
// a stale id, so a search also follows the one after a change, and now and
// then.
bool family_may_have_grown(struct family *family, uint64_t now_ns)
{
	AUTO_FREE char *text = NULL;
	error_destroy(
		file_read(-1, "/proc/loadavg", MAX_LOADAVG_SIZE, &text, NULL));
	const char *last_word = text ? strrchr(text, ' ') : NULL;
	uint64_t before = family->newest_id;
	family->newest_id = last_word ? strtoull(last_word, NULL, 10) : 0;
	bool has_changed = !family->newest_id || family->newest_id != before;
	bool is_due = has_changed || family->had_changed ||
		      now_ns >= family->search_due_ns;
	family->had_changed = has_changed;
	if (is_due)
		family->search_due_ns = now_ns + SEARCH_PERIOD_NS;
	return is_due;
}

static bool is_member(const struct family *family, pid_t founder, pid_t pid)
{
	struct process_stat stat;
	for (int i = 0; i < MAX_GENERATIONS && pid != founder; i++) {
		uint32_t known = index_map_find(&family->membership, pid);
		if (known != INDEX_NONE)
			return known;
		if (!process_read_stat(pid, 0, &stat))
			return false;
		pid = stat.parent_pid;
	}
	return pid == founder;
}

struct id_list family_find_new(struct family *family, pid_t founder)
{
	struct id_list all = process_list_ids("/proc"), found = { 0 };
	struct index_map membership = { 0 };
	vector_for_each(pid, &all) {
		bool belongs = is_member(family, founder, *pid);
		index_map_intern(&membership, *pid, belongs);
		if (belongs && *pid != founder &&
		    index_map_find(&family->membership, *pid) == INDEX_NONE)
			vector_push(&found, *pid);
	}
	vector_deinit(&all);
	index_map_deinit(&family->membership);
	family->membership = membership;
	return found;
}

#include "common/proc/attach.h"

enum {
	MAX_ATTEMPTS = 5
};

static bool has_new_thread(const struct id_list *before,
			   const struct id_list *after)
{
	// /proc lists threads in the order of their start, so if any is new,
	// the last one is.
	if (!after->count)
		return false;
	vector_for_each(tid, before) {
		if (*tid == after->items[after->count - 1])
			return false;
	}
	return true;
}

struct error *attach_to_threads(pid_t pid, const struct attach_steps *steps,
				bool *may_miss_threads_ret)
{
	for (int attempt = 1;; attempt++) {
		struct id_list before = process_list_threads(pid);
		struct error *err = steps->open(steps->context, &before);
		struct id_list after = process_list_threads(pid);
		*may_miss_threads_ret = !err && has_new_thread(&before, &after);
		vector_deinit(&before);
		vector_deinit(&after);
		if (!*may_miss_threads_ret || attempt == MAX_ATTEMPTS)
			return err;
		steps->close(steps->context);
	}
}

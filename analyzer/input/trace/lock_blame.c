#include "analyzer/input/trace/lock_blame.h"

#include <assert.h>

static int compare_to(const struct mutex_release *release, uint64_t detail,
		      uint64_t time_ns)
{
	return release->event.detail != detail
		       ? COMPARE(release->event.detail, detail)
		       : COMPARE(release->time_ns, time_ns);
}

static int compare_releases(const void *left, const void *right)
{
	const struct mutex_release *a = left, *b = right;
	return compare_to(a, b->event.detail, b->time_ns);
}

// The releases are sorted by mutex and then by time. Returns the index that
// follows the last release of this mutex at or before this time.
static size_t releases_until(const struct lock_blame *blame, uint64_t detail,
			     uint64_t time_ns)
{
	return PARTITION_POINT(
		i, 0, blame->releases.count,
		compare_to(&blame->releases.items[i], detail, time_ns) <= 0);
}

void lock_blame_finish(struct lock_blame *blame, struct trace_log *log)
{
	vector_sort(&blame->releases, compare_releases);
	struct mutex_release *releases = blame->releases.items;
	// A wait can span many releases, and visiting them all would take
	// quadratic time. So each wait adds only its first and last part
	// directly. For the parts between, it notes where it starts and stops
	// covering whole gaps: the sum of waiter_change[0] to [i] is the number
	// of threads that waited all the way from release i - 1 to release i.
	AUTO_FREE int64_t *waiter_change =
		XCNEWVEC(int64_t, blame->releases.count + 1);
	vector_for_each(wait, &blame->waits) {
		size_t first =
			releases_until(blame, wait->detail, wait->start_ns);
		size_t end = releases_until(blame, wait->detail, wait->end_ns);
		if (first >= end)
			continue;
		releases[first].caused_ns +=
			releases[first].time_ns - wait->start_ns;
		releases[end - 1].caused_ns +=
			wait->end_ns - releases[end - 1].time_ns;
		waiter_change[first + 1]++;
		waiter_change[end]--;
	}

	uint64_t waiting = 0;
	for (size_t i = 0; i < blame->releases.count; i++) {
		struct mutex_release *release = &releases[i];
		waiting += waiter_change[i];
		assert(!waiting || (i && release[-1].event.detail ==
						 release->event.detail));
		if (waiting)
			release->caused_ns += waiting * (release->time_ns -
							 release[-1].time_ns);
		if (release->caused_ns)
			trace_log_add(log, &release->event, &release->caused_ns,
				      1);
	}
	vector_deinit(&blame->waits);
	vector_deinit(&blame->releases);
}

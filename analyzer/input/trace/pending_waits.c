#include "analyzer/input/trace/pending_waits.h"

#include "common/safe/recording/manifest.h"

static const struct usage_record *last_usage(const struct image *image)
{
	const struct usage_record *last = NULL;
	vector_for_each(usage, &image->usage)
		if (!last || usage->time_ns >= last->time_ns)
			last = usage;
	return last;
}

// When the image ended, or 0 if that is not known. A process that is killed
// cannot record it, but collect does for the one that it started.
static uint64_t end_of(const struct experiment *experiment,
		       const struct image *image)
{
	const struct usage_record *last = last_usage(image);
	if (last && last->reason == USAGE_END)
		return last->time_ns;
	uint64_t pid, end_ns;
	if (experiment->traced.has_stopped ||
	    !experiment_number(experiment, MANIFEST_PID, &pid) ||
	    pid != image->record.pid ||
	    !experiment_number(experiment, MANIFEST_END_NS, &end_ns))
		return 0;
	vector_for_each(other, &experiment->images)
		if (other->record.pid == pid &&
		    other->record.time_ns > image->record.time_ns)
			end_ns = MIN(end_ns, other->record.time_ns);
	return end_ns;
}

static void add_events(const struct pending_waits *waits,
		       struct experiment *experiment, uint32_t index,
		       uint64_t last_event_ns, struct trace_log *log)
{
	const struct image *image = &experiment->images.items[index];
	const struct usage_record *last = last_usage(image);
	// Like any other wait, one that ends during a pause is left out.
	if (last && last->paused)
		return;
	uint64_t end_ns = end_of(experiment, image);
	if (!end_ns) {
		notes_add(&experiment->notes,
			  "Some waits for locks never returned, in a process "
			  "whose end was not recorded. They count only until "
			  "its last event, and may have been much longer.");
		end_ns = MAX(last_event_ns, last ? last->time_ns : 0);
	}
	vector_for_each(wait, waits)
		end_ns = MAX(end_ns, wait->start_ns);
	vector_for_each(wait, waits) {
		struct traced_event event = {
			.time_ns = end_ns,
			.detail = wait->detail,
			.image = index,
			.tid = wait->tid,
			.stack = wait->stack,
			.first_source = TRACED_WAIT_NS,
		};
		trace_log_add(log, &event,
			      (uint64_t[]){ end_ns - wait->start_ns, 1 }, 2);
	}
}

void pending_waits_finish(struct pending_waits *waits,
			  struct experiment *experiment, uint32_t image,
			  uint64_t last_event_ns, struct trace_log *log)
{
	if (waits->count && image < experiment->images.count)
		add_events(waits, experiment, image, last_event_ns, log);
	vector_deinit(waits);
}

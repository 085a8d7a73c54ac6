#include "analyzer/input/erprof/load_counts.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/safe/descriptor/descriptor.h"
#include "common/safe/recording/manifest.h"

enum {
	MAX_COUNTS_SIZE = 1 << 30
};

static void read_counts_file(struct experiment *experiment, struct bytes file,
			     bool has_changed)
{
	AUTO_FREE char *text = xcalloc(file.size + 1, 1);
	if (file.size)
		memcpy(text, file.data, file.size);
	bool is_whole = !has_changed && file.size &&
			strlen(text) == file.size &&
			text[file.size - 1] == '\n';
	if (!counts_parse(text, &experiment->counts) || !is_whole)
		notes_add(&experiment->notes,
			  "The file of counts is damaged or cut short; these "
			  "are the intervals before that point.");
}

// Adds a counter for each tag of the descriptor. `indexes[tag]` gets its index
// in `counts`, or -1 for a tag that is not used.
static void describe_counters(struct counts *counts,
			      const struct descriptor *descriptor,
			      int indexes[MAX_COUNTERS])
{
	memset(indexes, -1, MAX_COUNTERS * sizeof(*indexes));
	for (size_t i = 0; i < descriptor->counter_count; i++) {
		const struct counter_entry *entry = &descriptor->counters[i];
		if (indexes[entry->tag] >= 0)
			continue;
		indexes[entry->tag] = (int)counts->counters.count;
		counts_add_counter(counts, entry->name, counts_flags_of(entry),
				   entry->tag);
	}
}

// Sorts by thread and counter, and puts the latest record of each first.
static int compare_records(const void *left, const void *right)
{
	const struct counter_record *a = left, *b = right;
	return COMPARE(a->tid, b->tid)   ?:
	       COMPARE(a->tag, b->tag)   ?:
	       COMPARE(b->time_ns, a->time_ns) ?:
	       COMPARE(b->count, a->count);
}

// A counter record holds a running total, so only the latest one of each thread
// and counter is added.
static void add_image(struct counts *counts, const struct image *image,
		      const int *indexes)
{
	VECTOR(struct counter_record) records = { 0 };
	vector_for_each(record, &image->counters) {
		if (record->tag < MAX_COUNTERS && indexes[record->tag] >= 0)
			vector_push(&records, *record);
	}
	vector_sort(&records, compare_records);
	vector_for_each(record, &records) {
		if (record > records.items && record[-1].tid == record->tid &&
		    record[-1].tag == record->tag)
			continue;
		struct counts_reading reading = {
			.counter = indexes[record->tag],
			.cpu = COUNTS_ALL,
			.raw = record->count,
			.enabled_ns = record->enabled_ns,
			.running_ns = record->running_ns,
		};
		counts->counters.items[reading.counter].flags |=
			COUNTER_SUPPORTED;
		vector_push(&counts->readings, reading);
	}
	vector_deinit(&records);
}

// A run that sampled counters has no file of counts, but its recordings hold
// each counter's exact totals. They become one interval that covers the run.
static void add_sampling_totals(struct experiment *experiment)
{
	const char *text = experiment_fact(experiment, MANIFEST_DESCRIPTOR);
	AUTO_FREE struct descriptor *descriptor = xmalloc(sizeof(*descriptor));
	struct descriptor_fault fault;
	if (!text || !descriptor_parse(text, descriptor, &fault) ||
	    !descriptor->counter_count)
		return;

	struct counts *counts = &experiment->counts;
	int indexes[MAX_COUNTERS];
	describe_counters(counts, descriptor, indexes);
	vector_for_each(image, &experiment->images)
		add_image(counts, image, indexes);

	// The interval's length is used for rates. It is left unknown unless
	// the counters ran for the whole of the run.
	struct counts_interval whole = { 0 };
	uint64_t end_ns;
	if (experiment->follows_all &&
	    experiment_number(experiment, MANIFEST_END_NS, &end_ns) &&
	    end_ns > experiment->start_ns)
		whole.end_ns = end_ns - experiment->start_ns;
	vector_push(&counts->intervals, whole);
}

void load_counts(struct experiment *experiment, int dir_fd, bool has_changed)
{
	AUTO(file_unmap) struct bytes file = { 0 };
	struct error *err =
		file_map_at_most(dir_fd, COUNTS_NAME, MAX_COUNTS_SIZE, &file);
	if (!err)
		read_counts_file(experiment, file, has_changed);
	else if (error_errno(err) == ENOENT)
		add_sampling_totals(experiment);
	else
		notes_add(&experiment->notes, "The counts cannot be read: %s.",
			  error_message(err));
	error_destroy(err);
}

// Opening a file scans all its records once, for what describes the samples:
// the events, processes and mappings. The samples are decoded later, in
// batches.
//
// Compressed records have to be inflated for that scan. Up to MAX_KEPT_BLOCKS
// of the result are kept, and serve as batches. A file that inflates to more,
// as it soon does with 8 KB of stack in each sample, is inflated a second time
// while its batches are read.
#include "analyzer/input/perf/perf_data.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "analyzer/input/perf/perf_events.h"
#include "analyzer/input/perf/perf_facts.h"
#include "analyzer/input/perf/perf_sample.h"
#include "common/arch/host.h"
#include "common/base/activity.h"
#include "common/base/file.h"
#include "common/safe/old_headers.h"
#include "common/safe/recording/manifest.h"

enum {
	MAX_KEPT_BLOCKS = 160,
	// Samples with stacks nearly always shrink by this factor or more.
	USUAL_COMPRESSION = 8,
};

// When it ends, 'perf record --off-cpu' adds samples for the waits that it has
// only summed. They have no real time, so perf gives them this value or a
// higher one, which makes them sort last.
#define END_OF_RUN_NS (UINT64_MAX << 32)

struct perf_data {
	struct bytes file, records;
	struct bytes kept; // Room for inflated blocks.
	struct perf_header header;
	struct perf_tasks tasks;
	enum arch arch;
	struct deferred_chains deferred;
	struct perf_sample_buffer scan_buffer;
	uint64_t last_sample_ns;
	// The batches that can be read as they are, in the file or in `kept`.
	// Any that must be inflated again are numbered after these.
	VECTOR(struct bytes) ready_batches;
	// perf can report the same loss in both kinds of record, so these are
	// not added up.
	uint64_t lost_records, lost_samples;
	bool is_compressed, was_throttled;

	pthread_mutex_t lock; // Guards the fields below.
	pthread_cond_t turn_ended;
	size_t inflated_batches;
	struct perf_inflater inflater;
};

struct scratch {
	struct perf_sample_buffer buffer;
	_Alignas(8) uint8_t block[PERF_BLOCK_SIZE];
};

static void scan_sample(struct experiment *experiment, struct perf_event *event,
			struct kernel_record *record)
{
	struct perf_data *data = experiment->format_state;
	if (!perf_sample_read_id(event, record, &data->scan_buffer))
		return;
	event->has_samples = true;
	perf_tasks_add_sampled(&data->tasks, record->pid);
	if (record->time_ns >= END_OF_RUN_NS)
		return;
	experiment->start_ns = MIN(experiment->start_ns, record->time_ns);
	data->last_sample_ns = MAX(data->last_sample_ns, record->time_ns);
}

static void scan_kernel_record(struct experiment *experiment,
			       struct kernel_record *record)
{
	struct perf_data *data = experiment->format_state;
	struct perf_event *event = perf_header_event(&data->header, record);
	if (!event)
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		scan_sample(experiment, event, record);
		break;
	case KERNEL_RECORD_DEFERRED_CHAIN:
		if (!deferred_chains_add(&data->deferred, record))
			experiment->damaged_bytes += record->body.size;
		break;
	case PERF_RECORD_LOST:
		data->lost_records += kernel_record_lost_count(record);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		data->lost_samples += kernel_record_lost_count(record);
		break;
	case PERF_RECORD_THROTTLE:
		data->was_throttled = true;
		break;
	default:
		perf_tasks_add(&data->tasks, experiment, &event->attr, *record);
	}
}

// Scans the records that are not compressed, and divides the file into batches.
static struct error *scan_plain(struct experiment *experiment)
{
	struct perf_data *data = experiment->format_state;
	struct reader r = reader_of(data->records);
	struct kernel_record record;
	for (size_t start = 0;;) {
		bool more =
			!activity_must_stop() && perf_record_next(&r, &record);
		struct error *err = NULL;
		if (more && record.type < TOOL_RECORD_FIRST)
			scan_kernel_record(experiment, &record);
		else if (more)
			err = perf_header_add(&data->header, record);
		if (err)
			return err;
		data->is_compressed |=
			more && (record.type == TOOL_RECORD_COMPRESSED ||
				 record.type == TOOL_RECORD_COMPRESSED2);

		if (!more || r.offset - start >= PERF_BLOCK_SIZE) {
			struct bytes batch = { r.data + start,
					       r.offset - start };
			vector_push(&data->ready_batches, batch);
			file_release(batch);
			start = r.offset;
		}
		if (!more)
			break;
	}
	experiment->damaged_bytes += reader_left(&r);
	experiment->batch_count = data->ready_batches.count;
	return NULL;
}

// Reserves address space for the inflated blocks that are kept. The result is
// empty if that fails, and then none are kept.
static struct bytes reserve_blocks(void)
{
	size_t size = (size_t)MAX_KEPT_BLOCKS * PERF_BLOCK_SIZE;
	void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (room == MAP_FAILED)
		return (struct bytes){ 0 };
	// With small pages, the page faults would cost half of the time that
	// keeping the blocks saves.
	madvise(room, size, MADV_HUGEPAGE);
	return (struct bytes){ room, size };
}

// Only one thread can inflate the stream. This runs on a second one, and has
// the kernel allocate and clear the pages before the first needs them.
static void *fault_in_blocks(void *context)
{
	enum {
		STEP = 2 * PERF_BLOCK_SIZE
	};
	const struct bytes *room = context;
	for (size_t at = STEP; at + STEP <= room->size; at += STEP)
		madvise((void *)(room->data + at), STEP, MADV_POPULATE_WRITE);
	return NULL;
}

// Inflates and scans the compressed records. Each block of them is a batch.
static void scan_compressed(struct experiment *experiment)
{
	struct perf_data *data = experiment->format_state;
	struct perf_inflater *inflater = &data->inflater;
	AUTO_FREE uint8_t *spare = xmalloc(PERF_BLOCK_SIZE);
	size_t ready_count = data->ready_batches.count;
	data->kept = reserve_blocks();
	struct bytes expected = { data->kept.data,
				  MIN(data->kept.size,
				      data->records.size * USUAL_COMPRESSION) };
	pthread_t thread;
	bool has_thread =
		pthread_create(&thread, NULL, fault_in_blocks, &expected) == 0;
	inflater->records = reader_of(data->records);
	for (size_t offset = 0;; offset += PERF_BLOCK_SIZE) {
		// The blocks do not all fit. A zstd stream cannot be resumed in
		// the middle, so all will be inflated again, and those kept so
		// far are of no use.
		if (offset == data->kept.size && offset) {
			if (has_thread)
				pthread_join(thread, NULL);
			has_thread = false;
			file_unmap(&data->kept);
			data->kept = (struct bytes){ 0 };
			data->ready_batches.count = ready_count;
		}
		struct bytes block = perf_inflate(
			inflater, data->kept.size
					  ? (uint8_t *)data->kept.data + offset
					  : spare);
		if (!block.size || activity_must_stop())
			break;
		if (data->kept.size)
			vector_push(&data->ready_batches, block);
		experiment->batch_count++;
		struct reader r = reader_of(block);
		for (struct kernel_record record;
		     perf_record_next(&r, &record);)
			if (record.type < TOOL_RECORD_FIRST)
				scan_kernel_record(experiment, &record);
	}
	if (has_thread)
		pthread_join(thread, NULL);
	experiment->damaged_bytes += inflater->tail_size;
	if (inflater->failed)
		experiment->damaged_bytes +=
			1 + reader_left(&inflater->records);
	// Rewind, for the batches that must be inflated again.
	perf_inflater_deinit(inflater);
	memset(inflater, 0, sizeof(*inflater));
	inflater->records = reader_of(data->records);
}

static struct error *find_arch(struct perf_data *data)
{
	data->arch = ARCH_HOST;
	vector_for_each(fact, &data->header.facts) {
		if (strcmp(fact->key, MANIFEST_ARCH) != 0)
			continue;
		if (!arch_from_name(fact->value, &data->arch))
			return error_new("it was recorded on %.20s, an "
					 "architecture that erprof cannot read",
					 fact->value);
	}
	return NULL;
}

static void add_notes(struct experiment *experiment)
{
	const struct perf_data *data = experiment->format_state;
	experiment->lost_samples = MAX(data->lost_records, data->lost_samples);
	if (experiment->lost_samples)
		notes_add(&experiment->notes,
			  "The totals lack what perf lost; a larger buffer "
			  "('perf record -m') or a lower rate loses less.");
	if (data->header.is_unfinished)
		notes_add(&experiment->notes,
			  "perf had not finished this file; this is what it "
			  "holds so far.");
	if (data->header.is_cut)
		notes_add(&experiment->notes,
			  "The file is damaged: its end is missing.");
	if (data->was_throttled)
		notes_add(&experiment->notes,
			  "The kernel throttled perf's sampling, so totals are "
			  "too low.");
}

static struct error *open_perf_data(struct experiment *experiment)
{
	struct perf_data *data = xcalloc(1, sizeof(*data));
	pthread_mutex_init(&data->lock, NULL);
	pthread_cond_init(&data->turn_ended, NULL);
	experiment->format_state = data;
	experiment->start_ns = UINT64_MAX;

	struct error *err = file_map(AT_FDCWD, experiment->path, &data->file);
	if (!err)
		err = perf_header_read(&data->header, data->file,
				       &data->records);
	if (!err)
		err = scan_plain(experiment);
	if (!err)
		err = find_arch(data);
	if (err)
		return err;
	if (data->is_compressed)
		scan_compressed(experiment);
	if (!data->tasks.sampled_pids.count)
		return error_new("this perf.data has no samples; 'perf record' "
				 "takes them, if the program runs long enough");

	// If no sample has a real time, they all count as taken at the start.
	experiment->start_ns = MIN(experiment->start_ns, data->last_sample_ns);
	perf_tasks_finish(&data->tasks, experiment, data->arch);
	perf_add_channels(&data->header, experiment);
	perf_add_facts(&data->header, experiment);
	perf_identify_binaries(&data->header, experiment);
	perf_find_kernel_symbols(&data->tasks, experiment);
	add_notes(experiment);
	return NULL;
}

static void close_perf_data(void *state)
{
	struct perf_data *data = state;
	perf_inflater_deinit(&data->inflater);
	pthread_mutex_destroy(&data->lock);
	pthread_cond_destroy(&data->turn_ended);
	vector_deinit(&data->ready_batches);
	deferred_chains_deinit(&data->deferred);
	perf_tasks_deinit(&data->tasks);
	perf_header_deinit(&data->header);
	file_unmap(&data->kept);
	file_unmap(&data->file);
	free(data);
}

// The stream can only be inflated in order. So the thread that reads block
// number `turn` waits until the earlier blocks have been inflated.
static struct bytes inflate_in_turn(struct perf_data *data, size_t turn,
				    uint8_t *block)
{
	pthread_mutex_lock(&data->lock);
	while (data->inflated_batches < turn)
		pthread_cond_wait(&data->turn_ended, &data->lock);
	struct bytes records = perf_inflate(&data->inflater, block);
	data->inflated_batches++;
	pthread_cond_broadcast(&data->turn_ended);
	pthread_mutex_unlock(&data->lock);
	return records;
}

// Passes the sample to the sink. False if it is damaged.
static bool read_sample(const struct experiment *experiment,
			struct kernel_record *record,
			struct perf_sample_buffer *buffer,
			struct sample_sink *sink)
{
	const struct perf_data *data = experiment->format_state;
	const struct perf_event *event =
		perf_header_event(&data->header, record);
	if (!event || !event->has_samples ||
	    !perf_sample_read(event, data->arch, &data->deferred, record,
			      buffer))
		return false;
	buffer->sample.time_ns = MIN(record->time_ns, data->last_sample_ns);
	uint32_t image = perf_tasks_image(&data->tasks, experiment, record->pid,
					  record->time_ns);
	if (image != INDEX_NONE)
		sink->take(sink, image, &buffer->sample);
	return image != INDEX_NONE;
}

static void read_batch(const struct experiment *experiment, size_t batch,
		       void **state, struct sample_sink *sink)
{
	struct perf_data *data = experiment->format_state;
	if (!*state)
		*state = xcalloc(1, sizeof(struct scratch));
	struct scratch *scratch = *state;

	size_t ready_count = data->ready_batches.count;
	struct bytes records =
		batch < ready_count ? data->ready_batches.items[batch]
				    : inflate_in_turn(data, batch - ready_count,
						      scratch->block);
	struct reader r = reader_of(records);
	for (struct kernel_record record; perf_record_next(&r, &record);)
		if (record.type == PERF_RECORD_SAMPLE &&
		    !read_sample(experiment, &record, &scratch->buffer, sink))
			sink->damaged_bytes += record.body.size;
	if (batch < ready_count)
		file_release(records);
}

static bool recognizes(UNUSED const char *path, struct bytes head)
{
	return perf_header_has_magic(head);
}

const struct experiment_format perf_data_format = {
	.recognizes = recognizes,
	.open = open_perf_data,
	.close = close_perf_data,
	.read_batch = read_batch,
	.destroy_scratch = free,
};

#include "analyzer/input/erprof/recordings.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "analyzer/input/erprof/unpack.h"
#include "analyzer/input/trace/trace_decoder.h"
#include "common/arch/arch.h"
#include "common/base/file.h"
#include "common/base/index_map.h"
#include "common/format/sample_decoder.h"
#include "common/format/scan.h"
#include "common/safe/recording/manifest.h"

enum {
	// The stored bytes in a batch: few enough to spread the work over the
	// threads, and enough to outweigh the cost of handing a batch out.
	BATCH_SIZE = 32 << 10,
	// A process may have only 65,530 mappings, and an experiment can have
	// more recordings than that. So a file below this size is copied and
	// unmapped.
	MIN_MAPPED_SIZE = 32 << 10,
	// While a file is scanned, its pages are released whenever this many
	// bytes have been passed.
	MAX_RESIDENT_SIZE = 1 << 20,
};

// A chunk of samples, packed or not, that is left to be read with its batch.
struct sample_chunk {
	struct chunk chunk;
	uint32_t recording;
	bool mapped; // It points into the mapped file, and not at a copy.
};

struct recordings {
	uint32_t count;
	VECTOR(struct bytes) mapped_files;
	VECTOR(struct sample_chunk) sample_chunks;
	// Indexes into `sample_chunks`; one more entry ends the last batch.
	VECTOR(size_t) batch_starts;
	struct index_map image_indexes; // By image_key().
	struct unpacker unpacker;
	uint64_t damaged_bytes;
	struct trace_chunks trace_chunks; // Until they are decoded.
	struct trace_log trace_log; // Its batches come after the others.
	bool has_stopped; // Some recording ended before its processes did.
};

struct scratch {
	struct unpacker unpacker;
	struct sample_decoder *decoder;
};

static uint64_t image_key(uint32_t recording, uint32_t image)
{
	return (uint64_t)recording << 32 | image;
}

struct recordings *recordings_create(void)
{
	return xcalloc(1, sizeof(struct recordings));
}

void recordings_destroy(void *state)
{
	struct recordings *recordings = state;
	if (!recordings)
		return;
	vector_for_each(file, &recordings->mapped_files)
		file_unmap(file);
	vector_deinit(&recordings->mapped_files);
	vector_deinit(&recordings->sample_chunks);
	vector_deinit(&recordings->batch_starts);
	index_map_deinit(&recordings->image_indexes);
	unpacker_deinit(&recordings->unpacker);
	trace_chunks_deinit(&recordings->trace_chunks);
	trace_log_deinit(&recordings->trace_log);
	free(recordings);
}

static struct bytes own_copy(struct experiment *experiment, struct bytes bytes)
{
	void *copy = xmemdup(bytes.data, bytes.size, bytes.size);
	return (struct bytes){ experiment_own(experiment, copy), bytes.size };
}

// Returns the image that has this number in the recording being added, and
// creates it if it is new.
static struct image *find_image(struct experiment *experiment, uint32_t number)
{
	struct recordings *recordings = experiment->format_state;
	uint32_t index = index_map_intern(&recordings->image_indexes,
					  image_key(recordings->count, number),
					  experiment->images.count);
	if (index == experiment->images.count)
		vector_push(&experiment->images,
			    (struct image){ .recording = recordings->count,
					    .record.path = "" });
	return &experiment->images.items[index];
}

static void add_meta_record(struct experiment *experiment, struct image *image,
			    const struct meta_record *record)
{
	switch (record->type) {
	case RECORD_IMAGE:
		image->record = record->image;
		if (image->record.arch && !arch_find(image->record.arch))
			notes_add(&experiment->notes,
				  "A process ran on an architecture that this "
				  "erprof does not know (ELF machine %u), so "
				  "its stacks were not unwound.",
				  (unsigned)image->record.arch);
		break;
	case RECORD_MAPPING:
		vector_push(&image->mappings, record->mapping);
		break;
	case RECORD_THREAD:
		vector_push(&image->threads, record->thread);
		break;
	case RECORD_USAGE:
		vector_push(&image->usage, record->usage);
		break;
	case RECORD_COUNTER:
		vector_push(&image->counters, record->counter);
		break;
	case RECORD_NOTE:
		notes_add(&experiment->notes, "%s", record->note.text);
		break;
	default:
		break;
	}
}

static void add_meta_chunk(struct experiment *experiment,
			   const struct chunk *chunk)
{
	struct recordings *recordings = experiment->format_state;
	struct reader r = reader_of(chunk->contents);
	uint64_t type;
	struct bytes bytes;
	enum scan_status status;
	do
		status = scan_record(&r, &type, &bytes);
	while (status == SCAN_RECORD);
	if (status == SCAN_DAMAGED)
		recordings->damaged_bytes += reader_left(&r);
	if (!r.offset)
		return;

	// Decoded records point into these bytes. They need a copy, because the
	// original is either a buffer that is reused or a file that may still
	// be written to.
	r = reader_of(own_copy(experiment, (struct bytes){ r.data, r.offset }));
	struct image *image = find_image(experiment, chunk->image);
	while (scan_record(&r, &type, &bytes) == SCAN_RECORD) {
		struct meta_record record;
		enum meta_status decoded = meta_decode(bytes, &record);
		if (decoded == META_OK)
			add_meta_record(experiment, image, &record);
		else if (decoded == META_DAMAGED)
			recordings->damaged_bytes += bytes.size;
	}
}

// Meta and trace chunks are read while the experiment is opened. This ignores
// any other kind.
static void add_meta_or_trace_chunk(struct experiment *experiment,
				    const struct chunk *chunk)
{
	struct recordings *recordings = experiment->format_state;
	if (chunk->kind == CHUNK_META)
		add_meta_chunk(experiment, chunk);
	if (chunk->kind != CHUNK_TRACE)
		return;
	const struct image *image = find_image(experiment, chunk->image);
	if (!trace_chunks_add(&recordings->trace_chunks,
			      image - experiment->images.items,
			      chunk->contents))
		recordings->damaged_bytes += chunk->contents.size;
}

// Unpacks a frame that is labelled as holding meta or trace chunks, and adds
// them.
static void add_packed_chunks(struct experiment *experiment,
			      const struct chunk *packed)
{
	struct recordings *recordings = experiment->format_state;
	struct bytes unpacked;
	if (!unpack_chunk(&recordings->unpacker, packed->contents, &unpacked)) {
		recordings->damaged_bytes += packed->contents.size;
		return;
	}
	struct reader r = reader_of(unpacked);
	struct chunk chunk;
	while (scan_chunk(&r, &chunk, &recordings->damaged_bytes)) {
		// Samples do not belong in such a frame, and are lost.
		if (chunk.kind == CHUNK_SAMPLES)
			recordings->damaged_bytes += chunk.contents.size;
		add_meta_or_trace_chunk(experiment, &chunk);
	}
}

// The bytes that a packed chunk should take in the file. They are worked out
// from the size of its zstd frame, because no checksum covers the size in the
// chunk's header.
static size_t packed_size(const struct chunk *chunk)
{
	struct reader r = reader_of(chunk->contents);
	struct packed_header header = { 0 };
	reader_copy(&r, &header, sizeof(header));
	size_t size = r.offset +
		      ALIGN_UP((size_t)header.frame_size, RECORD_ALIGNMENT);
	return sizeof(struct chunk_header) + MIN(size, r.size);
}

// Reads a recording's meta and trace chunks, and lists its chunks of samples.
// Returns the size of the file's header plus that of the packed chunks that it
// accepted. In an undamaged, finished recording, that equals `header->end`.
static size_t add_chunks(struct experiment *experiment, struct reader *file,
			 bool mapped, const struct recording_header *header)
{
	struct recordings *recordings = experiment->format_state;
	struct chunk chunk;
	size_t released = 0, accepted_size = sizeof(*header);
	while (scan_chunk(file, &chunk, &recordings->damaged_bytes)) {
		// The recording is complete, so this chunk was appended later,
		// perhaps by a copy that was resumed. Reading it would count
		// its samples twice.
		if (header->finished && accepted_size == header->end) {
			recordings->damaged_bytes +=
				sizeof(struct chunk_header) +
				chunk.contents.size;
			continue;
		}
		bool packed = chunk.kind == CHUNK_PACKED;
		// A finished recording has only packed chunks. If one is
		// damaged, the scan may find what looks like a plain chunk
		// inside its frame. No checksum covers that, so it is ignored.
		if (header->finished && !packed)
			continue;
		// A packed chunk keeps the kind of its contents in its `image`
		// field.
		uint32_t kind = packed ? chunk.image : chunk.kind;
		bool is_read_now = kind == CHUNK_META || kind == CHUNK_TRACE;
		bool has_samples = kind == CHUNK_SAMPLES ||
				   (packed && kind == CHUNK_SAMPLE_COLUMNS);
		if (packed && (is_read_now || has_samples))
			accepted_size += packed_size(&chunk);
		if (is_read_now && packed) {
			add_packed_chunks(experiment, &chunk);
		} else if (is_read_now) {
			add_meta_or_trace_chunk(experiment, &chunk);
		} else if (has_samples) {
			if (!mapped)
				chunk.contents =
					own_copy(experiment, chunk.contents);
			vector_push(&recordings->sample_chunks,
				    (struct sample_chunk){
					    chunk, recordings->count, mapped });
		}
		if (mapped && file->offset - released > MAX_RESIDENT_SIZE) {
			file_release((struct bytes){ file->data + released,
						     file->offset - released });
			released = file->offset;
		}
	}
	if (mapped)
		file_release((struct bytes){ file->data + released,
					     file->size - released });
	return accepted_size;
}

// Writers hold a lock on a recording for as long as they live.
static bool has_writer(int dir_fd, const char *name)
{
	AUTO(close_fd)
	int fd = openat(dir_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 &&
	       errno == EWOULDBLOCK;
}

static void note_stop(struct experiment *experiment, uint32_t reason)
{
	static const char *const causes[] = {
		[STOP_DISK_FULL] = "the disk was full",
		[STOP_FILE_SIZE_LIMIT] = "it reached the file size limit "
					 "(ulimit -f)",
		[STOP_SIZE_LIMIT] = "it reached the size limit (collect -L)",
		[STOP_IO_ERROR] = "the experiment could not be written",
		[STOP_NO_MEMORY] = "there was no memory left",
	};
	if (reason != STOP_NONE)
		notes_add(&experiment->notes,
			  "Recording stopped early because %s; what ran "
			  "afterwards has no samples.",
			  reason < ARRAY_SIZE(causes) ? causes[reason]
						      : "of an error");
}

// Whether the file was created but its header never written.
static bool is_blank(struct bytes file)
{
	uint64_t magic = 0;
	struct reader r = reader_of(file);
	reader_u64(&r, &magic);
	return !magic && file.size <= CHUNK_ALIGNMENT;
}

void recordings_add(struct experiment *experiment, int dir_fd, const char *name,
		    bool header_has_changed)
{
	struct recordings *recordings = experiment->format_state;
	AUTO(file_unmap) struct bytes file = { 0 };
	struct error *err = file_map(dir_fd, name, &file);
	if (err) {
		notes_add(&experiment->notes, "A recording was skipped: %s.",
			  error_message(err));
		error_destroy(err);
		return;
	}

	struct reader r = reader_of(file);
	struct recording_header header;
	if (header_has_changed) {
		notes_add(&experiment->notes,
			  "The header of the recording %s is damaged, and was "
			  "skipped.",
			  name);
		// Only finished recordings have checksums, so this is one. Its
		// chunks have checksums of their own, and can still be read.
		header = (struct recording_header){ .finished = true };
		reader_take(&r, MIN(sizeof(header), file.size));
	} else if (!scan_header(&r, &header)) {
		notes_add(&experiment->notes,
			  "The recording %s is %s, and was skipped.", name,
			  is_blank(file) ? "empty" : "damaged");
		return;
	}
	if (header.major > FORMAT_MAJOR) {
		notes_add(&experiment->notes,
			  "The recording %s is damaged or has the newer format "
			  "%u.%u, and was skipped.",
			  name, header.major, header.minor);
		return;
	}

	experiment->live |= !header.finished && has_writer(dir_fd, name);
	experiment->lost_samples += header.lost_samples;
	note_stop(experiment, header.stop_reason);
	if (header.stop_reason != STOP_NONE)
		experiment->shortcoming = "stopped recording early";
	recordings->has_stopped |= header.stop_reason != STOP_NONE;

	bool mapped = file.size >= MIN_MAPPED_SIZE;
	uint64_t damaged_before = recordings->damaged_bytes;
	uint64_t accepted_size = add_chunks(experiment, &r, mapped, &header);
	// A chunk that is missing, or whose header is damaged, shows only as a
	// shortfall against the size in the file's header. A newer minor format
	// may have chunks that we do not know, so there a shortfall proves
	// nothing.
	if (header.finished && header.minor <= FORMAT_MINOR &&
	    header.end > accepted_size)
		recordings->damaged_bytes =
			MAX(recordings->damaged_bytes,
			    damaged_before + header.end - accepted_size);
	if (header.finished && header.end && header.end < accepted_size)
		notes_add(&experiment->notes,
			  "The recording %s is damaged: it has grown since "
			  "collect finished it, so a part may count twice.",
			  name);
	recordings->count++;
	if (mapped) {
		vector_push(&recordings->mapped_files, file);
		file = (struct bytes){ 0 };
	}
}

// Formats 1.0 and 1.1 do not say where a record's times came from, but their
// writers followed fixed rules. The preload library called getrusage(), and
// left zeros if that failed. The ring engine read the process's CPU-time clock,
// except for the first record of an image that it had not attached to.
static enum time_source implied_time_source(const struct experiment *experiment,
					    const struct image *image,
					    const struct usage_record *usage)
{
	if (!usage->user_ns && !usage->system_ns)
		return TIME_SOURCE_ESTIMATE;
	const char *engine = experiment_fact(experiment, MANIFEST_ENGINE);
	if (!engine || strcmp(engine, "ring") != 0)
		return TIME_SOURCE_GETRUSAGE;
	return usage->reason == USAGE_START &&
			       image->record.origin != IMAGE_ATTACHED
		       ? TIME_SOURCE_ESTIMATE
		       : TIME_SOURCE_CPU_CLOCK;
}

// Compares any two meta records of one kind, since each starts with its time.
static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void recordings_finish(struct experiment *experiment)
{
	struct recordings *recordings = experiment->format_state;
	unpacker_deinit(&recordings->unpacker);
	experiment->traced.has_stopped = recordings->has_stopped;
	experiment->damaged_bytes =
		recordings->damaged_bytes +
		trace_chunks_decode(&recordings->trace_chunks, experiment,
				    &recordings->trace_log);
	trace_chunks_deinit(&recordings->trace_chunks);
	if (experiment->traced.heaps.count &&
	    (recordings->has_stopped || experiment->damaged_bytes ||
	     experiment->live))
		notes_add(&experiment->notes,
			  "The heap was not followed to the program's end, so "
			  "blocks that it freed later are shown as leaks.");
	vector_for_each(image, &experiment->images) {
		vector_sort(&image->mappings, compare_times);
		vector_sort(&image->threads, compare_times);
		vector_sort(&image->usage, compare_times);
		vector_for_each(usage, &image->usage)
			if (usage->time_source == TIME_SOURCE_UNSTATED)
				usage->time_source = implied_time_source(
					experiment, image, usage);
		vector_sort(&image->counters, compare_times);
	}

	// Consecutive chunks form a batch until it has BATCH_SIZE bytes.
	size_t size = BATCH_SIZE;
	for (size_t i = 0; i < recordings->sample_chunks.count; i++) {
		if (size >= BATCH_SIZE) {
			vector_push(&recordings->batch_starts, i);
			size = 0;
		}
		size += recordings->sample_chunks.items[i].chunk.contents.size;
	}
	experiment->batch_count = recordings->batch_starts.count +
				  recordings->trace_log.batch_starts.count;
	vector_push(&recordings->batch_starts, recordings->sample_chunks.count);
}

// Each sample is stored as a difference from the one before. So after a damaged
// one, the rest of the chunk cannot be decoded.
static void read_samples(const struct recordings *recordings,
			 uint32_t recording, const struct chunk *chunk,
			 struct sample_decoder *decoder,
			 struct sample_sink *sink)
{
	uint32_t image = index_map_find(&recordings->image_indexes,
					image_key(recording, chunk->image));
	struct reader r = reader_of(chunk->contents);
	sample_decoder_reset(decoder);
	for (;;) {
		size_t left = reader_left(&r);
		uint64_t type;
		struct bytes record;
		enum scan_status status = scan_record(&r, &type, &record);
		if (status == SCAN_END)
			return;
		if (status == SCAN_RECORD && type != RECORD_SAMPLE)
			continue;
		const struct sample *sample =
			status == SCAN_RECORD ? sample_decode(decoder, record)
					      : NULL;
		if (!sample || image == INDEX_NONE) {
			sink->damaged_bytes += left;
			return;
		}
		sink->take(sink, image, sample);
	}
}

struct column_reading {
	const struct recordings *recordings;
	uint32_t recording;
	struct sample_sink *sink;
	bool has_unknown_image; // Some sample's image has no meta records.
};

static void take_column_sample(void *context, uint32_t number,
			       const struct sample *sample)
{
	struct column_reading *reading = context;
	uint32_t image = index_map_find(&reading->recordings->image_indexes,
					image_key(reading->recording, number));
	if (image == INDEX_NONE)
		reading->has_unknown_image = true;
	else
		reading->sink->take(reading->sink, image, sample);
}

static void read_sample_chunk(const struct recordings *recordings,
			      const struct sample_chunk *stored,
			      struct scratch *scratch, struct sample_sink *sink)
{
	if (stored->chunk.kind != CHUNK_PACKED) {
		read_samples(recordings, stored->recording, &stored->chunk,
			     scratch->decoder, sink);
		return;
	}
	struct bytes unpacked;
	if (!unpack_chunk(&scratch->unpacker, stored->chunk.contents,
			  &unpacked)) {
		sink->damaged_bytes += stored->chunk.contents.size;
		return;
	}
	if (stored->chunk.image == CHUNK_SAMPLE_COLUMNS) {
		struct column_reading reading = { recordings, stored->recording,
						  sink, false };
		if (!sample_decode_columns(scratch->decoder, unpacked,
					   take_column_sample, &reading) ||
		    reading.has_unknown_image)
			sink->damaged_bytes += stored->chunk.contents.size;
		return;
	}
	struct reader r = reader_of(unpacked);
	struct chunk chunk;
	while (scan_chunk(&r, &chunk, &sink->damaged_bytes))
		if (chunk.kind == CHUNK_SAMPLES)
			read_samples(recordings, stored->recording, &chunk,
				     scratch->decoder, sink);
		else
			sink->damaged_bytes += chunk.contents.size;
}

void recordings_read_batch(const struct experiment *experiment, size_t batch,
			   void **scratch, struct sample_sink *sink)
{
	if (!*scratch) {
		struct scratch *created = xcalloc(1, sizeof(*created));
		created->decoder = sample_decoder_create();
		*scratch = created;
	}
	assert(batch < experiment->batch_count);
	const struct recordings *recordings = experiment->format_state;
	size_t sample_batches = recordings->batch_starts.count - 1;
	if (batch >= sample_batches) {
		trace_log_read_batch(&recordings->trace_log,
				     batch - sample_batches, sink);
		return;
	}
	const size_t *bounds = &recordings->batch_starts.items[batch];
	for (size_t i = bounds[0]; i < bounds[1]; i++) {
		const struct sample_chunk *stored =
			&recordings->sample_chunks.items[i];
		read_sample_chunk(recordings, stored, *scratch, sink);
		// Releasing pages takes a system call, which a small chunk is
		// not worth.
		struct bytes done = stored->chunk.contents;
		if (stored->mapped && done.size >= MIN_MAPPED_SIZE / 4)
			file_release(done);
	}
}

void recordings_destroy_scratch(void *state)
{
	struct scratch *scratch = state;
	unpacker_deinit(&scratch->unpacker);
	sample_decoder_destroy(scratch->decoder);
	free(scratch);
}

#include "collector/cli/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

#include "common/base/file.h"
#include "common/base/vector.h"
#include "common/format/scan.h"

enum {
	// Enough to compress well, and small enough to share among readers.
	FRAME_SIZE = 512 << 10,
	COMPRESSION_LEVEL = 3,
	// However few the CPUs: most of the time goes in waiting for the disk.
	MAX_WORKERS = 16,
	RECORDINGS_PER_WORKER = 4,
};

struct job {
	const char *directory;
	struct dirent **entries;
	meta_visitor *visit;
	void *context;
	pthread_mutex_t lock; // For `visit`, and what follows.
	int entries_left;
	struct pack_summary summary;
};

DEFINE_VECTOR(buffer, uint8_t);
DEFINE_VECTOR(chunk_list, struct chunk);

struct worker {
	struct job *job;
	pthread_t thread;
	ZSTD_CCtx *compressor;
	struct chunk_list chunks; // Of one recording, without unused ends.
	struct buffer plain, packed;
};

static void append(struct buffer *buffer, const void *data, size_t size)
{
	vector_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, data, size);
	buffer->count += size;
}

static void visit_meta(struct job *job, struct bytes record)
{
	struct meta_record meta;
	if (meta_decode(record, &meta) != META_OK)
		return;
	pthread_mutex_lock(&job->lock);
	job->visit(job->context, &meta);
	pthread_mutex_unlock(&job->lock);
}

// False if packing would hide damage, or drop chunks that we do not know.
static bool list_chunks(struct worker *worker, struct reader file)
{
	bool sound = true;
	uint64_t damaged_bytes = 0;
	worker->chunks.count = 0;
	for (struct chunk chunk; scan_chunk(&file, &chunk, &damaged_bytes);) {
		if (chunk.kind != CHUNK_META && chunk.kind != CHUNK_SAMPLES &&
		    chunk.kind != CHUNK_TRACE) {
			sound = false;
			continue;
		}
		struct reader contents = reader_of(chunk.contents);
		enum scan_status status;
		uint64_t type;
		struct bytes record;
		while ((status = scan_record(&contents, &type, &record)) ==
			       SCAN_RECORD &&
		       chunk.kind != CHUNK_TRACE)
			if (type == RECORD_IMAGE || type == RECORD_MAPPING)
				visit_meta(worker->job, record);
		sound &= status != SCAN_DAMAGED;
		chunk.contents.size = contents.offset;
		if (chunk.contents.size)
			vector_push(&worker->chunks, chunk);
	}
	return sound && !damaged_bytes;
}

static bool flush_frame(struct worker *worker, enum chunk_kind kind, FILE *out)
{
	struct buffer *plain = &worker->plain, *packed = &worker->packed;
	if (!plain->count)
		return true;
	vector_reserve(packed,
		       ZSTD_compressBound(plain->count) + RECORD_ALIGNMENT);
	size_t size = ZSTD_compress2(worker->compressor, packed->items,
				     packed->capacity - RECORD_ALIGNMENT,
				     plain->items, plain->count);
	if (ZSTD_isError(size))
		return false;
	size_t padded_size = ALIGN_UP(size, RECORD_ALIGNMENT);
	memset(packed->items + size, 0, padded_size - size);
	struct {
		struct chunk_header chunk;
		struct packed_header frame;
	} headers = {
		{ CHUNK_MAGIC, sizeof(headers) + padded_size, CHUNK_PACKED,
		  kind },
		{ size, plain->count },
	};
	fwrite(&headers, sizeof(headers), 1, out);
	fwrite(packed->items, padded_size, 1, out);
	plain->count = 0;
	return true;
}

static bool write_frames(struct worker *worker, enum chunk_kind kind, FILE *out)
{
	worker->plain.count = 0;
	vector_for_each(chunk, &worker->chunks) {
		if (chunk->kind != kind)
			continue;
		struct chunk_header header = { CHUNK_MAGIC,
					       sizeof(header) +
						       chunk->contents.size,
					       kind, chunk->image };
		if (worker->plain.count + header.size > FRAME_SIZE &&
		    !flush_frame(worker, kind, out))
			return false;
		append(&worker->plain, &header, sizeof(header));
		append(&worker->plain, chunk->contents.data,
		       chunk->contents.size);
	}
	return flush_frame(worker, kind, out);
}

static struct error *replace_with_packed(struct worker *worker,
					 const char *path,
					 struct recording_header header)
{
	AUTO(output_file_discard) struct output_file file = { 0 };
	struct error *err = output_file_open(path, &file);
	if (err)
		return err;
	fchmod(fileno(file.stream), 0600);
	fseek(file.stream, sizeof(header), SEEK_SET);
	if (!write_frames(worker, CHUNK_META, file.stream) ||
	    !write_frames(worker, CHUNK_SAMPLES, file.stream) ||
	    !write_frames(worker, CHUNK_TRACE, file.stream))
		return error_from_errno(ENOMEM, "%s", path);

	header.finished = 1;
	header.first_chunk = sizeof(header);
	header.end = ftell(file.stream);
	if (fseek(file.stream, 0, SEEK_SET) < 0)
		return error_from_errno(errno, "cannot write %s", path);
	fwrite(&header, sizeof(header), 1, file.stream);
	return output_file_commit(&file);
}

static struct error *pack_one(struct worker *worker, const char *path,
			      struct pack_summary *summary)
{
	// NFS grants the exclusive lock only to a writer.
	AUTO(close_fd) int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return error_from_errno(errno, "%s", path);
	bool locked = flock(fd, LOCK_EX | LOCK_NB) == 0;
	summary->live_count = !locked && errno == EWOULDBLOCK;

	AUTO(file_unmap) struct bytes bytes = { 0 };
	struct error *err = file_map(AT_FDCWD, path, &bytes);
	struct reader file = reader_of(bytes);
	struct recording_header header;
	if (err || !scan_header(&file, &header) || header.finished ||
	    header.major != FORMAT_MAJOR)
		return err;
	summary->stop_reason = header.stop_reason;
	if (!list_chunks(worker, file) || !locked)
		return NULL;
	return replace_with_packed(worker, path, header);
}

// Adds the last result to the job's, and takes the next path or NULL.
static char *next_path(struct job *job, struct pack_summary *last)
{
	pthread_mutex_lock(&job->lock);
	job->summary.live_count += last->live_count;
	if (last->stop_reason)
		job->summary.stop_reason = last->stop_reason;
	if (!job->summary.failure)
		job->summary.failure = TAKE(last->failure);
	AUTO_FREE struct dirent *entry =
		job->entries_left > 0 ? job->entries[--job->entries_left]
				      : NULL;
	pthread_mutex_unlock(&job->lock);
	error_destroy(last->failure);
	*last = (struct pack_summary){ 0 };
	return entry ? concat(job->directory, "/", entry->d_name, NULL) : NULL;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	worker->compressor = ZSTD_createCCtx();
	if (!worker->compressor)
		xmalloc_failed(0);
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_compressionLevel,
			       COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(worker->compressor, ZSTD_c_checksumFlag, 1);

	struct pack_summary result = { 0 };
	for (char *path; (path = next_path(worker->job, &result)); free(path))
		result.failure = pack_one(worker, path, &result);

	ZSTD_freeCCtx(worker->compressor);
	vector_deinit(&worker->chunks);
	vector_deinit(&worker->plain);
	vector_deinit(&worker->packed);
	return NULL;
}

static int is_recording(const struct dirent *entry)
{
	return fnmatch("*" RECORDING_SUFFIX, entry->d_name, 0) == 0;
}

struct pack_summary pack_recordings(const char *directory, meta_visitor *visit,
				    void *context)
{
	struct job job = { .directory = directory,
			   .visit = visit,
			   .context = context,
			   .lock = PTHREAD_MUTEX_INITIALIZER };
	job.entries_left = scandir(directory, &job.entries, is_recording, NULL);
	if (job.entries_left < 0)
		return (struct pack_summary){ .failure = error_from_errno(
						      errno, "%s", directory) };

	struct worker workers[MAX_WORKERS] = { { .job = &job } };
	int started = 1;
	int wanted =
		MIN(MAX_WORKERS, 1 + job.entries_left / RECORDINGS_PER_WORKER);
	for (; started < wanted; started++) {
		struct worker *worker = &workers[started];
		worker->job = &job;
		if (pthread_create(&worker->thread, NULL, work, worker) != 0)
			break;
	}
	work(&workers[0]);
	while (--started)
		pthread_join(workers[started].thread, NULL);
	free(job.entries);
	return job.summary;
}

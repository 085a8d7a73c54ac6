#include "collector/store/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "collector/store/frame_writer.h"
#include "common/base/file.h"
#include "common/base/vector.h"
#include "common/format/scan.h"

enum {
	// This does not depend on the number of CPUs, because the workers
	// mostly wait for the disk.
	MAX_WORKERS = 16,
	RECORDINGS_PER_WORKER = 4,
};

struct job {
	const char *directory;
	struct dirent **entries;
	meta_visitor *visit;
	void *context;
	// Guards the calls of `visit`, and the fields below.
	pthread_mutex_t lock;
	int entries_left;
	struct pack_summary summary;
};

DEFINE_VECTOR(chunk_list, struct chunk);

struct worker {
	struct job *job;
	pthread_t thread;
	struct frame_writer *frames;
	// The chunks of one recording, without their unused ends.
	struct chunk_list chunks;
};

static void visit_meta(struct job *job, struct bytes record)
{
	struct meta_record meta;
	if (meta_decode(record, &meta) != META_OK)
		return;
	pthread_mutex_lock(&job->lock);
	job->visit(job->context, &meta);
	pthread_mutex_unlock(&job->lock);
}

// Lists a recording's chunks, and shows its image and mapping records to the
// visitor. Returns false if the recording must stay as it is, because packing
// would hide damage or drop chunks of an unknown kind.
static bool list_chunks(struct worker *worker, struct reader file,
			bool *has_stacks)
{
	bool is_intact = true;
	uint64_t damaged_bytes = 0;
	worker->chunks.count = 0;
	for (struct chunk chunk; scan_chunk(&file, &chunk, &damaged_bytes);) {
		if (chunk.kind != CHUNK_META && chunk.kind != CHUNK_SAMPLES &&
		    chunk.kind != CHUNK_TRACE) {
			is_intact = false;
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
		is_intact &= status != SCAN_DAMAGED;
		chunk.contents.size = contents.offset;
		*has_stacks |= chunk.kind != CHUNK_META && chunk.contents.size;
		if (chunk.contents.size)
			vector_push(&worker->chunks, chunk);
	}
	return is_intact && !damaged_bytes;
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
	if (!frame_writer_write(worker->frames, worker->chunks.items,
				worker->chunks.count, file.stream))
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
	// A process that still records holds a lock on its file. The file is
	// opened for writing because NFS grants an exclusive lock only then.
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
	if (!list_chunks(worker, file, &summary->has_stacks) || !locked)
		return NULL;
	return replace_with_packed(worker, path, header);
}

// Adds the worker's last result to the job's summary. Returns the path of the
// next recording to pack, or NULL if none is left.
static char *next_path(struct job *job, struct pack_summary *last)
{
	pthread_mutex_lock(&job->lock);
	job->summary.live_count += last->live_count;
	job->summary.has_stacks |= last->has_stacks;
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
	worker->frames = frame_writer_create();
	struct pack_summary result = { 0 };
	for (char *path; (path = next_path(worker->job, &result)); free(path))
		result.failure = pack_one(worker, path, &result);

	frame_writer_destroy(worker->frames);
	vector_deinit(&worker->chunks);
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

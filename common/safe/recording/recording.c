#include "common/safe/recording/recording.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

// A stream's first chunk is one page, and each next one is twice as large, up
// to this size. A chunk decodes without any other, so this is also how much
// data one damaged spot can lose, and how much a reading thread takes at a
// time.
enum {
	USUAL_CHUNK_SIZE = 256 << 10
};

static int write_zeros(int fd, uint64_t offset, uint64_t end)
{
	// This is not const so that it lies in .bss, and adds nothing to the
	// library's file.
	static uint8_t zeros[64 << 10]
		__attribute__((aligned(CHUNK_ALIGNMENT)));
	while (offset < end) {
		long written =
			raw_syscall(SYS_pwrite64, fd, zeros,
				    MIN(sizeof(zeros), end - offset), offset);
		if (written == -EINTR)
			continue;
		if (written <= 0)
			return written ? (int)written : -ENOSPC;
		offset += written;
	}
	return 0;
}

// Reserves disk blocks, so that a full disk is an error here and not a SIGBUS
// when the mapping is written to. Writing zeros takes a quarter of the time of
// fallocate() and the page faults that follow it. But a file system that copies
// on write, such as btrfs, would need new blocks when those zeros are
// overwritten. Such file systems have a device number with a major of 0, and
// get fallocate().
static int allocate(int fd, dev_t device, uint64_t offset, size_t size)
{
	if (major(device))
		return write_zeros(fd, offset, offset + size);
	int failure;
	do
		failure = (int)raw_syscall(SYS_fallocate, fd, 0, offset, size);
	while (failure == -EINTR);
	if (failure == -EOPNOTSUPP || failure == -ENOSYS)
		return write_zeros(fd, offset, offset + size);
	return failure;
}

// Gives a range of the file its blocks, then maps it.
static int map_new_range(int fd, dev_t device, uint64_t offset, size_t size,
			 void **ret)
{
	// Writing past RLIMIT_FSIZE would send the profiled program a SIGXFSZ,
	// so check first.
	if (offset + size > raw_limit(RLIMIT_FSIZE))
		return -EFBIG;
	int failure = allocate(fd, device, offset, size);
	if (failure)
		return failure;
	*ret = raw_map(size, MAP_SHARED, fd, (long)offset);
	return *ret ? 0 : -ENOMEM;
}

int recording_map_shared_word(const char *directory, const char *name,
			      uint64_t **ret)
{
	char path[PATH_MAX];
	if (!path_join(directory, name, path))
		return -ENAMETOOLONG;
	// Two processes may both find the file empty and write zeros to it.
	// With O_APPEND, the second one's zeros go after the word and do not
	// reset it.
	int fd = raw_open(path, O_RDWR | O_CREAT | O_APPEND, 0600);
	if (fd < 0)
		return fd;
	struct stat st;
	void *word = NULL;
	int failure = raw_fstat(fd, &st);
	if (!failure && st.st_size)
		word = raw_map(sizeof(uint64_t), MAP_SHARED, fd, 0);
	else if (!failure)
		failure = map_new_range(fd, st.st_dev, 0, sizeof(uint64_t),
					&word);
	raw_close(fd);
	if (!word)
		return failure ? failure : -ENOMEM;
	*ret = word;
	return 0;
}

static int create_file(struct recording *recording, const char *directory)
{
	int fd = -EEXIST;
	for (unsigned serial = 0; fd == -EEXIST; serial++) {
		struct writer path = writer_of(recording->path, PATH_MAX);
		writer_text(&path, directory);
		writer_u8(&path, '/');
		writer_decimal(&path, raw_syscall(SYS_getpid));
		writer_u8(&path, '.');
		writer_decimal(&path, serial);
		writer_text(&path, RECORDING_SUFFIX);
		if (!writer_string(&path))
			return -ENAMETOOLONG;
		fd = raw_open(recording->path, O_RDWR | O_CREAT | O_EXCL, 0600);
	}
	return fd;
}

static int start_file(struct recording *recording)
{
	raw_syscall(SYS_flock, recording->fd, LOCK_SH);
	// The program's umask may have taken away our own right to read the
	// file.
	raw_syscall(SYS_fchmod, recording->fd, 0600);
	struct stat st;
	int failure = raw_fstat(recording->fd, &st);
	if (!failure)
		failure = map_new_range(recording->fd, st.st_dev, 0,
					recording->page_size,
					(void **)&recording->header);
	if (failure)
		return failure;

	recording->device = st.st_dev;
	recording->inode = st.st_ino;
	*recording->header = (struct recording_header){
		.major = FORMAT_MAJOR,
		.minor = FORMAT_MINOR,
		.first_chunk = recording->page_size,
		.end = recording->page_size,
	};
	__atomic_store_n(&recording->header->magic, RECORDING_MAGIC,
			 __ATOMIC_RELEASE);
	return 0;
}

static bool claim_within_limit(struct recording *recording, size_t size)
{
	return !recording->size_limit ||
	       __atomic_add_fetch(recording->experiment_size, size,
				  __ATOMIC_RELAXED) <= recording->size_limit;
}

int recording_create(struct recording *recording, const char *directory,
		     uint64_t size_limit)
{
	*recording = (struct recording){ .fd = -1,
					 .page_size = getauxval(AT_PAGESZ),
					 .size_limit = size_limit };
	int failure =
		size_limit
			? recording_map_shared_word(directory, CLAIMED_NAME,
						    &recording->experiment_size)
			: 0;
	if (!failure && !claim_within_limit(recording, recording->page_size))
		failure = -EMSGSIZE;
	if (!failure) {
		recording->fd = create_file(recording, directory);
		failure = recording->fd < 0 ? recording->fd
					    : start_file(recording);
	}
	if (failure) {
		if (recording->fd >= 0)
			raw_syscall(SYS_unlinkat, AT_FDCWD, recording->path, 0);
		recording_close(recording);
	}
	return failure;
}

void recording_close(struct recording *recording)
{
	raw_unmap(recording->header, recording->page_size);
	raw_unmap(recording->experiment_size, sizeof(uint64_t));
	if (recording->fd >= 0)
		raw_close(recording->fd);
	recording->header = NULL;
	recording->experiment_size = NULL;
	recording->fd = -1;
}

uint32_t recording_new_image(struct recording *recording)
{
	return __atomic_fetch_add(&recording->header->image_count, 1,
				  __ATOMIC_RELAXED);
}

void recording_count_lost(struct recording *recording, uint64_t samples)
{
	__atomic_add_fetch(&recording->header->lost_samples, samples,
			   __ATOMIC_RELAXED);
}

bool recording_stopped(const struct recording *recording)
{
	// The limit is the experiment's. Once any recording has reached it, the
	// others stop too, although their chunks still have room. Otherwise a
	// profile would go on in some metrics and processes but not in others.
	uint32_t none = STOP_NONE;
	if (recording->size_limit &&
	    __atomic_load_n(recording->experiment_size, __ATOMIC_RELAXED) >
		    recording->size_limit &&
	    __atomic_compare_exchange_n(&recording->header->stop_reason, &none,
					STOP_SIZE_LIMIT, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		recording->header->stop_time_ns = raw_clock_ns(CLOCK_MONOTONIC);
	return __atomic_load_n(&recording->header->stop_reason,
			       __ATOMIC_RELAXED) != STOP_NONE;
}

static enum stop_reason reason_for(int failure)
{
	switch (-failure) {
	case ENOSPC:
	case EDQUOT:
		return STOP_DISK_FULL;
	case EFBIG:
		return STOP_FILE_SIZE_LIMIT;
	case EMSGSIZE:
		return STOP_SIZE_LIMIT;
	case ENOMEM:
		return STOP_NO_MEMORY;
	default:
		return STOP_IO_ERROR;
	}
}

static void stop(struct recording *recording, int failure)
{
	uint32_t running = STOP_NONE;
	if (__atomic_compare_exchange_n(&recording->header->stop_reason,
					&running, reason_for(failure), false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		recording->header->stop_time_ns = raw_clock_ns(CLOCK_MONOTONIC);
}

static bool is_our_file(const struct recording *recording, int fd)
{
	struct stat st;
	return raw_fstat(fd, &st) == 0 && st.st_dev == recording->device &&
	       st.st_ino == recording->inode;
}

// Claims the next `size` bytes of the file, and maps them. The program may have
// closed our descriptor, or put a file of its own on that number, so the
// descriptor is checked first.
static int map_chunk(struct recording *recording, size_t size, void **ret)
{
	int fd = recording->fd;
	if (!is_our_file(recording, fd)) {
		fd = recording->reopen ? recording->reopen(recording) : -1;
		if (!is_our_file(recording, fd))
			return -EBADF;
		recording->fd = fd;
	}
	if (size > MAX_CHUNK_SIZE)
		return -ENOMEM;
	if (!claim_within_limit(recording, size))
		return -EMSGSIZE;
	uint64_t offset = __atomic_fetch_add(&recording->header->end, size,
					     __ATOMIC_RELAXED);
	return map_new_range(fd, recording->device, offset, size, ret);
}

static size_t next_chunk_size(const struct stream *stream, enum chunk_kind kind,
			      size_t stack_bytes)
{
	if (!stream->chunk)
		return stream->recording->page_size;
	if (kind == CHUNK_TRACE)
		return MIN(stream->size * 2, USUAL_CHUNK_SIZE);
	// A chunk's first sample holds the whole stack, and the later ones only
	// changes. Chunks grow until that first sample is at most an eighth of
	// one.
	uint32_t first_length =
		*(uint32_t *)(stream->chunk + sizeof(struct chunk_header));
	// Not even the first sample fitted in the last chunk. Each attempt
	// encodes the whole stack again, so grow quickly.
	if (!first_length)
		return ALIGN_UP(MAX(stream->size * 4, stack_bytes / 4),
				stream->recording->page_size);
	if (stream->size < USUAL_CHUNK_SIZE || first_length > stream->size / 8)
		return MIN(stream->size * 2, MAX_CHUNK_SIZE);
	return stream->size;
}

static bool start_chunk(struct stream *stream, enum chunk_kind kind,
			size_t stack_bytes)
{
	size_t size = next_chunk_size(stream, kind, stack_bytes);
	void *chunk = NULL;
	int failure = map_chunk(stream->recording, size, &chunk);
	if (failure) {
		stop(stream->recording, failure);
		return false;
	}
	raw_syscall(SYS_madvise, chunk, size, MADV_DONTFORK);
	// Without this, each page fault would read ahead, into the blocks of
	// other threads' chunks.
	raw_syscall(SYS_madvise, chunk, size, MADV_RANDOM);
	stream_close(stream);
	stream->chunk = chunk;
	stream->size = size;
	stream->used = sizeof(struct chunk_header);

	// The magic and the size go in one store, and then the image and the
	// kind. If the process is killed between the two, a reader sees a chunk
	// of kind 0 whose size is right, and steps over it.
	uint64_t *halves = chunk;
	__atomic_store_n(&halves[0], (uint64_t)size << 32 | CHUNK_MAGIC,
			 __ATOMIC_RELEASE);
	__atomic_store_n(&halves[1], (uint64_t)stream->image << 32 | kind,
			 __ATOMIC_RELEASE);
	return true;
}

bool stream_start_chunk(struct stream *stream, enum chunk_kind kind)
{
	return start_chunk(stream, kind, 0);
}

// Gives a writer for the rest of the chunk, leaving room for the record's
// length. Returns false if the chunk is full.
static bool start_record(const struct stream *stream, struct writer *ret)
{
	size_t start = stream->used + sizeof(uint32_t);
	if (start >= stream->size)
		return false;
	*ret = writer_of(stream->chunk + start, stream->size - start);
	return true;
}

// The length is stored last, so a reader never sees half a record.
static bool commit_record(struct stream *stream, const struct writer *record)
{
	if (record->overflowed)
		return false;
	__atomic_store_n((uint32_t *)(stream->chunk + stream->used),
			 record->offset, __ATOMIC_RELEASE);
	stream->used +=
		sizeof(uint32_t) + ALIGN_UP(record->offset, RECORD_ALIGNMENT);
	return true;
}

bool stream_write_meta(struct stream *stream, const struct meta_record *record)
{
	if (recording_stopped(stream->recording))
		return false;
	do {
		struct writer out;
		if (start_record(stream, &out)) {
			meta_encode(record, &out);
			if (commit_record(stream, &out))
				return true;
		}
	} while (stream_start_chunk(stream, CHUNK_META));
	return false;
}

bool stream_write_sample(struct stream *stream, struct sample_encoder *encoder,
			 const struct sample *sample,
			 const struct word_filter *filter)
{
	if (recording_stopped(stream->recording))
		return false;
	do {
		struct writer out;
		if (start_record(stream, &out)) {
			if (!sample_encode(encoder, sample, filter, &out)) {
				stop(stream->recording, -ENOMEM);
				return false;
			}
			if (commit_record(stream, &out))
				return true;
		}
		sample_encoder_reset(encoder);
	} while (
		start_chunk(stream, CHUNK_SAMPLES, sample_stack_bytes(sample)));
	return false;
}

void stream_close(struct stream *stream)
{
	raw_unmap(stream->chunk, stream->size);
	stream->chunk = NULL;
	stream->size = stream->used = 0;
}

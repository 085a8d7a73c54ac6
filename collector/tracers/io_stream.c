#include "collector/tracers/io_stream.h"

#include <string.h>

// glibc's list of open streams, which no header declares.
extern FILE *_IO_list_all;
void _IO_list_lock(void);
void _IO_list_unlock(void);

struct stream_state {
	// Where the last wrapper left the stream's pointers.
	char *read_ptr, *write_ptr;
	// These differ while a thread is in a wrapper, whose bytes must not be
	// taken for those of inlined code.
	uint32_t calls_begun, calls_ended;
	size_t pushed_back;
	bool has_own_encoding;
};

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static struct stream_state *state_of(int fd)
{
	static struct stream_state states[1 << 12];
	return &states[(unsigned)fd % ARRAY_SIZE(states)];
}

int stream_fd(FILE *file)
{
	int saved_errno = errno, fd = file ? fileno_unlocked(file) : -1;
	errno = saved_errno;
	return fd;
}

off_t stream_position(FILE *file)
{
	int saved_errno = errno;
	off_t position = ftello(file);
	errno = saved_errno;
	return position;
}

void stream_reset(int fd, const char *mode)
{
	if (fd >= 0)
		*state_of(fd) = (struct stream_state){
			.has_own_encoding = mode && strstr(mode, ",ccs=")
		};
}

bool stream_has_own_encoding(FILE *file)
{
	int fd = stream_fd(file);
	return fd >= 0 && state_of(fd)->has_own_encoding;
}

void stream_push_back(FILE *file, size_t bytes)
{
	int fd = stream_fd(file);
	if (fd >= 0)
		__atomic_add_fetch(&state_of(fd)->pushed_back, bytes,
				   __ATOMIC_RELAXED);
}

ssize_t stream_got(FILE *file, size_t bytes)
{
	if (!bytes)
		return ferror_unlocked(file) ? -1 : 0;
	size_t *count = &state_of(stream_fd(file))->pushed_back;
	size_t old = LOAD(*count);
	if (old)
		old = __atomic_exchange_n(count, 0, __ATOMIC_RELAXED);
	if (old <= bytes)
		return (ssize_t)(bytes - old);
	__atomic_add_fetch(count, old - bytes, __ATOMIC_RELAXED);
	return 0;
}

// How far a pointer has moved on from `old`, if that is still in its buffer.
static size_t advance(const char *base, const char *old, const char *now)
{
	return old && base <= old && old <= now ? now - old : 0;
}

static void record_inlined(int fd, enum io_type type, ssize_t bytes)
{
	struct io_call call = io_begin(fd);
	call.fd_use_is_sure = true;
	io_end(&call, type, bytes);
}

struct io_call stream_begin(FILE *file)
{
	int fd = stream_fd(file);
	struct io_call call = fd < 0 ? (struct io_call){ 0 } : io_begin(fd);
	call.fd_use_is_sure = true;
	if (!call.start_ns)
		return call;

	struct stream_state *state = state_of(fd);
	uint32_t ended = LOAD(state->calls_ended);
	size_t taken = advance(LOAD(file->_IO_read_base), LOAD(state->read_ptr),
			       LOAD(file->_IO_read_ptr));
	size_t put = advance(LOAD(file->_IO_write_base), LOAD(state->write_ptr),
			     LOAD(file->_IO_write_ptr));
	bool is_alone = __atomic_fetch_add(&state->calls_begun, 1,
					   __ATOMIC_SEQ_CST) == ended;
	// The pointers of a wide stream move when libc converts its text.
	if (!(taken || put) || !is_alone || file->_mode > 0)
		return call;
	if (taken)
		record_inlined(fd, IO_READ, stream_got(file, taken));
	if (put)
		record_inlined(fd, IO_WRITE, (ssize_t)put);
	call.start_ns = erprof_tracing.now_ns();
	return call;
}

void stream_end(FILE *file, const struct io_call *call)
{
	if (!call->start_ns)
		return;
	struct stream_state *state = state_of(call->fd);
	STORE(state->read_ptr, LOAD(file->_IO_read_ptr));
	STORE(state->write_ptr, LOAD(file->_IO_write_ptr));
	// If another thread is in a wrapper, we may have overwritten its newer
	// pointers with our older ones. So forget them. Without the fence, the
	// CPU could make this check before our stores have reached the other
	// thread.
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	uint32_t ended = LOAD(state->calls_ended);
	if (LOAD(state->calls_begun) != ended + 1 ||
	    state->read_ptr != LOAD(file->_IO_read_ptr) ||
	    state->write_ptr != LOAD(file->_IO_write_ptr)) {
		STORE(state->read_ptr, NULL);
		STORE(state->write_ptr, NULL);
	}
	__atomic_add_fetch(&state->calls_ended, 1, __ATOMIC_SEQ_CST);
}

void stream_catch_up(FILE *file)
{
	struct io_call call = stream_begin(file);
	stream_end(file, &call);
}

// It runs at exit too, just before libc flushes every stream.
__attribute__((destructor)) void stream_catch_up_all(void)
{
	_IO_list_lock();
	for (FILE *file = _IO_list_all; file; file = file->_chain)
		stream_catch_up(file);
	_IO_list_unlock();
}

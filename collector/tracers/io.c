#include "collector/tracers/io.h"

enum {
	USE_COUNTERS = 1 << 12
};

// A counter for each descriptor, which grows when it is opened or closed, so
// that the preload library knows when to look up its name again. Two
// descriptors may share a counter, and a child of vfork() may change its
// parent's. That is harmless: it only causes a needless look-up.
static uint32_t fd_uses[USE_COUNTERS];

static const struct descriptor *asked;

static uint32_t *use_of(int fd)
{
	return &fd_uses[(unsigned)fd % USE_COUNTERS];
}

static uint32_t start_new_use(int fd)
{
	return __atomic_add_fetch(use_of(fd), 1, __ATOMIC_RELAXED);
}

__attribute__((constructor)) static void start(void)
{
	asked = tracing_asked();
	if (asked && asked->trace_io)
		redirect_exports();
}

struct io_call io_begin(int fd)
{
	if (!asked)
		start();
	if (!asked || !asked->trace_io)
		return (struct io_call){ 0 };
	return (struct io_call){
		.fd = fd,
		.fd_use = __atomic_load_n(use_of(fd), __ATOMIC_RELAXED),
		.start_ns = erprof_tracing.now_ns(),
	};
}

struct io_call io_begin_close(int fd)
{
	struct io_call call = io_begin(fd);
	if (call.start_ns) {
		erprof_tracing.io_closing(&call);
		call.fd_use_is_sure = true;
		call.start_ns = erprof_tracing.now_ns();
	}
	return call;
}

void io_end(struct io_call *call, enum io_type type, ssize_t result)
{
	if (!call->start_ns)
		return;
	call->end_ns = erprof_tracing.now_ns();
	call->type = result < 0 ? IO_ERROR : type;
	call->bytes = call->type <= IO_WRITE ? result : 0;
	erprof_tracing.io_done(call);
}

void io_end_open(struct io_call *call, const char *path, int fd)
{
	call->fd = fd;
	call->path = path;
	if (fd >= 0)
		call->fd_use = start_new_use(fd);
	io_end(call, IO_OTHER, fd);
}

void io_end_close(struct io_call *call, int result)
{
	start_new_use(call->fd);
	io_end(call, IO_OTHER, result);
}

// common/safe/tracer_interface.h: what the preload library offers the tracers.
//
// The wrappers are libraries of their own, loaded only when asked for. Every
// call keeps errno; all but start() are async-signal-safe. allocated(),
// waited(), released() and io_done() record the calling stack. While recording
// is paused, the only events that are recorded are frees.
#ifndef ERPROF_TRACERS_INTERFACE_H
#define ERPROF_TRACERS_INTERFACE_H

#include "common/safe/descriptor/descriptor.h"
#include "common/safe/recording/trace.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct io_call {
	enum io_type type;
	uint64_t start_ns, end_ns;
	uint64_t bytes;
	int fd; // -1 for an open that failed,
	const char *path; // which alone has this.
	uint32_t fd_use; // Changes when the descriptor is opened or closed.
	bool fd_use_is_sure; // So the kernel need not be asked what it is.
};

struct lock_wait {
	enum lock_type type;
	uint64_t lock;
	uint64_t start_ns, end_ns;
	bool is_too_short; // So it is not recorded.
	// For a futex: it is a mutex that the kernel manages, or the caller
	// waited for the value that marks a contended mutex.
	bool is_kernel_mutex, may_be_mutex;
};

struct tracing {
	// What is asked for; NULL while the preload library cannot say yet.
	const struct descriptor *(*start)(void);
	bool (*is_active)(void); // Whether this process is being recorded.
	uint64_t (*now_ns)(void);
	void (*note_once)(bool *done, const char *text);

	// While this is on, the thread's allocations are a tracer's own, and
	// are not recorded. Returns whether it was on.
	bool (*hide_allocations)(bool hide);
	// Returns a tag to free the block by, or 0 if it was not recorded.
	// `weight` is the bytes that a sampled block stands for.
	uint64_t (*allocated)(uint64_t size, uint64_t weight);
	// Works while paused too. `is_last`: of the thread's allocations.
	void (*freed)(uint64_t tag, bool is_last);
	// The same for a part of a mapping. `is_rest`: nothing of it remains.
	void (*freed_part)(uint64_t tag, uint64_t size, bool is_rest);

	// A wait is written down before it starts, in case it never returns.
	// Each waiting() needs a waited(), which works while paused too.
	void (*waiting)(const struct lock_wait *wait);
	void (*waited)(const struct lock_wait *wait);
	void (*released)(enum lock_type type, uint64_t lock, uint64_t time_ns);

	// Learns the name of a file while it still has one.
	void (*io_closing)(const struct io_call *call);
	void (*io_done)(const struct io_call *call);
};

// Weak, since a tracer may find itself loaded without the preload library.
extern const struct tracing erprof_tracing
	__attribute__((weak, visibility("default")));

#endif

// Starts sampling in each thread that the program creates.
//
// Opening a perf event takes the lowest free descriptor for a moment, until we
// move it to a high number. If the creator or the new thread ran program code
// meanwhile, its open() could get an unexpected number. So whichever of the two
// is ready first opens the events, and the other waits for it.
#include <errno.h>
#include <linux/futex.h>

#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/thread.h"
#include "common/safe/raw_syscall.h"

// The flags in thread_launch.state. The bits above them count the launches in
// this slot: a short thread may end, and another reuse its slot, before its
// creator looks at the state.
enum {
	CLAIMED = 1,
	OPENED = 2,
	AWAITED = 4,
	LAUNCH_FLAGS = 7
};

enum {
	// How far above our own frame the stack is taken to end. It leaves room
	// for the frames of libc, and of any sanitizer, that call us.
	OUTER_FRAMES_SIZE = 2048,
	// Spin this long before sleeping on the futex, since waking a thread
	// takes longer than opening the events does.
	MAX_SPIN_NS = 20 * NS_PER_US,
};

static bool claim(struct thread_launch *launch, unsigned number)
{
	return __atomic_compare_exchange_n(&launch->state, &number,
					   number | CLAIMED, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void open_events(struct thread *thread, pid_t tid)
{
	unsigned *state = &thread->launch.state;
	thread_open_events(thread, tid);
	if (__atomic_fetch_or(state, OPENED, __ATOMIC_RELEASE) & AWAITED)
		raw_syscall(SYS_futex, state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void await_events(struct thread_launch *launch, unsigned number)
{
	uint64_t sleep_from_ns = monotonic_ns() + MAX_SPIN_NS;
	for (;;) {
		unsigned seen =
			__atomic_load_n(&launch->state, __ATOMIC_ACQUIRE);
		if ((seen & OPENED) || (seen & ~LAUNCH_FLAGS) != number)
			return;
		if (monotonic_ns() >= sleep_from_ns &&
		    __atomic_compare_exchange_n(
			    &launch->state, &seen, seen | AWAITED, false,
			    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			raw_syscall(SYS_futex, &launch->state,
				    FUTEX_WAIT_PRIVATE, seen | AWAITED);
	}
}

// Not inlined, so that its frame is gone when the program's routine runs.
__attribute__((noinline)) static void enter_thread(struct thread *thread)
{
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	struct thread_launch *launch = &thread->launch;
	unsigned number = __atomic_load_n(&launch->state, __ATOMIC_RELAXED) &
			  ~LAUNCH_FLAGS;
	if (claim(launch, number))
		open_events(thread, (pid_t)raw_syscall(SYS_gettid));
	else
		await_events(launch, number);

	// Estimate the top of the stack. pthread_getattr_np() would tell us,
	// but it calls malloc(), which would create an arena for this thread.
	// glibc keeps the thread's control block just above its stack, so that
	// is an upper bound.
	uint64_t top = (uint64_t)__builtin_frame_address(0) + OUTER_FRAMES_SIZE;
	uint64_t control_block = pthread_self();
	if (control_block > (uint64_t)__builtin_frame_address(0))
		top = MIN(top, control_block);
	thread_stack_set(&thread->stack, top, launch->stack_size);
	mask |= launch->hidden_mask;
	thread_attach(thread, &mask);
}

static void *run_pthread(void *context)
{
	struct thread *thread = context;
	enter_thread(thread);
	return ((void *(*)(void *))thread->launch.routine)(
		thread->launch.argument);
}

static int run_c11_thread(void *context)
{
	struct thread *thread = context;
	enter_thread(thread);
	return ((thrd_start_t)thread->launch.routine)(thread->launch.argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	size_t size = 0;
	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
	pthread_attr_destroy(&defaults);
	return size;
}

static struct thread *prepare(void *routine, void *argument,
			      const pthread_attr_t *attributes)
{
	process_start();
	if (!process_is_active())
		return NULL;
	struct thread *thread = thread_reserve();
	if (!thread)
		return NULL;
	struct thread_launch *launch = &thread->launch;
	launch->routine = routine;
	launch->argument = argument;
	launch->stack_size = stack_size_of(attributes);
	launch->hidden_mask = signals_hidden_mask();
	__atomic_store_n(&launch->state, (launch->state | LAUNCH_FLAGS) + 1,
			 __ATOMIC_RELEASE);
	return thread;
}

// The creator's half of the launch; enter_thread() is the new thread's.
static void finish(struct thread *thread, unsigned number, const pthread_t *id)
{
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	if (!claim(&thread->launch, number)) {
		await_events(&thread->launch, number);
		return;
	}
	// The new thread is waiting for us, so it cannot have ended, and `id`
	// is valid. libc has no call that gives its tid, but the id of its CPU
	// clock encodes that.
	clockid_t clock = 0;
	pthread_getcpuclockid(*id, &clock);
	open_events(thread, ~(clock >> 3));
}

EXPORT int pthread_create(pthread_t *restrict id,
			  const pthread_attr_t *restrict attributes,
			  void *(*routine)(void *), void *restrict argument)
{
	struct thread *thread = prepare(routine, argument, attributes);
	if (!thread)
		return NEXT(pthread_create)(id, attributes, routine, argument);
	unsigned number = thread->launch.state;
	int failure = NEXT(pthread_create)(id, attributes, run_pthread, thread);
	if (failure)
		thread_unreserve(thread);
	else
		finish(thread, number, id);
	return failure;
}

EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
	struct thread *thread = prepare(routine, argument, NULL);
	if (!thread)
		return NEXT(thrd_create)(id, routine, argument);
	unsigned number = thread->launch.state;
	int result = NEXT(thrd_create)(id, run_c11_thread, thread);
	if (result != thrd_success)
		thread_unreserve(thread);
	else
		finish(thread, number, id);
	return result;
}

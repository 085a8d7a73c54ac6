#include "collector/preload/thread.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "collector/preload/control.h"
#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// Each thread takes a few mappings, and by default the kernel allows a
	// process only 65,530.
	MAX_THREADS = 4096,
	// Each thread has one mapping. From its lowest address up, it holds a
	// guard, the alternate signal stack, the work stack, and the struct
	// thread.
	GUARD_SIZE = 64 << 10,
	SIGNAL_STACK_SIZE = 256 << 10,
	WORK_STACK_SIZE = 64 << 10,
	THREAD_NAME_SIZE = 16,
	LONGEST_SAMPLE_NS = 20 * NS_PER_MS,
};

// The kernel places no mapping this close below the main thread's stack,
// however low the stack limit is. The program may raise that limit, so we treat
// the whole gap as stack.
#define LEAST_MAIN_STACK_GAP (120ULL << 20)
#define MAX_MAIN_STACK (64ULL << 30)

enum slot_state {
	SLOT_FREE,
	SLOT_RESERVED,
	SLOT_RUNNING
};

static struct {
	struct thread *thread;
	enum slot_state state;
} slots[MAX_THREADS];
// How many slots have ever been used. Loops stop there, so that the rest of the
// array is never faulted in.
static unsigned slot_count;
static pthread_key_t exit_key;

static __thread
	__attribute__((tls_model("initial-exec"))) struct thread *current;

struct thread *thread_current(void)
{
	return process_is_active() ? current : NULL;
}

struct thread *thread_before_fork(void)
{
	return current;
}

// Gives the thread new streams if it has none, or if its streams date from
// before a fork. Their chunks belong to the parent, and are not mapped in the
// child.
static void start_streams_if_stale(struct thread *thread)
{
	struct stream stream = process_new_stream();
	if (thread->meta.recording && thread->meta.image == stream.image)
		return;
	thread->meta = thread->samples = stream;
	code_map_clear(&thread->code);
}

static struct thread *allocate(unsigned slot)
{
	size_t below = GUARD_SIZE + SIGNAL_STACK_SIZE + WORK_STACK_SIZE;
	uint8_t *memory = raw_allocate(below + sizeof(struct thread));
	if (!memory)
		return NULL;
	raw_syscall(SYS_mprotect, memory, GUARD_SIZE, PROT_NONE);
	struct thread *thread = (struct thread *)(memory + below);
	thread->slot = slot;
	thread->clock.event = EVENT_CLOSED;
	thread->signal_stack.ours = (stack_t){ .ss_sp = memory + GUARD_SIZE,
					       .ss_size = SIGNAL_STACK_SIZE };
	return thread;
}

static void set_state(unsigned slot, enum slot_state state)
{
	__atomic_store_n(&slots[slot].state, state, __ATOMIC_RELEASE);
}

static enum slot_state state_of(unsigned slot)
{
	return __atomic_load_n(&slots[slot].state, __ATOMIC_ACQUIRE);
}

static unsigned used_slots(void)
{
	return __atomic_load_n(&slot_count, __ATOMIC_ACQUIRE);
}

// Reserves the slot if it is free, and counts it as used if it is the first
// unused one. No lock is taken, since a signal handler may be the caller.
static bool claim(unsigned slot)
{
	unsigned count = slot;
	bool is_new = slot == used_slots() &&
		      __atomic_compare_exchange_n(&slot_count, &count, slot + 1,
						  false, __ATOMIC_ACQ_REL,
						  __ATOMIC_ACQUIRE);
	enum slot_state expected = SLOT_FREE;
	return (is_new || state_of(slot) == SLOT_FREE) &&
	       __atomic_compare_exchange_n(&slots[slot].state, &expected,
					   SLOT_RESERVED, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

struct thread *thread_reserve(void)
{
	for (unsigned slot = 0; slot < MAX_THREADS; slot++) {
		if (!claim(slot))
			continue;
		if (!slots[slot].thread)
			slots[slot].thread = allocate(slot);
		if (slots[slot].thread) {
			start_streams_if_stale(slots[slot].thread);
			return slots[slot].thread;
		}
		set_state(slot, SLOT_FREE);
		break;
	}
	static bool noted;
	note_add_once(&noted,
		      (const char *[]){ "some threads were not sampled: "
					"there were over 4096 at once, or "
					"memory ran out",
					NULL });
	return NULL;
}

void thread_unreserve(struct thread *thread)
{
	set_state(thread->slot, SLOT_FREE);
}

void thread_open_events(struct thread *thread, pid_t tid)
{
	thread->tid = tid;
	thread->start_time_ns = monotonic_ns();
	thread->start_cpu_ns = thread->totals_due_ns = 0;
	thread->cost = (struct sample_cost){ 0 };
	thread->clock.random = thread->start_time_ns ^ (uint64_t)tid << 40;
	thread->counters.random = ~thread->clock.random;
	thread->signals =
		(struct thread_signals){ .number = signals_current() };
	cpu_clock_start(&thread->clock, tid, thread->signals.number);
	counters_start(&thread->counters, tid, thread->signals.number);
}

void thread_enable_events(struct thread *thread, bool enable)
{
	cpu_clock_enable(&thread->clock, enable);
	counters_enable(&thread->counters, enable);
}

void thread_attach(struct thread *thread, uint64_t *mask)
{
	signal_stack_install(&thread->signal_stack);
	signals_attach(&thread->signals, mask);
	thread->destructor_rounds = 0;
	pthread_setspecific(exit_key, thread);
	current = thread;
	set_state(thread->slot, SLOT_RUNNING);
}

// Starts sampling the calling thread, which our pthread_create() did not start.
static struct thread *adopt(uint64_t stack_top, uint64_t stack_size,
			    uint64_t *mask)
{
	struct thread *thread = thread_reserve();
	if (!thread)
		return NULL;
	thread_open_events(thread, (pid_t)raw_syscall(SYS_gettid));
	thread->start_cpu_ns = thread_cpu_ns(thread->tid);
	thread_stack_set(&thread->stack, stack_top, stack_size);
	thread_attach(thread, mask);
	return thread;
}

struct thread *thread_current_or_adopt(uint64_t *mask)
{
	return current ? current : adopt(0, 0, mask);
}

static void on_thread_exit(void *value)
{
	struct thread *thread = value;
	if (!thread || thread != thread_current())
		return;
	// The destructors of the program's own thread-specific keys should be
	// sampled too. Setting our key again makes libc call us in another
	// round, after them.
	if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(exit_key, thread);
		return;
	}

	AUTO(signals_restore) uint64_t mask = signals_block_all();
	thread_record_totals(thread, thread, THREAD_ENDED);
	cpu_clock_stop(&thread->clock);
	counters_stop(&thread->counters);
	signal_stack_remove(&thread->signal_stack);
	current = NULL;
	thread_unreserve(thread);
}

struct thread *threads_start_first(uint64_t *mask)
{
	if (pthread_key_create(&exit_key, on_thread_exit) != 0)
		return NULL;
	if (raw_syscall(SYS_gettid) != raw_syscall(SYS_getpid))
		return adopt(0, 0, mask);
	// Above the main thread's frames are only the arguments and the
	// environment, which must not be copied.
	uint64_t limit = MIN(raw_limit(RLIMIT_STACK), MAX_MAIN_STACK);
	return adopt((uint64_t)initial_arguments(),
		     MAX(limit, LEAST_MAIN_STACK_GAP), mask);
}

// Only the forking thread exists in the child. The other threads' structures
// may have been copied in the middle of a change, so they are abandoned, not
// reused.
void threads_restart_after_fork(uint64_t *mask)
{
	for (unsigned slot = 0; slot < used_slots(); slot++) {
		if (slots[slot].state != SLOT_FREE) {
			slots[slot].thread = NULL;
			slots[slot].state = SLOT_FREE;
		}
	}
	struct thread *thread = current;
	if (!thread) {
		adopt(0, 0, mask);
		return;
	}

	slots[thread->slot].thread = thread;
	set_state(thread->slot, SLOT_RUNNING);
	start_streams_if_stale(thread);
	*mask = signals_program_mask(&thread->signals, *mask);
	thread_open_events(thread, (pid_t)raw_syscall(SYS_gettid));
	signals_attach(&thread->signals, mask);
}

static void read_name(const struct thread *thread, char ret[THREAD_NAME_SIZE])
{
	if (thread == current) {
		raw_syscall(SYS_prctl, PR_GET_NAME, ret);
		return;
	}
	int fd = raw_open_thread_file(thread->tid, "comm");
	if (fd < 0)
		return;
	long length = raw_syscall(SYS_read, fd, ret, THREAD_NAME_SIZE);
	ret[MAX(length, 1) - 1] = '\0';
	raw_close(fd);
}

void thread_record_totals(struct thread *self, const struct thread *subject,
			  enum thread_flags flags)
{
	uint64_t now_ns = monotonic_ns(), cpu_ns = thread_cpu_ns(subject->tid);
	// If another thread's clock cannot be read, that thread has just ended,
	// and has recorded its own totals.
	if (cpu_ns <= subject->start_cpu_ns && subject != self)
		return;
	char name[THREAD_NAME_SIZE] = "";
	read_name(subject, name);
	if (subject->clock.period_ns && subject->clock.event.fd < 0)
		flags |= THREAD_TIMER_ONLY;
	if (subject->clock.widened || subject->counters.widened)
		flags |= THREAD_PERIOD_WIDENED;

	struct meta_record record = {
		RECORD_THREAD,
		.thread = { now_ns, subject->tid, subject->start_time_ns,
			    cpu_ns - subject->start_cpu_ns, flags, name },
	};
	process_write(self, &record);

	record.type = RECORD_COUNTER;
	for (uint32_t tag = 0; subject->counters.count && tag < MAX_COUNTERS;
	     tag++) {
		if (!counters_total(&subject->counters, tag,
				    !control_is_paused(), &record.counter))
			continue;
		record.counter.time_ns = now_ns;
		record.counter.tid = subject->tid;
		process_write(self, &record);
	}
}

bool threads_all_use(int signal)
{
	for (unsigned slot = 0; slot < used_slots(); slot++) {
		if (state_of(slot) != SLOT_FREE &&
		    (!slots[slot].thread ||
		     slots[slot].thread->signals.number != signal))
			return false;
	}
	return true;
}

// Reserved slots are included, because a thread that is still starting may have
// its events open already.
void threads_enable_all_events(void)
{
	for (unsigned slot = 0; slot < used_slots(); slot++) {
		if (state_of(slot) == SLOT_FREE || !slots[slot].thread)
			continue;
		struct thread *thread = slots[slot].thread;
		event_enable(&thread->clock.event, true);
		counters_enable(&thread->counters, true);
	}
}

void threads_silence_all(void)
{
	bool others = false;
	for (unsigned slot = 0; slot < used_slots(); slot++) {
		if (state_of(slot) != SLOT_RUNNING)
			continue;
		thread_enable_events(slots[slot].thread, false);
		others |= slots[slot].thread != current;
	}
	// Another thread may be in the middle of a sample. Give it time to
	// finish, since the caller may be about to forbid the system calls that
	// it needs.
	if (others)
		raw_syscall(SYS_nanosleep,
			    (&(struct timespec){ 0, LONGEST_SAMPLE_NS }), NULL);
}

void threads_record_all(struct thread *self)
{
	for (unsigned slot = 0; slot < used_slots(); slot++) {
		if (state_of(slot) == SLOT_RUNNING)
			thread_record_totals(self, slots[slot].thread, 0);
	}
}

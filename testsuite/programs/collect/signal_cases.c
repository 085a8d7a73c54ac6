// Programs that use signals and alternate stacks, the collector's among them.
#include "cases.h"
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static int received[NSIG];

static void count(int number)
{
	__atomic_add_fetch(&received[number], 1, __ATOMIC_RELAXED);
}

static void handle(int number, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	sigfillset(&action.sa_mask);
	CHECK(sigaction(number, &action, NULL) == 0);
}

static void print_state(void)
{
	sigset_t mask, pending;
	stack_t stack;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigpending(&pending);
	sigaltstack(NULL, &stack);
	printf("stack %zu %d\n", stack.ss_size, stack.ss_flags);
	for (int number = 1; number <= SIGSYS; number++) {
		struct sigaction action;
		sigaction(number, NULL, &action);
		printf("%d: %d %d %d %d %d\n", number,
		       action.sa_handler == SIG_DFL,
		       sigismember(&action.sa_mask, SIGURG),
		       sigismember(&mask, number),
		       sigismember(&pending, number), received[number]);
	}
}

static void untouched(void)
{
	CHECK(errno == 0);
	work(CASE_MS);
	print_state();
}

static void handles_everything(void)
{
	for (int number = 1; number <= SIGSYS; number++)
		signal(number, count);
	for (int i = 0; i < 20; i++) {
		work(CASE_MS / 20.0);
		raise(SIGURG);
		raise(SIGPWR);
		kill(getpid(), SIGSTKFLT);
	}
	print_state();
}

static pthread_barrier_t barrier;

static void *worker(void *unused)
{
	pthread_barrier_wait(&barrier);
	work(CASE_MS);
	return unused;
}

static pthread_t start_worker(void)
{
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	return thread;
}

static void taken_while_threads_run(void)
{
	pthread_t thread = start_worker();
	handle(SIGURG, count, SA_RESTART);
	pthread_kill(thread, SIGURG);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	print_state();
}

static sigset_t block_all(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	return all;
}

static void waits_for_it(void)
{
	sigset_t all = block_all();
	int fd = signalfd(-1, &all, SFD_NONBLOCK);
	struct signalfd_siginfo info;
	pthread_t thread = start_worker();
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	CHECK(read(fd, &info, sizeof(info)) < 0);

	kill(getpid(), SIGURG);
	print_state();
	CHECK(read(fd, &info, sizeof(info)) > 0 && info.ssi_signo == SIGURG);
	CHECK(info.ssi_pid == (uint32_t)getpid());
	work(CASE_MS / 4.0);
	CHECK(sigtimedwait(&all, NULL, &(struct timespec){ 0 }) < 0);
}

static void killed_by_second_choice(void)
{
	signal(SIGURG, count);
	work(CASE_MS);
	raise(SIGSTKFLT);
}

// When the program takes SIGURG, the collector moves to SIGSTKFLT. If another
// thread forks at that moment, the child's memory says that the move is done,
// but the kernel has no handler for SIGSTKFLT in the child. This builds that
// state on purpose.
static void forks_as_it_is_taken(void)
{
	uint64_t all = UINT64_MAX, mask, by_default[4] = { 0 }, action[4];
	signal(SIGURG, count);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	syscall(SYS_rt_sigaction, SIGSTKFLT, by_default, action, sizeof(mask));
	pid_t pid = fork();
	if (pid)
		syscall(SYS_rt_sigaction, SIGSTKFLT, action, NULL,
			sizeof(mask));
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	if (pid)
		wait_for_success(pid);
	else
		work(CASE_MS);
}

static void jumps_out_of_a_mask(void)
{
	sigjmp_buf place;
	if (!sigsetjmp(place, 1)) {
		block_all();
		siglongjmp(place, 1);
	}
	work(CASE_MS);
	print_state();
}

static void blocks_the_old_way(void)
{
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	sighold(SIGURG);
	work(CASE_MS / 2.0);
	print_state();
	sigrelse(SIGURG);
	int before = sigblock(~0);
	work(CASE_MS / 2.0);
	print_state();
	printf("%x\n", sigsetmask(before));
}

FRAME static void set_raw_mask(uint64_t mask)
{
	CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL,
		      sizeof(mask)) == 0);
}

static void blocks_behind_our_back(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);
	set_raw_mask(UINT64_MAX);
	work(CASE_MS * 2);
	FOR_CPU_MS(CASE_MS)
	CHECK(read(fd, buffer, sizeof(buffer)) > 0);
	set_raw_mask(0);
}

static void waits_under_a_raw_mask(void)
{
	sigset_t all;
	sigfillset(&all);
	siginfo_t info;
	int number;
	work(CASE_MS);
	set_raw_mask(UINT64_MAX);
	BURN(10);
	CHECK(sigtimedwait(&all, NULL, &(struct timespec){ 0, 1000 }) < 0 &&
	      errno == EAGAIN);
	BURN(10);
	kill(getpid(), SIGURG);
	CHECK(sigwaitinfo(&all, &info) == SIGURG && info.si_code == SI_USER);
	BURN(10);
	kill(getpid(), SIGWINCH);
	CHECK(sigwait(&all, &number) == 0 && number == SIGWINCH);
}

static void print_whether_it_restarts(int number)
{
	struct sigaction action;
	CHECK(sigaction(number, NULL, &action) == 0);
	printf("%d: %d\n", number, !!(action.sa_flags & SA_RESTART));
}

static void check_that_a_read_is_interrupted_by(int number)
{
	int ends[2];
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = number };
	struct timespec soon = { 0, 2000000 };
	CHECK(pipe(ends) == 0);
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ soon, soon },
			    NULL) == 0);
	CHECK(read(ends[0], &(char){ 0 }, 1) < 0 && errno == EINTR);
	timer_delete(timer);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void asks_for_interruptions(void)
{
	static const int numbers[] = { SIGURG, SIGUSR1, SIGSTKFLT, SIGPWR };
	CHECK(siginterrupt(0, 1) < 0 && siginterrupt(SIGKILL, 1) < 0);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		int number = numbers[i];
		CHECK(siginterrupt(number, 1) == 0);
		signal(number, count);
		print_whether_it_restarts(number);
		CHECK(siginterrupt(number, 0) == 0);
		print_whether_it_restarts(number);
		signal(number, count);
		print_whether_it_restarts(number);
		CHECK(siginterrupt(number, 1) == 0);
		print_whether_it_restarts(number);
		check_that_a_read_is_interrupted_by(number);
	}
	work(CASE_MS);
}

static void ignores_everything(void)
{
	for (int number = 1; number <= SIGSYS; number++) {
		if (number != SIGCHLD)
			signal(number, SIG_IGN);
	}
	CHECK(execl("/nowhere", "nowhere", NULL) < 0);
	work(CASE_MS);
	execl(arguments[0], arguments[0], "print_state", NULL);
}

static char *stack_memory;
static size_t stack_size;

static void use_stack(size_t size)
{
	enum {
		MARGIN = 8192
	};
	stack_size = size;
	stack_memory = calloc(1, MARGIN + size);
	stack_memory += MARGIN;
	CHECK(sigaltstack(&(stack_t){ stack_memory, 0, size }, NULL) == 0);
}

static void check_stack(void)
{
	stack_t stack;
	CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == stack_memory);
	for (int i = 1; i <= 8192; i++)
		CHECK(stack_memory[-i] == 0);
}

FRAME static void busy_handler(int number)
{
	char here;
	CHECK(!stack_memory || (size_t)(&here - stack_memory) < stack_size);
	work(CASE_MS);
	count(number);
}

FRAME static void interrupted(void)
{
	handle(SIGUSR1, busy_handler, SA_ONSTACK);
	raise(SIGUSR1);
	print_state();
}

static void handler_without_stack(void)
{
	interrupted();
}

static void handler_on_alternate_stack(void)
{
	use_stack(1 << 18);
	interrupted();
	check_stack();
}

static size_t frame_size(void)
{
	size_t size = getauxval(AT_MINSIGSTKSZ);
	return size ? size : 5120;
}

// The alternate stack has room for one signal frame, but not for two.
static void tight_alternate_stack(void)
{
	// The first call binds symbols lazily, which needs more stack than the
	// alternate one has.
	work(1);
	use_stack(frame_size() + 1024);
	interrupted();
	work(CASE_MS * 2);
	check_stack();
}

// The alternate stack is too small for a signal frame, and the program never
// uses it.
static void tiny_alternate_stack(void)
{
	use_stack(SMALLEST_SIGNAL_STACK);
	work(CASE_MS);
	check_stack();
	print_state();
}

static void on_overflow(int number)
{
	work(CASE_MS);
	_exit(number);
}

FRAME static void overflow(int depth)
{
	char locals[1000];
	if (depth >= 0)
		overflow(depth + 1);
	KEEP(locals);
}

static void handles_stack_overflow(void)
{
	use_stack(1 << 18);
	handle(SIGSEGV, on_overflow, SA_ONSTACK);
	overflow(0);
}

int main(int argc, char **argv)
{
	(void)argc;
	static const struct test_case cases[] = {
		CASE(untouched),
		CASE(handles_everything),
		CASE(taken_while_threads_run),
		CASE(waits_for_it),
		CASE(killed_by_second_choice),
		CASE(forks_as_it_is_taken),
		CASE(jumps_out_of_a_mask),
		CASE(blocks_the_old_way),
		CASE(blocks_behind_our_back),
		CASE(waits_under_a_raw_mask),
		CASE(asks_for_interruptions),
		CASE(ignores_everything),
		CASE(print_state),
		CASE(handler_without_stack),
		CASE(handler_on_alternate_stack),
		CASE(tight_alternate_stack),
		CASE(tiny_alternate_stack),
		CASE(handles_stack_overflow),
		{ 0 },
	};
	return run_case(cases, argv);
}

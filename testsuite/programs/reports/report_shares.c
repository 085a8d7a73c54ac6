// CPU time in known shares, for the views. Of 1,000 ms: `leaf` takes 450 under
// `big` and 150 under `small`, `worker` 250 in a thread with a hostile name,
// and `child` 150 in a process of its own.
#include "burn.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void inlined(int ms)
{
	BURN(ms); // The inlined line.
}

FRAME void leaf(int ms)
{
	inlined(ms); // The call site.
}

FRAME void big(void)
{
	leaf(450);
	NO_TAIL_CALL();
}

FRAME void small(void)
{
	leaf(150);
	NO_TAIL_CALL();
}

FRAME void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "=\033[2J<b>\",\xff");
	BURN(250);
	return unused;
}

FRAME void child(void)
{
	BURN(150);
}

int main(void)
{
	big();
	small();

	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);

	pid_t pid = fork();
	CHECK(pid >= 0);
	if (pid == 0)
		child();
	else
		CHECK(waitpid(pid, NULL, 0) == pid);
	return 0;
}

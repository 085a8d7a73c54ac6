// The program uses SIGPROF, ITIMER_PROF and SIGURG itself and counts what it
// receives.
//
// expect: main;with_own_timer 0.60
// expect: main;with_urgent_mail 0.20
// expect: main;after_reset 0.20
#include "burn.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks, urgent;

static void on_tick(int sig)
{
	ticks += sig == SIGPROF;
}
static void on_urgent(int sig)
{
	urgent += sig == SIGURG;
}

static void replace_handler(int sig, void (*expected)(int),
			    void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = SA_RESTART },
			 old;
	CHECK(sigaction(sig, &action, &old) == 0 && old.sa_handler == expected);
}

FRAME static void with_own_timer(void)
{
	struct itimerval every_20_ms = { { 0, 20000 }, { 0, 20000 } },
			 off = { { 0, 0 }, { 0, 0 } }, old;
	CHECK(setitimer(ITIMER_PROF, &every_20_ms, &old) == 0 &&
	      !timerisset(&old.it_value));
	BURN(600);
	CHECK(setitimer(ITIMER_PROF, &off, &old) == 0 &&
	      old.it_interval.tv_usec == 20000);
}

FRAME static void with_urgent_mail(void)
{
	for (int i = 0; i < 40; i++) {
		BURN(5);
		raise(SIGURG);
	}
	NO_TAIL_CALL();
}

FRAME static void after_reset(void)
{
	BURN(200);
}

int main(void)
{
	replace_handler(SIGPROF, SIG_DFL, on_tick);
	replace_handler(SIGURG, SIG_DFL, on_urgent);
	with_own_timer();
	with_urgent_mail();
	replace_handler(SIGPROF, on_tick, SIG_DFL);
	replace_handler(SIGURG, on_urgent, SIG_DFL);
	after_reset();
	// The timer should fire 30 times. The bounds are wide, since the
	// kernel's accounting is coarse on a busy machine.
	printf("SIGPROF count: %s\n", ticks < 10   ? "too low"
				      : ticks > 70 ? "too high"
						   : "plausible");
	printf("SIGURG count: %d\n", (int)urgent);
	return 0;
}

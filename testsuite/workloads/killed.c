// The program dies by SIGKILL straight after its work, so no exit handler ever
// runs.
//
// exit: 137
// expect: main;early_work 0.70
// expect: main;last_work 0.30
#include "burn.h"
#include <signal.h>
#include <unistd.h>

FRAME static void early_work(void)
{
	BURN(700);
}
FRAME static void last_work(void)
{
	BURN(300);
}

int main(void)
{
	early_work();
	puts("about to die");
	fflush(stdout);
	last_work();
	kill(getpid(), SIGKILL);
	return 0;
}

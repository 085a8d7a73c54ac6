// Works in four phases, and uses the collector API so that only two of them are
// recorded.
#include "burn.h"

#include <sys/wait.h>
#include <unistd.h>

#include "collector/api/collectorAPI.h"

#define PHASE(name)                  \
	FRAME static void name(void) \
	{                            \
		BURN(100);           \
	}

PHASE(first)
PHASE(skipped)
PHASE(second)
PHASE(too_late)

int main(int argc, char **argv)
{
	if (argc > 1) {
		too_late();
		NO_TAIL_CALL();
		return 0;
	}
	first();
	collector_pause();
	skipped();
	collector_resume();
	collector_sample("half way");
	second();
	collector_terminate_expt();
	collector_resume();
	too_late();
	if (fork() == 0)
		execl(argv[0], argv[0], "again", NULL);
	wait(NULL);
	puts("done");
	return 0;
}

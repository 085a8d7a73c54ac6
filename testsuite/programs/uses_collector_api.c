// Works in four phases, of which the API leaves two to be recorded.
#include "burn.h"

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

int main(void)
{
	first();
	collector_pause();
	skipped();
	collector_resume();
	collector_sample("half way");
	second();
	collector_terminate_expt();
	collector_resume();
	too_late();
	puts("done");
	return 0;
}

// analyze: reports on experiments.
#include "analyzer/cli/arguments.h"
#include "common/base/huge_heap.h"

int main(UNUSED int argc, char **argv)
{
	xmalloc_set_program_name("analyze");
	huge_heap_prepare();
	// Static, since it is left to the exit to free: that is much quicker.
	static struct session session;
	session_init(&session);
	return run_arguments(&session, argv + 1);
}

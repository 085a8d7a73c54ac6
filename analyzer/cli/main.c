// analyze: reports on experiments.
#include "analyzer/cli/arguments.h"
#include "common/base/huge_heap.h"

int main(UNUSED int argc, char **argv)
{
	xmalloc_set_program_name("analyze");
	huge_heap_prepare();
	// The session is never freed, because exiting is much quicker than
	// freeing a large profile. It is static so that leak checkers still
	// find it reachable.
	static struct session session;
	session_init(&session);
	return run_arguments(&session, argv + 1);
}

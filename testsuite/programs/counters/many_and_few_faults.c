// usage: many_and_few_faults N
// touch() faults on N new pages, and brief() on four.
#include "burn.h"

#include <sys/mman.h>
#include <unistd.h>

static volatile char *pages;

FRAME void touch(long first, long count)
{
	long page_size = 4096;
	for (long i = first; i < first + count; i++)
		pages[i * page_size] = 1;
}

FRAME void brief(long first)
{
	for (long i = first; i < first + 4; i++)
		pages[i * 4096] = 1;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && getpagesize() == 4096);
	long count = atol(argv[1]), size = (count + 4) * 4096;
	pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(pages != MAP_FAILED);
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	touch(0, count);
	brief(count);
	return 0;
}

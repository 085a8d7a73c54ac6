// A plug-in whose operator new takes its blocks from a pool.
#include <cstddef>

alignas(16) static char pool[64];
// The compiler assumes that the operators touch nothing that we can see, unless
// it is volatile.
static char *volatile expected = pool;
static volatile int deleted;

__attribute__((noinline)) void *operator new(size_t)
{
	return pool;
}

__attribute__((noinline)) void operator delete(void *) noexcept
{
	deleted = 1;
}

extern "C" int run()
{
	void *volatile block = operator new(1);
	operator delete(block);
	return block != expected || deleted != 1;
}

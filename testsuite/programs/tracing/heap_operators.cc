// Uses each kind of operator new. As a library, it is for a C program to load.
#include <cstdint>
#include <cstdlib>
#include <new>

#include "burn.h"

struct alignas(256) Aligned {
	char bytes[256];
};

static void *volatile seen;
static volatile size_t too_much = SIZE_MAX / 4;

template <typename T> static T *use(T *block)
{
	seen = block;
	return block;
}

extern "C" FRAME void operators()
{
	delete use(new char);
	delete[] use(new char[20]);
	delete[] use(new (std::nothrow) char[300]);
	Aligned *aligned = use(new Aligned);
	if (reinterpret_cast<uintptr_t>(aligned) % 256)
		abort();
	delete aligned;
	use(new char[4000]);
	NO_TAIL_CALL();
}

extern "C" FRAME int run()
{
	try {
		use(new char[too_much]);
		return 1;
	} catch (const std::bad_alloc &) {
	}
	if (use(new (std::nothrow) char[too_much]))
		return 1;
	operators();
	return 0;
}

extern "C" FRAME void churn_plain()
{
	for (int i = 0; i < 100000; i++)
		delete[] use(new char[256]);
}

extern "C" FRAME void churn_aligned()
{
	for (int i = 0; i < 100000; i++)
		delete use(new Aligned);
}

int main(int argc, char **)
{
	if (argc == 1)
		return run();
	churn_plain();
	churn_aligned();
	return 0;
}

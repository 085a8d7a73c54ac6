// Built twice and linked together, it has two static functions called "helper",
// and functions that GCC splits and clones.
#include <stdio.h>
#include <stdlib.h>

#ifndef PART
#define PART 1
#endif

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)

#if PART == 2
#line 100 "second.c"
#endif
static __attribute__((noinline)) int helper(int number, int unused)
{
	(void)unused;
	return printf("%d", number * PART) + 1;
}

__attribute__((cold, noinline)) void NAMED(complain, PART)(int number)
{
	fprintf(stderr, "%d", number * PART);
}

int NAMED(entry, PART)(int number)
{
	if (number > 1000) {
		NAMED(complain, PART)(number);
		NAMED(complain, PART)(number + 1);
		abort();
	}
	return helper(number, 3) * 2;
}

#if PART == 1
int main(int argc, char **argv)
{
	return entry1(argc) + !argv;
}
#endif

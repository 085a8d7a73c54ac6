// common/safe/suggest.h: the known name nearest to a mistyped one.
#ifndef ERPROF_SUGGEST_H
#define ERPROF_SUGGEST_H

#include <stddef.h>

// Start with { .typed = word }, then offer each known name.
struct suggestion {
	const char *typed;
	const char *best; // Borrowed; NULL while nothing is near enough.
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

#endif

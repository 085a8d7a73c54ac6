#include "common/base/activity.h"

#include <stddef.h>

atomic_bool activity_is_interrupted, activity_is_cut;

static struct {
	_Atomic(const char *) stage;
	_Atomic uint64_t done, total;
} current;

void activity_begin(const char *stage, uint64_t total)
{
	current.done = 0;
	current.total = total;
	current.stage = stage;
}

void activity_advance(uint64_t amount)
{
	current.done += amount;
}

void activity_end(void)
{
	activity_begin(NULL, 0);
}

struct activity activity_now(void)
{
	return (struct activity){ current.stage, current.done, current.total };
}

void activity_interrupt(void)
{
	activity_is_interrupted = true;
}

void activity_reset(void)
{
	activity_is_interrupted = activity_is_cut = false;
}

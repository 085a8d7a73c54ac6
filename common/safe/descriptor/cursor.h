// common/safe/descriptor/cursor.h: reading a descriptor's text, left to right.
#ifndef ERPROF_CURSOR_H
#define ERPROF_CURSOR_H

#include "common/safe/descriptor/descriptor.h"
#include "common/safe/number.h"

struct cursor {
	const char *text;
	size_t at;
	struct descriptor_fault *fault;
};

static inline char cursor_peek(const struct cursor *c)
{
	return c->text[c->at];
}

// Records a fault at the cursor. Always false.
bool cursor_fail(struct cursor *c, const char *reason);

// Steps over `wanted` if it is next.
bool cursor_accept(struct cursor *c, char wanted);

// The same for one of ':', ';' and '=', whose absence is a fault.
bool cursor_expect(struct cursor *c, char wanted);

// Digits alone; `base` is 10 or 16.
bool cursor_digits(struct cursor *c, unsigned base, uint64_t max,
		   uint64_t *ret);

// Numbers in any of C's bases.
bool cursor_u64(struct cursor *c, uint64_t max, uint64_t *ret);
bool cursor_u32(struct cursor *c, uint32_t max, uint32_t *ret);
bool cursor_i32(struct cursor *c, int32_t min, int32_t *ret);

void writer_signed(struct writer *w, int32_t value);

#endif

#include "common/safe/descriptor/cursor.h"

bool cursor_fail(struct cursor *c, const char *reason)
{
	*c->fault = (struct descriptor_fault){ c->at, reason };
	return false;
}

bool cursor_accept(struct cursor *c, char wanted)
{
	if (cursor_peek(c) != wanted)
		return false;
	c->at++;
	return true;
}

bool cursor_expect(struct cursor *c, char wanted)
{
	if (cursor_accept(c, wanted))
		return true;
	if (wanted == '=')
		return cursor_fail(c, "expected '='");
	return cursor_fail(c, wanted == ':' ? "expected ':'" : "expected ';'");
}

bool cursor_digits(struct cursor *c, unsigned base, uint64_t max, uint64_t *ret)
{
	const char *at = c->text + c->at;
	if (digit_value(*at) >= base)
		return cursor_fail(c, "expected a number");
	uint64_t value;
	if (!number_take(&at, base, &value) || value > max)
		return cursor_fail(c, "number out of range");
	c->at = at - c->text;
	*ret = value;
	return true;
}

bool cursor_u64(struct cursor *c, uint64_t max, uint64_t *ret)
{
	if (cursor_peek(c) != '0')
		return cursor_digits(c, 10, max, ret);
	if ((c->text[c->at + 1] | 0x20) != 'x')
		return cursor_digits(c, 8, max, ret);
	c->at += 2;
	return cursor_digits(c, 16, max, ret);
}

bool cursor_u32(struct cursor *c, uint32_t max, uint32_t *ret)
{
	uint64_t value = 0;
	if (!cursor_u64(c, max, &value))
		return false;
	*ret = (uint32_t)value;
	return true;
}

bool cursor_i32(struct cursor *c, int32_t min, int32_t *ret)
{
	bool negative = cursor_accept(c, '-');
	uint64_t size = 0;
	if (!cursor_u64(c, negative ? -(int64_t)min : INT32_MAX, &size))
		return false;
	*ret = (int32_t)(negative ? -size : size);
	return true;
}

void writer_signed(struct writer *w, int32_t value)
{
	if (value < 0)
		writer_u8(w, '-');
	writer_decimal(w, value < 0 ? -(int64_t)value : value);
}

#include "common/safe/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

unsigned digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	char lower = (char)(digit | 0x20);
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

bool number_take(const char **text, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	const char *at = *text;
	for (unsigned digit; (digit = digit_value(*at)) < base; at++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (at == *text)
		return false;
	*text = at;
	*ret = value;
	return true;
}

static bool parse_whole(const char *text, unsigned base, uint64_t *ret)
{
	uint64_t value;
	if (!number_take(&text, base, &value) || *text)
		return false;
	*ret = value;
	return true;
}

bool number_parse(const char *text, uint64_t *ret)
{
	return parse_whole(text, 10, ret);
}

bool number_parse_prefixed(const char *text, uint64_t *ret)
{
	if (text[0] == '0' && (text[1] | 0x20) == 'x')
		return parse_whole(text + 2, 16, ret);
	return parse_whole(text, 10, ret);
}

bool number_take_real(const char **text, double *ret)
{
	if (digit_value(**text) >= 10 && **text != '.')
		return false;
	char *end;
	double value = strtod(*text, &end);
	if (end == *text || !isfinite(value))
		return false;
	*text = end;
	*ret = value;
	return true;
}

bool number_parse_percent(const char *text, double *ret)
{
	double value;
	if (!number_take_real(&text, &value) ||
	    (*text && strcmp(text, "%") != 0))
		return false;
	*ret = value;
	return true;
}

#include "analyzer/query/ranges.h"

#include <math.h>

#include "common/safe/number.h"

static bool read_integer(const char **text, int64_t *ret)
{
	uint64_t value;
	if (!number_take(text, 10, &value) || value > INT64_MAX)
		return false;
	*ret = (int64_t)value;
	return true;
}

static bool read_integers(const char **text, struct range *ret)
{
	if (strncasecmp(*text, "all", 3) == 0) {
		*text += 3;
		*ret = (struct range){ 0, INT64_MAX };
		return true;
	}
	if (!read_integer(text, &ret->low))
		return false;
	ret->high = ret->low;
	if (**text != '-')
		return true;
	++*text;
	return read_integer(text, &ret->high);
}

// Reads seconds as nanoseconds. It leaves `*ret` alone if there is no number,
// since either end of a range may be left out.
static void read_time(const char **text, int64_t *ret)
{
	double seconds;
	if (!number_take_real(text, &seconds))
		return;
	double ns = seconds * 1e9;
	*ret = ns < 9e18 ? llround(ns) : INT64_MAX;
}

static bool read_times(const char **text, struct range *ret)
{
	*ret = (struct range){ 0, INT64_MAX };
	read_time(text, &ret->low);
	if (**text != '-')
		return false;
	++*text;
	read_time(text, &ret->high);
	// The user's range excludes its end, and a struct range includes it.
	ret->high--;
	return true;
}

static bool parse_list(const char *text,
		       bool (*read)(const char **, struct range *),
		       struct ranges *ranges)
{
	do {
		struct range range;
		if (!read(&text, &range) || range.low > range.high)
			return false;
		vector_push(ranges, range);
	} while (*text++ == ',');
	return !text[-1];
}

struct error *ranges_parse(const char *text, struct ranges *ranges)
{
	if (parse_list(text, read_integers, ranges))
		return NULL;
	return error_usage("'%s' is not 'all' or a list of numbers and rising "
			   "ranges, such as 1,3-5",
			   text);
}

struct error *ranges_parse_seconds(const char *text, struct ranges *ranges)
{
	if (parse_list(text, read_times, ranges))
		return NULL;
	return error_usage("'%s' is not 'all' or a list of rising ranges of "
			   "seconds, such as 0.5-2,4-",
			   text);
}

bool ranges_contain(const struct ranges *ranges, int64_t number)
{
	vector_for_each(range, ranges)
		if (number >= range->low && number <= range->high)
			return true;
	return false;
}

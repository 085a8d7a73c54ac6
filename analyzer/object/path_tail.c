#include "analyzer/object/path_tail.h"

#include <string.h>

const char *path_tail(const char *path, size_t count)
{
	const char *at = path + strlen(path);
	while (at > path && (at[-1] != '/' || count-- > 1))
		at--;
	return at;
}

bool path_has_tail(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);
	if (tail_length > length)
		return false;
	const char *at = path + length - tail_length;
	return strcmp(at, tail) == 0 && (at == path || at[-1] == '/');
}

size_t path_tail_needed(const char *a, const char *b)
{
	if (!a || !b || strcmp(a, b) == 0)
		return 0;
	size_t count = 1;
	while (strcmp(path_tail(a, count), path_tail(b, count)) == 0)
		count++;
	return count;
}

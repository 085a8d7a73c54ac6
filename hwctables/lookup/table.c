#include "hwctables/lookup/table.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "common/safe/number.h"
#include "common/safe/pattern.h"
#include "common/safe/perf/cpu_id.h"

const struct builtin_table *builtin_table_find(const char *name)
{
	for (const struct builtin_table *b = builtin_tables; b->name; b++) {
		if (strcasecmp(b->name, name) == 0)
			return b;
	}
	return NULL;
}

static bool item_is_on_pmu(const struct item *item, const char *pmu)
{
	// When the small cores of a hybrid CPU are switched off, the kernel
	// calls the large cores' PMU "cpu" and not "cpu_core".
	if (!pmu[0] || strcmp(pmu, "cpu") == 0)
		pmu = "cpu_core";
	return !item->pmu || strcasecmp(item->pmu, pmu) == 0;
}

const struct item *table_find(const struct table *table, const char *pmu,
			      bool counter, const char *name)
{
	for (size_t i = 0; i < table->item_count; i++) {
		const struct item *item = &table->items[i];
		if (item_is_counter(item) == counter &&
		    strcasecmp(item->name, name) == 0 &&
		    item_is_on_pmu(item, pmu))
			return item;
	}
	return NULL;
}

bool table_name_is_valid(const char *name)
{
	if (!isalnum((unsigned char)name[0]) && name[0] != '_')
		return false;
	for (const char *at = name; *at; at++) {
		if (*at <= ' ' || *at > '}' || strchr(",/\"{}", *at))
			return false;
	}
	return strlen(name) <= MAX_TABLE_NAME;
}

static bool matches_whole(const regex_t *regex, const char *text)
{
	regmatch_t match;
	return regexec(regex, text, 1, &match, 0) == 0 && match.rm_so == 0 &&
	       !text[match.rm_eo];
}

static size_t count_dashes(const char *text)
{
	size_t count = 0;
	for (; *text; text++)
		count += *text == '-';
	return count;
}

bool cpu_pattern_matches(const char *pattern, const char *id)
{
	char model[MAX_CPU_ID];
	uint64_t midr;
	snprintf(model, sizeof(model), "%s", id);
	if (number_parse_prefixed(id, &midr))
		snprintf(model, sizeof(model), MIDR_FORMAT,
			 midr & ~(unsigned long long)MIDR_VERSION_BITS);
	else if (count_dashes(model) == 3)
		*strrchr(model, '-') = '\0';

	// Compiling a regular expression is slow. Most patterns start with
	// plain text that already differs from the id, so compare that first.
	size_t plain = strcspn(pattern, ".[(*+?{\\^");
	if (plain > 1 && !strchr(pattern, '|') &&
	    strncasecmp(pattern, id, plain - 1) != 0 &&
	    strncasecmp(pattern, model, plain - 1) != 0)
		return false;

	regex_t regex;
	if (!pattern_compile(pattern, REG_ICASE, &regex, NULL))
		return false;
	bool matches =
		matches_whole(&regex, id) || matches_whole(&regex, model);
	regfree(&regex);
	return matches;
}

bool cpu_id_normalize(const char *typed, char *ret, size_t size)
{
	uint64_t midr;
	if (strncasecmp(typed, "0x", 2) == 0 &&
	    number_parse_prefixed(typed, &midr)) {
		snprintf(ret, size, MIDR_FORMAT, (unsigned long long)midr);
		return true;
	}
	size_t dashes = count_dashes(typed);
	if (dashes < 2 || dashes > 3 || strlen(typed) >= size)
		return false;
	const char *numbers = strchr(typed, '-');
	if (numbers == typed ||
	    numbers[strspn(numbers, "-0123456789abcdefABCDEF")])
		return false;
	// Data sheets write numbers with leading zeros, and our ids do not.
	// Drop the zeros, and put the model and stepping in upper case.
	size_t length = 0;
	for (const char *at = typed; *at; at++) {
		if (at < numbers && !isalnum((unsigned char)*at))
			return false;
		if (*at == '-' && !isxdigit((unsigned char)at[1]))
			return false;
		if (*at != '0' || !length || ret[length - 1] != '-' ||
		    !isxdigit((unsigned char)at[1]))
			ret[length++] =
				(char)(at > numbers ? toupper(*at) : *at);
	}
	ret[length] = '\0';
	return true;
}

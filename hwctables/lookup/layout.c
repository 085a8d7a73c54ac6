#include "hwctables/lookup/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/number.h"
#include "common/safe/suggest.h"

static const struct event_field words[] = {
	{ "config", 0, UINT64_MAX },
	{ "config1", 1, UINT64_MAX },
	{ "config2", 2, UINT64_MAX },
	{ 0 },
};

static const struct event_field intel_fields[] = {
	{ "event", 0, 0xff },
	{ "umask", 0, 0xff000000ff00 },
	{ "cmask", 0, 0xff000000 },
	{ "edge", 0, 1 << 18 },
	{ "any", 0, 1 << 21 },
	{ "inv", 0, 1 << 23 },
	{ "eq", 0, 1ULL << 36 },
	{ "offcore_rsp", 1, UINT64_MAX },
	{ "ldlat", 1, 0xffff },
	{ "frontend", 1, 0xffffff },
	{ 0 },
};

static const struct event_field amd_fields[] = {
	{ "event", 0, 0xf000000ff }, { "umask", 0, 0xff00 },
	{ "cmask", 0, 0xff000000 },  { "edge", 0, 1 << 18 },
	{ "inv", 0, 1 << 23 },	     { 0 },
};

static const struct event_field arm_fields[] = { { "event", 0, 0xffff },
						 { 0 } };

const struct event_layout layout_intel = { "intel", intel_fields };
const struct event_layout layout_amd = { "amd", amd_fields };
const struct event_layout layout_arm = { "arm", arm_fields };
const struct event_layout layout_raw = { "raw", words };

const struct event_layout *layout_find(const char *name)
{
	const struct event_layout *const all[] = { &layout_intel, &layout_amd,
						   &layout_arm, &layout_raw };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (strcasecmp(all[i]->name, name) == 0)
			return all[i];
	}
	return NULL;
}

const struct event_layout *layout_of_cpu(const char *id)
{
	if (strncasecmp(id, "0x", 2) == 0)
		return &layout_arm;
	if (strcasestr(id, "AuthenticAMD") || strcasestr(id, "HygonGenuine"))
		return &layout_amd;
	return strchr(id, '-') ? &layout_intel : &layout_raw;
}

static const struct event_field *find_field(const struct event_field *fields,
					    const char *name)
{
	for (; fields->name; fields++) {
		if (strcasecmp(fields->name, name) == 0)
			return fields;
	}
	return NULL;
}

const struct event_field *layout_field(const struct event_layout *layout,
				       const char *name)
{
	const struct event_field *field = find_field(layout->fields, name);
	return field ? field : find_field(words, name);
}

bool layout_set(const struct event_layout *layout, const char *name,
		uint64_t value, uint64_t config[CONFIG_WORDS],
		struct problem *problem)
{
	const struct event_field *field = layout_field(layout, name);
	if (field)
		return field_set(field, value, config, problem);
	struct suggestion nearest = { .typed = name };
	for (field = layout->fields; field->name; field++)
		suggestion_offer(&nearest, field->name);
	if (nearest.best)
		return problem_set(problem,
				   "unknown attribute '%s'; did you mean '%s'?",
				   name, nearest.best);
	return problem_set(problem, "%s events have no attribute '%s'",
			   layout->name, name);
}

bool field_set(const struct event_field *field, uint64_t value,
	       uint64_t config[CONFIG_WORDS], struct problem *problem)
{
	uint64_t bits = 0, rest = value;
	for (uint64_t mask = field->mask; mask && rest; mask &= mask - 1) {
		bits |= rest & 1 ? mask & -mask : 0;
		rest >>= 1;
	}
	if (rest)
		return problem_set(
			problem, "%s=0x%" PRIx64 " does not fit in %d bit(s)",
			field->name, value, __builtin_popcountll(field->mask));
	config[field->word] = (config[field->word] & ~field->mask) | bits;
	return true;
}

uint64_t field_get(const struct event_field *field,
		   const uint64_t config[CONFIG_WORDS])
{
	uint64_t value = 0, bit = 1;
	for (uint64_t mask = field->mask; mask; mask &= mask - 1, bit <<= 1)
		value |= config[field->word] & mask & -mask ? bit : 0;
	return value;
}

bool parse_term(char *term, uint64_t *value_ret, struct problem *problem)
{
	char *value = strchr(term, '=');
	*value_ret = 1;
	if (!value)
		return true;
	*value++ = '\0';
	return number_parse_prefixed(value, value_ret) ||
	       problem_set(problem,
			   "%s: '%s' is not a number (decimal, or hex with 0x)",
			   term, value);
}

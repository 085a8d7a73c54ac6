// A counter's entry has gprofng's fields, separated by colons. Settings for
// which gprofng has no field are appended to `int_name` as ~attribute=value. In
// a name, a byte that would be taken for a separator is written as %XX.
#include "common/safe/descriptor/counter_item.h"

#include <linux/perf_event.h>
#include <string.h>

#include "common/safe/descriptor/generic_event.h"
#include "common/safe/macros.h"

enum {
	DEFAULT_PERIOD = 30001,
	// gprofng has two forms of entry, and the longer one starts with the
	// event's type. The short form has at most 7 colons, and the long form
	// at least 9.
	MIN_COLONS_WITH_TYPE = 9,
};

enum setting {
	SETTING_CONFIG1,
	SETTING_CONFIG2,
	SETTING_PRECISE,
	SETTING_SYSTEM,
	SETTING_USER,
	SETTING_COUNT,
};

struct attribute {
	const char *text;
	uint64_t max;
	// The field's lowest bit in a raw x86 event code.
	unsigned shift;
};

static const struct attribute settings[SETTING_COUNT] = {
	[SETTING_CONFIG1] = { .text = "~config1=", .max = UINT64_MAX },
	[SETTING_CONFIG2] = { .text = "~config2=", .max = UINT64_MAX },
	[SETTING_PRECISE] = { .text = "~precise=", .max = 3 },
	[SETTING_SYSTEM] = { .text = "~system=", .max = 1 },
	[SETTING_USER] = { .text = "~user=", .max = 1 },
};

static const struct attribute raw_fields[] = {
	{ "~umask=", 0xff, 8 }, { "~edge=", 1, 18 },	 { "~any=", 1, 21 },
	{ "~inv=", 1, 23 },	{ "~cmask=", 0xff, 24 },
};

struct given_settings {
	bool present[SETTING_COUNT];
	uint64_t values[SETTING_COUNT];
};

uint8_t counter_default_precision(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ? 2 : 0;
}

// The index of the attribute that starts `text`, or `count`.
static size_t attribute_at(const char *text, const struct attribute *known,
			   size_t count)
{
	size_t i = 0;
	while (i < count &&
	       strncmp(text, known[i].text, strlen(known[i].text)) != 0)
		i++;
	return i;
}

static char take_name_byte(struct cursor *c)
{
	const char *at = c->text + c->at++;
	if (*at != '%' || digit_value(at[1]) > 15 || digit_value(at[2]) > 15)
		return *at;
	c->at += 2;
	return (char)(digit_value(at[1]) << 4 | digit_value(at[2]));
}

// Reads a name and the colon after it. If `given` is not NULL, the
// ~attribute=value settings are stored there and left out of the name.
static bool parse_name(struct cursor *c, char name[MAX_COUNTER_NAME],
		       struct given_settings *given)
{
	size_t length = 0;
	while (!strchr(":;", cursor_peek(c))) {
		size_t i =
			attribute_at(c->text + c->at, settings, SETTING_COUNT);
		if (given && i < SETTING_COUNT) {
			if (given->present[i])
				return cursor_fail(c, "repeated attribute");
			c->at += strlen(settings[i].text);
			if (!cursor_u64(c, settings[i].max, &given->values[i]))
				return false;
			if (!strchr("~:;", cursor_peek(c)))
				return cursor_fail(c, "expected ':'");
			given->present[i] = true;
			continue;
		}
		if (length == MAX_COUNTER_NAME - 1)
			return cursor_fail(c, "counter name is too long");
		name[length] = take_name_byte(c);
		if (!name[length++])
			return cursor_fail(c, "counter name holds a NUL");
	}
	name[length] = '\0';
	return cursor_expect(c, ':');
}

// Reads the fields `name` and `int_name`. If one is empty, it takes the value
// of the other. `*source_ret` is left at the field that `int_name` came from,
// for error messages.
static bool parse_names(struct cursor *c, struct counter_entry *entry,
			struct given_settings *given, struct cursor *source_ret)
{
	struct cursor first = *c;
	if (!parse_name(c, entry->name, NULL))
		return false;
	struct cursor second = *c;
	*source_ret = second;
	if (cursor_accept(c, ':')) {
		*source_ret = first;
		if (!parse_name(&first, entry->int_name, given))
			return false;
	} else if (!parse_name(c, entry->int_name, given)) {
		return false;
	}
	if (!entry->int_name[0])
		return cursor_fail(source_ret, "counter has no name");
	return entry->name[0] || parse_name(&second, entry->name, NULL);
}

// Reads a raw event code such as "0xc0", "192" or "rc0", and any fields such as
// "~umask=1" that follow it.
static bool parse_raw_code(const char *int_name, uint64_t *ret)
{
	struct descriptor_fault unused;
	struct cursor c = { .text = int_name, .fault = &unused };
	if (!(cursor_accept(&c, 'r') ? cursor_digits(&c, 16, UINT64_MAX, ret)
				     : cursor_u64(&c, UINT64_MAX, ret)))
		return false;
	while (cursor_peek(&c)) {
		size_t i = attribute_at(int_name + c.at, raw_fields,
					ARRAY_SIZE(raw_fields));
		if (i == ARRAY_SIZE(raw_fields))
			return false;
		const struct attribute *field = &raw_fields[i];
		c.at += strlen(field->text);
		uint64_t value = 0;
		if (!cursor_u64(&c, field->max, &value))
			return false;
		*ret &= ~(field->max << field->shift);
		*ret |= value << field->shift;
	}
	return true;
}

// Works out the event of an entry that came with only a name.
static bool derive_event(struct counter_entry *entry)
{
	entry->type = PERF_TYPE_RAW;
	if (parse_raw_code(entry->int_name, &entry->config))
		return true;
	const struct generic_event *event =
		generic_event_find(entry->int_name, strlen(entry->int_name));
	// gprofng sends a portable name such as "cycles" with an `int_name`
	// from its own tables, which we may not know. Go by the portable name
	// then.
	if (!event && !strchr(entry->int_name, '~')) {
		event = generic_event_find(entry->name, strlen(entry->name));
		if (event && event->modes != MODES_ANY)
			return false;
	}
	if (!event)
		return false;
	entry->type = event->type;
	entry->config = event->config;
	return true;
}

// The settings of an entry that gives none. An event counts in user mode,
// except that one which only happens in the kernel, such as a context switch,
// needs kernel mode or it would read zero.
static void default_settings(const struct counter_entry *entry,
			     uint64_t values[SETTING_COUNT])
{
	const struct generic_event *event =
		generic_event_find(entry->int_name, strlen(entry->int_name));
	enum event_modes modes = event ? event->modes : MODES_ANY;
	values[SETTING_CONFIG1] = values[SETTING_CONFIG2] = 0;
	values[SETTING_PRECISE] = counter_default_precision(entry->type);
	values[SETTING_SYSTEM] = modes == MODES_KERNEL || modes == MODES_BOTH;
	values[SETTING_USER] = modes != MODES_KERNEL;
}

static void apply_settings(struct counter_entry *entry,
			   const struct given_settings *given)
{
	uint64_t values[SETTING_COUNT];
	default_settings(entry, values);
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		if (given->present[i])
			values[i] = given->values[i];
	}
	entry->config1 = values[SETTING_CONFIG1];
	entry->config2 = values[SETTING_CONFIG2];
	entry->precise_ip = (uint8_t)values[SETTING_PRECISE];
	entry->count_kernel = values[SETTING_SYSTEM];
	entry->count_user = values[SETTING_USER];
}

static bool starts_with_type(const struct cursor *c)
{
	size_t colons = 0;
	for (const char *at = c->text + c->at; !strchr(",;", *at); at++)
		colons += *at == ':';
	return colons >= MIN_COLONS_WITH_TYPE;
}

static bool parse_type(struct cursor *c, struct counter_entry *entry)
{
	uint32_t use_type = 0;
	if (!cursor_u32(c, 1, &use_type) || !cursor_expect(c, ':'))
		return false;
	entry->use_perf_event_type = use_type;
	return cursor_u32(c, UINT32_MAX, &entry->type) &&
	       cursor_expect(c, ':') &&
	       cursor_u64(c, UINT64_MAX, &entry->config) &&
	       cursor_expect(c, ':');
}

// Reads the numeric fields that follow the names, from `reg` to `memop`.
static bool parse_numbers(struct cursor *c, struct counter_entry *entry)
{
	if (!cursor_i32(c, -1, &entry->reg) || !cursor_expect(c, ':') ||
	    !cursor_u64(c, INT64_MAX, &entry->period) || !cursor_expect(c, ':'))
		return false;
	if (!entry->period)
		entry->period = DEFAULT_PERIOD;
	if (cursor_accept(c, 'm') &&
	    !(cursor_u64(c, INT64_MAX, &entry->min_time_ns) &&
	      cursor_expect(c, ':')))
		return false;
	return cursor_u32(c, MAX_COUNTERS - 1, &entry->tag) &&
	       cursor_expect(c, ':') &&
	       cursor_i32(c, INT32_MIN, &entry->timecvt) &&
	       cursor_expect(c, ':') &&
	       cursor_u32(c, UINT32_MAX, &entry->memop);
}

static bool parse_entry(struct cursor *c, struct counter_entry *entry)
{
	struct given_settings given = { 0 };
	struct cursor name;
	if (starts_with_type(c) && !parse_type(c, entry))
		return false;
	if (!parse_names(c, entry, &given, &name) || !parse_numbers(c, entry))
		return false;
	if (!entry->use_perf_event_type && !derive_event(entry))
		return cursor_fail(&name,
				   "neither a generic event nor a raw code");
	apply_settings(entry, &given);
	if (!entry->count_user && !entry->count_kernel)
		return cursor_fail(&name, "counts in neither mode");
	return true;
}

// Two entries may have the same tag only if they have the same name and
// different events. That is how one counter covers both kinds of core of a
// hybrid CPU.
static bool tag_is_sound(const struct descriptor *descriptor,
			 const struct counter_entry *entry)
{
	for (const struct counter_entry *e = descriptor->counters; e < entry;
	     e++) {
		if (e->tag == entry->tag &&
		    (strcmp(e->name, entry->name) != 0 ||
		     (e->type == entry->type && e->config == entry->config)))
			return false;
	}
	return true;
}

bool counter_item_parse(struct cursor *c, struct descriptor *descriptor)
{
	if (cursor_accept(c, '*'))
		descriptor->default_counters = true;
	if (cursor_peek(c) == ';')
		return true;
	do {
		if (descriptor->counter_count == MAX_COUNTER_ENTRIES)
			return cursor_fail(c, "too many counters");
		struct cursor start = *c;
		struct counter_entry *entry =
			&descriptor->counters[descriptor->counter_count++];
		if (!parse_entry(c, entry))
			return false;
		if (!tag_is_sound(descriptor, entry))
			return cursor_fail(&start, "counter's tag is taken");
	} while (cursor_accept(c, ','));
	return true;
}

static void print_name(struct writer *out, const char *name)
{
	for (; *name; name++) {
		uint8_t byte = *name;
		if (byte > ' ' && byte < 0x7f && !strchr(":;,%", byte) &&
		    attribute_at(name, settings, SETTING_COUNT) ==
			    SETTING_COUNT) {
			writer_u8(out, byte);
			continue;
		}
		writer_text(out, byte < 0x10 ? "%0" : "%");
		writer_hex(out, byte);
	}
}

static void print_names(struct writer *out, const struct counter_entry *entry)
{
	uint64_t defaults[SETTING_COUNT];
	default_settings(entry, defaults);
	const uint64_t values[SETTING_COUNT] = {
		[SETTING_CONFIG1] = entry->config1,
		[SETTING_CONFIG2] = entry->config2,
		[SETTING_PRECISE] = entry->precise_ip,
		[SETTING_SYSTEM] = entry->count_kernel,
		[SETTING_USER] = entry->count_user,
	};
	if (strcmp(entry->name, entry->int_name) != 0 ||
	    memcmp(values, defaults, sizeof(values)) != 0)
		print_name(out, entry->name);
	writer_u8(out, ':');
	print_name(out, entry->int_name);
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		if (values[i] == defaults[i])
			continue;
		writer_text(out, settings[i].text);
		writer_text(out, values[i] > 9 ? "0x" : "");
		writer_hex(out, values[i]);
	}
}

static void print_entry(struct writer *out, const struct counter_entry *entry)
{
	writer_text(out, entry->use_perf_event_type ? "1:" : "0:");
	writer_decimal(out, entry->type);
	writer_u8(out, ':');
	writer_decimal(out, entry->config);
	writer_u8(out, ':');
	print_names(out, entry);
	writer_u8(out, ':');
	writer_signed(out, entry->reg);
	writer_u8(out, ':');
	writer_decimal(out, entry->period);
	writer_text(out, ":m");
	writer_decimal(out, entry->min_time_ns);
	writer_u8(out, ':');
	writer_decimal(out, entry->tag);
	writer_u8(out, ':');
	writer_signed(out, entry->timecvt);
	writer_text(out, ":0x");
	writer_hex(out, entry->memop);
}

void counter_item_print(const struct descriptor *descriptor, struct writer *out)
{
	if (descriptor->default_counters)
		writer_u8(out, '*');
	for (size_t i = 0; i < descriptor->counter_count; i++) {
		if (i > 0)
			writer_u8(out, ',');
		print_entry(out, &descriptor->counters[i]);
	}
}

void counter_entry_to_attr(const struct counter_entry *entry,
			   struct perf_event_attr *ret)
{
	*ret = (struct perf_event_attr){
		.type = entry->type,
		.size = sizeof(*ret),
		.config = entry->config,
		.config1 = entry->config1,
		.config2 = entry->config2,
		.exclude_user = !entry->count_user,
		.exclude_kernel = !entry->count_kernel,
		.exclude_hv = !entry->count_user || !entry->count_kernel,
		.precise_ip = entry->precise_ip,
	};
}

#include "hwctables/builder/vendor_json.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/safe/number.h"

enum {
	MAX_VENDOR_FILE = 256 << 20,
	MSR_OFFCORE_0 = 0x1a6,
	MSR_OFFCORE_1 = 0x1a7,
	MSR_LOAD_LATENCY = 0x3f6,
	MSR_FRONTEND = 0x3f7,
};

// One entry of a file, while it is being read.
struct entry {
	struct draft *draft;
	const json_t *own;
	const json_t *standard; // Has the fields that `own` lacks; may be NULL.
	const char *bad_key; // The first whose value is not a number.
};

struct error *vendor_read_text(const char *path, char **ret, size_t *size_ret)
{
	struct error *err =
		file_read(AT_FDCWD, path, MAX_VENDOR_FILE, ret, size_ret);
	size_t mark = err ? 0 : byte_order_mark_length(*ret);
	if (mark) {
		*size_ret -= mark;
		memmove(*ret, *ret + mark, *size_ret + 1);
	}
	return err;
}

struct error *vendor_json_load(const char *path, json_t **ret)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct error *err = vendor_read_text(path, &text, &size);
	if (err)
		return err;
	json_error_t fault;
	*ret = json_loadb(text, size, 0, &fault);
	if (!*ret)
		return error_new("%s:%d: not JSON in UTF-8: %s", path,
				 fault.line, fault.text);
	return NULL;
}

static const json_t *entry_value(const struct entry *entry, const char *key)
{
	const json_t *value = json_object_get(entry->own, key);
	if (!value || json_is_null(value))
		value = json_object_get(entry->standard, key);
	return json_is_null(value) ? NULL : value;
}

static const char *entry_text(const struct entry *entry, const char *key)
{
	return json_string_value(entry_value(entry, key));
}

// The first of a list such as "0xB7, 0xBB"; 0 for an absent key.
static uint64_t entry_number(struct entry *entry, const char *key)
{
	const json_t *value = entry_value(entry, key);
	if (!value || json_is_boolean(value))
		return json_is_true(value);
	double real = json_number_value(value);
	if (json_is_integer(value) && real >= 0)
		return json_integer_value(value);
	if (json_is_real(value) && real >= 0 && real <= UINT32_MAX &&
	    real == (uint32_t)real)
		return (uint32_t)real;
	char word[32], after = ',';
	uint64_t number = 0;
	if (json_is_string(value) &&
	    sscanf(json_string_value(value), " %31[^, ] %c", word, &after) >
		    0 &&
	    after == ',' && number_parse_prefixed(word, &number))
		return number;
	if (!entry->bad_key)
		entry->bad_key = key;
	return 0;
}

uint64_t vendor_json_midr(const json_t *root)
{
	uint64_t id = entry_number(&(struct entry){ .own = root }, "cpuid");
	return id ? (id >> 12) << 24 | 0xf << 16 | (id & 0xfff) << 4 : 0;
}

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

void vendor_json_index(const json_t *root, json_t *dictionary)
{
	for (size_t i = 0; i < json_array_size(root); i++) {
		struct entry entry = { .own = json_array_get(root, i) };
		const char *name = entry_text(&entry, "EventName");
		if (!name)
			name = entry_text(&entry, "MetricName");
		AUTO_FREE char *key = name ? lower_case(name) : NULL;
		if (key)
			json_object_set(dictionary, key,
					json_array_get(root, i));
	}
}

static bool encode_fields(struct entry *entry, struct item *event,
			  struct problem *problem)
{
	uint64_t extension =
		entry_number(entry, "UMaskExt") | entry_number(entry, "UMask2");
	const struct {
		const char *field;
		uint64_t value;
	} fields[] = {
		{ "config", entry_number(entry, "ConfigCode") },
		{ "event", entry_number(entry, "EventCode") },
		{ "umask", entry_number(entry, "UMask") | extension << 8 },
		{ "cmask", entry_number(entry, "CounterMask") },
		{ "edge", entry_number(entry, "EdgeDetect") },
		{ "inv", entry_number(entry, "Invert") },
		{ "any", entry_number(entry, "AnyThread") },
		{ "eq", entry_number(entry, "Equal") },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (fields[i].value &&
		    !layout_set(entry->draft->layout, fields[i].field,
				fields[i].value, event->config, problem))
			return false;
	}
	uint64_t msr = entry_number(entry, "MSRIndex");
	if (msr && msr != MSR_OFFCORE_0 && msr != MSR_OFFCORE_1 &&
	    msr != MSR_LOAD_LATENCY && msr != MSR_FRONTEND)
		return problem_set(problem,
				   "it needs MSR 0x%" PRIx64
				   ", which erprof does not know",
				   msr);
	event->config[1] = msr ? entry_number(entry, "MSRValue") : 0;
	return true;
}

// Intel's files give the events of fixed counters a pseudo-code. Where the same
// event has a code for the general counters, Linux wants that one, and is then
// free to use either kind of counter.
static bool use_general_code(struct item *event)
{
	static const struct {
		const char *name;
		uint64_t config;
	} codes[] = {
		{ "INST_RETIRED.ANY", 0xc0 },
		{ "CPU_CLK_UNHALTED.THREAD", 0x3c },
		{ "CPU_CLK_UNHALTED.CORE", 0x3c },
		{ "CPU_CLK_UNHALTED.THREAD_ANY", 0x20003c },
	};
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (strcasecmp(codes[i].name, event->name) == 0) {
			event->config[0] = codes[i].config;
			return true;
		}
	}
	return false;
}

// Returns the counters that can count this event, as "0,2,3" or "fixed2".
// Returns NULL if four or more can, since that is hardly a constraint.
static const char *read_constraint(struct entry *entry)
{
	const char *text = entry_text(entry, "Counter");
	if (!text || !strpbrk(text, "0123456789"))
		return NULL;
	if (strcasestr(text, "fixed"))
		return draft_format(entry->draft, "fixed%c",
				    *strpbrk(text, "0123456789"));
	size_t commas = 0;
	for (const char *at = text; *at; at++)
		commas += *at == ',';
	return commas < 3 && !text[strspn(text, "0123456789,")] ? text : NULL;
}

static void read_intel_details(struct entry *entry, struct item *event)
{
	if (!use_general_code(event))
		event->counters = read_constraint(entry);
	event->alone = entry_number(entry, "TakenAlone");
	uint64_t pebs = entry_number(entry, "PEBS");
	if (pebs == 2 || entry_number(entry, "CollectPEBSRecord") == 3 ||
	    entry_number(entry, "MSRIndex") == MSR_LOAD_LATENCY)
		event->precision = PRECISION_REQUIRED;
	else if (pebs || entry_number(entry, "Precise"))
		event->precision = PRECISION_OFFERED;
}

static struct error *add_entry(struct entry *entry, struct item event)
{
	struct draft *draft = entry->draft;
	event.description = entry_text(entry, "BriefDescription");
	if (!event.description)
		event.description = entry_text(entry, "PublicDescription");
	event.period = entry_number(entry, "SampleAfterValue");
	struct problem problem;
	bool encoded = encode_fields(entry, &event, &problem);
	if (draft->layout == &layout_intel)
		read_intel_details(entry, &event);
	if (entry->bad_key)
		return error_new("%s: %s is not a number", event.name,
				 entry->bad_key);
	// Linux's files omit EventCode when it is 0, which it is only for
	// Intel's fixed counters. Any other entry without a code is skipped.
	const char *counter = entry_text(entry, "Counter");
	bool is_fixed = draft->layout == &layout_intel &&
			(!counter || strcasestr(counter, "fixed")) &&
			event.config[0] && !event.config[1];
	if (!entry_value(entry, "EventCode") &&
	    !entry_value(entry, "ConfigCode") && !is_fixed)
		draft_skip(draft, event.name, "it has no EventCode");
	else if (encoded)
		draft_add(draft, event);
	else
		draft_skip(draft, event.name, problem.text);
	return NULL;
}

// An entry in the form that Intel's and Linux's files share.
static struct error *read_entry(struct entry *entry, const json_t *dictionary,
				const char *topic)
{
	const char *reference = entry_text(entry, "ArchStdEvent");
	if (reference) {
		AUTO_FREE char *key = lower_case(reference);
		entry->standard = json_object_get(dictionary, key);
		if (!entry->standard)
			return error_new(
				"ArchStdEvent %s is in none of the JSON files "
				"beside mapfile.csv; build from the whole tree",
				reference);
	}
	struct item event = { .name = entry_text(entry, "EventName"),
			      .topic = topic };
	const char *unit = entry_text(entry, "Unit");
	if (unit && starts_with(unit, "cpu_") && table_name_is_valid(unit))
		event.pmu = unit;
	if (entry_value(entry, "MetricName") ||
	    entry_value(entry, "MetricExpr"))
		entry->draft->formula_count++;
	else if (unit && !event.pmu && strcasecmp(unit, "cpu") != 0)
		entry->draft->uncore_count++;
	else if (!event.name)
		return error_new("it has no EventName");
	else
		return add_entry(entry, event);
	return NULL;
}

static struct error *read_arm_entry(struct entry *entry)
{
	uint64_t code = entry_number(entry, "code");
	struct item event = { .name = entry_text(entry, "name"),
			      .description = entry_text(entry, "description") };
	if (!event.name)
		event.name =
			draft_format(entry->draft, "EVENT_0x%02" PRIX64, code);
	if (entry->bad_key)
		return error_new("%s: code is not a number", event.name);
	struct problem problem;
	if (!entry_value(entry, "code"))
		draft_skip(entry->draft,
			   entry_text(entry, "name") ? event.name : "an event",
			   "it has no code, so the PMU cannot count it");
	else if (layout_set(&layout_arm, "event", code, event.config, &problem))
		draft_add(entry->draft, event);
	else
		draft_skip(entry->draft, event.name, problem.text);
	return NULL;
}

static struct error *check_vendor(struct draft *draft, const char *path,
				  const json_t *root,
				  const struct event_layout *layout)
{
	if (layout != draft->layout)
		return error_new("%s is for %s CPUs, and %s is not one; name "
				 "the CPU with --cpu",
				 path, layout == &layout_arm ? "Arm" : "Intel",
				 draft->id);
	uint64_t midr = vendor_json_midr(root);
	const char *own =
		draft_format(draft, MIDR_FORMAT, (unsigned long long)midr);
	if (midr && !cpu_pattern_matches(own, draft->id))
		draft_warn_of_other_cpu(draft, path, own);
	return NULL;
}

struct error *vendor_json_read(struct draft *draft, const char *path,
			       const json_t *root, const json_t *dictionary)
{
	const json_t *intel = json_object_get(root, "Events");
	const json_t *arm = json_object_get(root, "events");
	const json_t *entries = intel ? intel : arm ? arm : root;
	if (!json_is_array(entries))
		return error_new("%s: no list of events, as Intel's, Arm's and "
				 "Linux's files have",
				 path);
	const char *name = lbasename(path), *topic = NULL;
	struct error *err = NULL;
	if (entries == root)
		topic = draft_format(draft, "%.*s", (int)strcspn(name, "."),
				     name);
	else
		err = check_vendor(draft, path, root,
				   intel ? &layout_intel : &layout_arm);
	for (size_t i = 0; !err && i < json_array_size(entries); i++) {
		struct entry entry = { .draft = draft,
				       .own = json_array_get(entries, i) };
		err = entries == arm ? read_arm_entry(&entry)
				     : read_entry(&entry, dictionary, topic);
		if (err)
			err = error_wrap(err, "%s: entry %zu", path, i + 1);
	}
	return err;
}

#include "common/format/counts.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <zlib.h>

#include "common/safe/number.h"
#include "common/safe/perf/counter_plan.h"
#include "common/safe/recording/manifest.h"

// These limit the memory and time that a damaged or hostile file can cost.
enum {
	MAX_STORED_COUNTERS = 4096,
	MAX_CPU = 65535,
};

void counts_deinit(struct counts *counts)
{
	vector_for_each(counter, &counts->counters)
		free(counter->name);
	vector_deinit(&counts->counters);
	vector_deinit(&counts->intervals);
	vector_deinit(&counts->readings);
}

void counts_add_counter(struct counts *counts, const char *name, uint32_t flags,
			uint32_t group)
{
	vector_push(&counts->counters,
		    (struct counts_counter){ xstrdup(name), flags, group });
}

uint32_t counts_flags_of(const struct counter_entry *entry)
{
	// When task-clock and cpu-clock are counted, the kernel includes both
	// user and kernel time, whichever modes were asked for.
	if (counter_entry_is_time(entry))
		return COUNTER_IS_TIME | COUNTER_USER | COUNTER_KERNEL;
	return (entry->count_user ? COUNTER_USER : 0) |
	       (entry->count_kernel ? COUNTER_KERNEL : 0);
}

uint32_t counts_run_count(const struct counts *counts)
{
	size_t count = counts->intervals.count;
	return count ? counts->intervals.items[count - 1].run + 1 : 0;
}

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

int32_t *counts_cpus(const struct counts *counts, size_t *count_ret)
{
	VECTOR(int32_t) cpus = { 0 };
	vector_for_each(reading, &counts->readings) {
		if (reading->cpu != COUNTS_ALL)
			vector_push(&cpus, reading->cpu);
	}
	vector_sort(&cpus, compare_cpus);
	size_t kept = 0;
	vector_for_each(cpu, &cpus) {
		if (!kept || cpus.items[kept - 1] != *cpu)
			cpus.items[kept++] = *cpu;
	}
	*count_ret = kept;
	return cpus.items;
}

// Finds the counter of each name within one group, or within any if `group` is
// NULL. Returns whether all were found.
static bool find_in_group(const struct counts *counts, const uint32_t *group,
			  const char *const *names, size_t name_count,
			  int *counters_ret)
{
	bool has_all = true;
	for (size_t i = 0; i < name_count; i++) {
		counters_ret[i] = -1;
		vector_for_each(counter, &counts->counters) {
			if ((!group || counter->group == *group) &&
			    strcasecmp(counter->name, names[i]) == 0) {
				counters_ret[i] =
					(int)(counter - counts->counters.items);
				break;
			}
		}
		has_all &= counters_ret[i] >= 0;
	}
	return has_all;
}

void counts_find(const struct counts *counts, const char *const *names,
		 size_t name_count, int *counters_ret)
{
	vector_for_each(counter, &counts->counters) {
		if (name_count && strcasecmp(counter->name, names[0]) == 0 &&
		    find_in_group(counts, &counter->group, names, name_count,
				  counters_ret))
			return;
	}
	find_in_group(counts, NULL, names, name_count, counters_ret);
}

// The index of the first item whose leading uint32_t is at least `key`.
static size_t lower_bound(const void *items, size_t count, size_t size,
			  uint32_t key)
{
	return PARTITION_POINT(
		i, 0, count,
		*(const uint32_t *)((const char *)items + i * size) < key);
}

#define LOWER_BOUND(vector, key)                                             \
	lower_bound((vector).items, (vector).count, sizeof(*(vector).items), \
		    key)

struct span {
	size_t start, end;
};

static struct span intervals_in(const struct counts *counts,
				struct counts_scope scope)
{
	struct span span = { 0, counts->intervals.count };
	if (scope.run != COUNTS_ALL) {
		span.start = LOWER_BOUND(counts->intervals, scope.run);
		span.end = LOWER_BOUND(counts->intervals, scope.run + 1U);
	}
	if (scope.interval != COUNTS_ALL) {
		span.start = MAX(span.start, (size_t)scope.interval);
		span.end = MIN(span.end, (size_t)scope.interval + 1);
	}
	return span;
}

static struct span readings_in(const struct counts *counts,
			       struct span intervals)
{
	return (struct span){ LOWER_BOUND(counts->readings, intervals.start),
			      LOWER_BOUND(counts->readings, intervals.end) };
}

static int compare_counter_and_cpu(const void *left, const void *right)
{
	const struct counts_reading *a = left, *b = right;
	return COMPARE(a->counter, b->counter) ?: COMPARE(a->cpu, b->cpu);
}

// Adds up the readings of one counter, which are sorted by CPU. The kernel
// multiplexes counters on each CPU separately, so each CPU's count is scaled by
// its own running time. A CPU on which the counter never ran is assumed to have
// the same rate as the others.
static struct counts_sum sum_of(const struct counts_reading *readings,
				size_t count)
{
	struct counts_sum sum = { 0 };
	uint64_t unseen_ns = 0;
	for (size_t i = 0; i < count;) {
		struct counts_reading cpu = { .cpu = readings[i].cpu };
		for (; i < count && readings[i].cpu == cpu.cpu; i++) {
			cpu.raw += readings[i].raw;
			cpu.enabled_ns += readings[i].enabled_ns;
			cpu.running_ns += readings[i].running_ns;
		}
		sum.raw += cpu.raw;
		sum.enabled_ns += cpu.enabled_ns;
		sum.running_ns += cpu.running_ns;
		if (cpu.running_ns >= cpu.enabled_ns)
			sum.value += (double)cpu.raw;
		else if (cpu.running_ns)
			sum.value += (double)cpu.raw * (double)cpu.enabled_ns /
				     (double)cpu.running_ns;
		else
			unseen_ns += cpu.enabled_ns;
	}
	if (unseen_ns >= sum.enabled_ns && unseen_ns)
		sum.value = NAN;
	else if (unseen_ns)
		sum.value *= (double)sum.enabled_ns /
			     (double)(sum.enabled_ns - unseen_ns);
	return sum;
}

struct counts_sum *counts_sum(const struct counts *counts,
			      struct counts_scope scope)
{
	VECTOR(struct counts_reading) chosen = { 0 };
	struct span span = readings_in(counts, intervals_in(counts, scope));
	for (size_t i = span.start; i < span.end; i++)
		if (scope.cpu == COUNTS_ALL ||
		    scope.cpu == counts->readings.items[i].cpu)
			vector_push(&chosen, counts->readings.items[i]);
	vector_sort(&chosen, compare_counter_and_cpu);

	struct counts_sum *sums =
		XCNEWVEC(struct counts_sum, counts->counters.count);
	for (size_t counter = 0, end = 0; counter < counts->counters.count;
	     counter++) {
		size_t start = end;
		while (end < chosen.count &&
		       chosen.items[end].counter == counter)
			end++;
		if (end > start &&
		    counts->counters.items[counter].flags & COUNTER_SUPPORTED)
			sums[counter] =
				sum_of(chosen.items + start, end - start);
		else
			sums[counter].value = NAN;
	}
	vector_deinit(&chosen);
	return sums;
}

uint64_t counts_elapsed_ns(const struct counts *counts,
			   struct counts_scope scope)
{
	uint64_t elapsed_ns = 0;
	struct span span = intervals_in(counts, scope);
	for (size_t i = span.start; i < span.end; i++)
		elapsed_ns += counts->intervals.items[i].end_ns -
			      counts->intervals.items[i].start_ns;
	return elapsed_ns;
}

void counts_write_counters(const struct counts *counts, FILE *out)
{
	vector_for_each(counter, &counts->counters)
		fprintf(out, "counter: %" PRIu32 " %" PRIu32 " %s\n",
			counter->flags, counter->group, counter->name);
}

// The checksum is taken over the parsed values and not over the file's text,
// since the reader modifies that text in place as it parses it.
static uint32_t checksum_of_counters(const struct counts *counts)
{
	uLong crc = 0;
	vector_for_each(counter, &counts->counters) {
		const uint32_t fields[] = { counter->flags, counter->group };
		crc = crc32_z(crc, (const Bytef *)fields, sizeof(fields));
		crc = crc32_z(crc, (const Bytef *)counter->name,
			      strlen(counter->name));
	}
	return crc;
}

static uint32_t checksum_of_interval(const struct counts *counts,
				     uint32_t interval, uLong crc)
{
	struct span span =
		readings_in(counts, (struct span){ interval, interval + 1 });
	for (size_t i = span.start; i < span.end; i++) {
		const struct counts_reading *r = &counts->readings.items[i];
		const uint64_t fields[] = { r->counter, r->raw, r->enabled_ns,
					    r->running_ns, r->cpu };
		crc = crc32_z(crc, (const Bytef *)fields, sizeof(fields));
	}
	const struct counts_interval *times =
		&counts->intervals.items[interval];
	const uint64_t fields[] = { times->run, times->start_ns,
				    times->end_ns };
	return crc32_z(crc, (const Bytef *)fields, sizeof(fields));
}

// An interval's own line is written after its readings. A reader ignores
// readings that no such line follows, so a file that was cut short has no half
// interval.
void counts_write_interval(const struct counts *counts, uint32_t interval,
			   FILE *out)
{
	struct span span =
		readings_in(counts, (struct span){ interval, interval + 1 });
	for (size_t i = span.start; i < span.end; i++) {
		const struct counts_reading *reading =
			&counts->readings.items[i];
		fprintf(out,
			"reading: %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64,
			reading->counter, reading->raw, reading->enabled_ns,
			reading->running_ns);
		if (reading->cpu != COUNTS_ALL)
			fprintf(out, " %" PRId32, reading->cpu);
		fputc('\n', out);
	}
	fprintf(out, "checksum: %" PRIu32 "\n",
		checksum_of_interval(counts, interval,
				     checksum_of_counters(counts)));
	const struct counts_interval *times =
		&counts->intervals.items[interval];
	fprintf(out, "interval: %" PRIu32 " %" PRIu64 " %" PRIu64 "\n",
		times->run, times->start_ns, times->end_ns);
}

// Takes up to `max` numbers, each with the blank after it.
static size_t take_numbers(const char **text, uint64_t *numbers, size_t max)
{
	size_t count = 0;
	while (count < max && digit_value(**text) < 10) {
		if (!number_take(text, 10, &numbers[count]) ||
		    numbers[count++] > INT64_MAX || (**text && **text != ' '))
			return 0;
		*text += **text == ' ';
	}
	return count;
}

static bool parse_counter(const char *text, struct counts *counts)
{
	uint64_t field[2];
	if (take_numbers(&text, field, 2) != 2 || !*text ||
	    counts->counters.count == MAX_STORED_COUNTERS ||
	    counts->intervals.count)
		return false;
	counts_add_counter(counts, text, field[0], field[1]);
	return true;
}

static bool parse_reading(const char *text, struct counts *counts)
{
	uint64_t field[5] = { 0 };
	size_t count = take_numbers(&text, field, 5);
	if (count < 4 || field[0] >= counts->counters.count ||
	    field[4] > MAX_CPU)
		return false;
	struct counts_reading reading = {
		.interval = counts->intervals.count,
		.counter = field[0],
		.raw = field[1],
		.enabled_ns = field[2],
		.running_ns = field[3],
		.cpu = count == 5 ? (int32_t)field[4] : COUNTS_ALL,
	};
	vector_push(&counts->readings, reading);
	return true;
}

// The checksum that the next interval should have. It is not known in files of
// format 1.0, which have no checksums.
struct expectation {
	bool is_known;
	uint64_t checksum; // Of the next interval.
	uint32_t of_counters;
};

static bool parse_interval(const char *text, struct expectation *expected,
			   struct counts *counts)
{
	uint64_t field[3], runs = counts_run_count(counts);
	if (take_numbers(&text, field, 3) != 3 || field[1] > field[2] ||
	    (field[0] != runs && field[0] + 1 != runs))
		return false;
	vector_push(&counts->intervals,
		    (struct counts_interval){ field[0], field[1], field[2] });
	size_t index = counts->intervals.count - 1;
	if (!index)
		expected->of_counters = checksum_of_counters(counts);
	if (!expected->is_known ||
	    expected->checksum ==
		    checksum_of_interval(counts, index, expected->of_counters))
		return true;
	counts->intervals.count--;
	return false;
}

bool counts_parse(char *text, struct counts *ret)
{
	*ret = (struct counts){ 0 };
	bool sound = true;
	struct expectation expected = { 0 };
	const char *key, *value;
	while (sound && manifest_next(&text, &key, &value)) {
		if (strcmp(key, "counter") == 0)
			sound = parse_counter(value, ret);
		else if (strcmp(key, "reading") == 0)
			sound = parse_reading(value, ret);
		else if (strcmp(key, "interval") == 0)
			sound = parse_interval(value, &expected, ret);
		else if (strcmp(key, "checksum") == 0)
			sound = expected.is_known =
				take_numbers(&value, &expected.checksum, 1);
	}
	size_t whole = LOWER_BOUND(ret->readings, ret->intervals.count);
	sound &= whole == ret->readings.count;
	ret->readings.count = whole;
	return sound;
}

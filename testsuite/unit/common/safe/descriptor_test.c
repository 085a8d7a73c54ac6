#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "common/safe/descriptor/descriptor.h"
#include "testsuite/unit/unit.h"

static struct descriptor parsed, made;
static char text[2 * MAX_DESCRIPTOR_SIZE];

static void parse(const char *input)
{
	struct descriptor_fault fault;
	bool sound = descriptor_parse(input, &parsed, &fault);
	ck_assert_msg(sound, "%.200s: %zu: %s", input, fault.position,
		      fault.reason);
}

static const char *print(const struct descriptor *descriptor)
{
	struct writer out = writer_of(text, sizeof(text));
	descriptor_print(descriptor, &out);
	return writer_string(&out);
}

static const char *const from_gprofng[] = {
	"p:10007;S:1;F:3;a:on;",
	"H:0;S:1;F:3;a:on;",
	"p:10007;s:-1,3;S:1;F:3;a:on;",
	"p:10007;i:;S:1;F:7;a:on;",
	"g:12;d:10p;p:10007;t:2:5;S:1;L:20;j:1;F:3;a:on;",
	"h:1:1:2::page-faults:-1:100:m0:0:0:0x0;",
	("h:*1:0:0::cycles:-1:30001:m10000000:0:1:0x0,"
	 "1:0:1:insts:instructions:-1:30001:m10000000:1:0:0x0;"),
};

START_TEST(gprofng_descriptors_print_as_they_were_read)
{
	parse(from_gprofng[_i]);
	ck_assert_str_eq(print(&parsed), from_gprofng[_i]);
}
END_TEST

START_TEST(short_form_takes_its_event_from_the_name)
{
	parse("P:/usr;Z:a:b;h:insts::-1:010:0:0:0,"
	      ":0xd1~umask=0x20~system=1~user=0:2:7:m5:1:-3:0x203,"
	      ":cs:-1:1:2:0:0,branches:a-models-name:-1:1:3:0:0;");
	ck_assert_uint_eq(parsed.counter_count, 4);
	ck_assert_uint_eq(parsed.counters[3].config,
			  PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	struct perf_event_attr attr;
	counter_entry_to_attr(&parsed.counters[0], &attr);
	ck_assert_uint_eq(attr.type, PERF_TYPE_HARDWARE);
	ck_assert_uint_eq(attr.config, PERF_COUNT_HW_INSTRUCTIONS);
	ck_assert(attr.exclude_kernel && !attr.exclude_user);
	ck_assert_uint_eq(parsed.counters[0].period, 8);

	counter_entry_to_attr(&parsed.counters[1], &attr);
	ck_assert_uint_eq(attr.type, PERF_TYPE_RAW);
	ck_assert_uint_eq(attr.config, 0x20d1);
	ck_assert(!attr.exclude_kernel && attr.exclude_user);
	ck_assert_str_eq(parsed.counters[1].name,
			 "0xd1~umask=0x20~system=1~user=0");
	ck_assert(parsed.counters[2].count_kernel);
}
END_TEST

// The fault is just after the '^'.
static const char *const faulty[] = {
	"p^4000;",
	"p:4000^",
	"p:^x;",
	"p:^99999999999;",
	"p:1;^;",
	"t:5:^2;",
	"h:1:0:0::cycles:-^2:1:m0:0:0:0x0;",
	"h:1:0:0::cycles:-1:1:m0:^48:0:0x0;",
	"h:1:0:0::cycles:-1:1:m0:0:0:0x0^z;",
	"h:1:0:0:^::-1:1:m0:0:0:0x0;",
	"h::^nonsense:-1:1:m0:0:0:0x0;",
	"h::^cycles~user=0:-1:1:m0:0:0:0x0;",
	"h::cycles:-1:1:0:0:0,^:insts:-1:1:0:0:0;",
};

START_TEST(a_fault_has_its_position_and_collects_nothing)
{
	size_t position = strcspn(faulty[_i], "^");
	snprintf(text, sizeof(text), "%.*s%s", (int)position, faulty[_i],
		 faulty[_i] + position + 1);
	struct descriptor_fault fault;
	ck_assert(!descriptor_parse(text, &parsed, &fault));
	ck_assert_uint_eq(fault.position, position);
	ck_assert(!parsed.clock_period_us && !parsed.counter_count);
}
END_TEST

// Zero half of the time, and otherwise of any size up to `bits`.
static uint64_t random_bits(uint64_t *seed, unsigned bits)
{
	uint64_t choice = unit_random(seed);
	return choice & 1 ? unit_random(seed) >> (63 - choice / 2 % bits) : 0;
}

static void random_name(uint64_t *seed, char *name)
{
	static const char *const pieces[] = {
		":",	     ";", ",", "%",  "%3a",  "~",      "~user=0",
		"~config1=", "*", " ", "\n", "\xff", "cycles", "cs"
	};
	memset(name, 0, MAX_COUNTER_NAME);
	for (uint64_t n = 1 + random_bits(seed, 4); n > 0; n--)
		name = stpcpy(name,
			      pieces[unit_random(seed) % ARRAY_SIZE(pieces)]);
}

static void random_entry(uint64_t *seed, struct counter_entry *entry)
{
	random_name(seed, entry->name);
	memcpy(entry->int_name, entry->name, MAX_COUNTER_NAME);
	if (unit_random(seed) % 2)
		random_name(seed, entry->int_name);
	entry->use_perf_event_type = true;
	entry->type = random_bits(seed, 32);
	entry->config = random_bits(seed, 64);
	entry->config1 = random_bits(seed, 64);
	entry->config2 = random_bits(seed, 64);
	entry->count_kernel = random_bits(seed, 1);
	entry->count_user = !entry->count_kernel || random_bits(seed, 1);
	entry->precise_ip = random_bits(seed, 2);
	entry->reg = (int32_t)random_bits(seed, 31) - 1;
	entry->period = 1 + random_bits(seed, 62);
	entry->min_time_ns = random_bits(seed, 63);
	entry->timecvt = (int32_t)unit_random(seed);
	entry->memop = random_bits(seed, 32);
}

static void random_descriptor(uint64_t *seed, struct descriptor *d)
{
	memset(d, 0, sizeof(*d));
	d->clock_period_us = random_bits(seed, 32);
	d->counter_count = unit_random(seed) % (MAX_COUNTERS + 1);
	for (uint32_t i = 0; i < d->counter_count; i++) {
		random_entry(seed, &d->counters[i]);
		d->counters[i].tag = i;
	}
	d->default_counters = d->counter_count && random_bits(seed, 1);
	d->sample_signal = (int)random_bits(seed, 6);
	d->pause_signal = (int)random_bits(seed, 6);
	d->start_paused = random_bits(seed, 1);
	d->window_start_ms = random_bits(seed, 30);
	uint64_t length = random_bits(seed, 30);
	d->window_end_ms = length ? d->window_start_ms + length : 0;
	d->usage_period_s = random_bits(seed, 32);
	d->size_limit_mb = random_bits(seed, 40);
	d->follow = unit_random(seed) % 3;
	d->trace_heap = random_bits(seed, 1);
	d->trace_io = random_bits(seed, 1);
	d->wall = random_bits(seed, 1);
	d->unfiltered = random_bits(seed, 1);
}

START_TEST(random_descriptors_round_trip_and_damage_stays_in_bounds)
{
	uint64_t seed = 2;
	for (int i = 0; i < 300; i++) {
		random_descriptor(&seed, &made);
		parse(print(&made));
		ck_assert_mem_eq(&parsed, &made, sizeof(made));

		size_t length = strlen(text);
		text[unit_random(&seed) % length] = ":;,~%0x\0"[i % 8];
		struct descriptor_fault fault;
		if (!descriptor_parse(text, &parsed, &fault))
			ck_assert_uint_le(fault.position, strlen(text));
	}
}
END_TEST

SUITE(descriptor)
{
	tcase_add_loop_test(tests, gprofng_descriptors_print_as_they_were_read,
			    0, ARRAY_SIZE(from_gprofng));
	tcase_add_test(tests, short_form_takes_its_event_from_the_name);
	tcase_add_loop_test(tests,
			    a_fault_has_its_position_and_collects_nothing, 0,
			    ARRAY_SIZE(faulty));
	tcase_add_test(
		tests,
		random_descriptors_round_trip_and_damage_stays_in_bounds);
}

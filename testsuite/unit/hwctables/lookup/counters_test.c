#include <linux/perf_event.h>

#include "common/base/alloc.h"
#include "hwctables/lookup/catalog.h"
#include "testsuite/unit/unit.h"

static struct counter_list list;
static struct problem problem;

static bool add(const char *argument)
{
	setenv("ERPROF_TABLES", "/nonexistent", 1);
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	ck_assert(catalog_open("GenuineIntel-6-3C-3", &catalog, &problem));
	return counter_list_add(&list, catalog, argument, &problem);
}

static void clear(void)
{
	memset(&list, 0, sizeof(list));
}

// The numbers of linux/perf_event.h, written out.
static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} encodings[] = {
	{ "cycles", 0, 0 },
	{ "usr_time", 0, 0 },
	{ "sys_time", 0, 0 },
	{ "INSTS", 0, 1 },
	{ "cache-references", 0, 2 },
	{ "cache-misses", 0, 3 },
	{ "branches", 0, 4 },
	{ "branch-misses", 0, 5 },
	{ "bus-cycles", 0, 6 },
	{ "stalled-cycles-frontend", 0, 7 },
	{ "stalled-cycles-backend", 0, 8 },
	{ "ref-cycles", 0, 9 },
	{ "cpu-clock", 1, 0 },
	{ "task-clock", 1, 1 },
	{ "page-faults", 1, 2 },
	{ "context-switches", 1, 3 },
	{ "cpu-migrations", 1, 4 },
	{ "minor-faults", 1, 5 },
	{ "major-faults", 1, 6 },
	{ "alignment-faults", 1, 7 },
	{ "emulation-faults", 1, 8 },
	{ "L1-dcache-loads", 3, 0 },
	{ "L1-dcache-load-misses", 3, 0x10000 },
	{ "L1-dcache-stores", 3, 0x100 },
	{ "L1-dcache-store-misses", 3, 0x10100 },
	{ "L1-dcache-prefetches", 3, 0x200 },
	{ "L1-icache-loads", 3, 1 },
	{ "L1-icache-load-misses", 3, 0x10001 },
	{ "LLC-prefetch-misses", 3, 0x10202 },
	{ "dTLB-loads", 3, 3 },
	{ "dTLB-load-misses", 3, 0x10003 },
	{ "iTLB-loads", 3, 4 },
	{ "iTLB-load-misses", 3, 0x10004 },
	{ "branch-load-misses", 3, 0x10005 },
	{ "node-stores", 3, 0x106 },
	{ "r1c2", 4, 0x1c2 },
	{ "0xc0", 4, 0xc0 },
	{ "dcm", 4, 0x151 },
	{ "idq.ms_uops~cmask=1", 4, 0x1003079 },
	{ "0xd1~umask=0x20~inv=1/2", 4, 0x8020d1 },
	{ "cpu/event=0xd1,umask=32,edge/", 4, 0x420d1 },
	{ "cpu/L1D.REPLACEMENT,cmask=2/u", 4, 0x2000151 },
};

START_TEST(names_have_the_kernels_encodings)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		clear();
		ck_assert_msg(add(encodings[i].name), "%s", problem.text);
		ck_assert_msg(
			list.entry_count == 1 &&
				list.entries[0].type == encodings[i].type &&
				list.entries[0].config == encodings[i].config,
			"%s", encodings[i].name);
	}
}
END_TEST

// Each counter as "name modes period least-milliseconds".
static const char *const grammar[][2] = {
	{ "cycles,insts", "cycles u 1000003 10; insts u 1000003 10; " },
	{ "cycles,,insts", "cycles u 1000003 10; insts u 1000003 10; " },
	{ " cycles , insts lo,",
	  "cycles u 1000003 10; insts u 10000031 100; " },
	{ "cycles,hi,insts,1000003", "cycles u 100001 1; insts u 1000003 0; " },
	{ "cycles,0x100,,0x3c,7", "cycles u 256 0; 0x3c u 7 0; " },
	{ "cycles,5,CYCLES,6", "CYCLES u 6 0; " },
	{ "sys_time,1,cs,1", "sys_time k 1 0; cs uk 1 0; " },
	{ "insts:k,1,insts:ukp,1", "insts:k k 1 0; insts:ukp uk 1 0; " },
	{ "-cycles~system=1/0,1,r8~user=0,1",
	  "cycles~system=1 uk 1 0; r8~user=0 k 1 0; " },
	{ "cpu/event=1,umask=2/k,9,cpu/event=3,name=x,period=8/",
	  "cpu/event=1,umask=2/k k 9 0; x u 8 0; " },
	{ "lo", "cycles u 10000031 100; insts u 10000031 100; llm u 100071 "
		"100; br_msp u 100071 100; " },
};

START_TEST(the_grammar_gives_names_modes_and_rates)
{
	clear();
	ck_assert(add("dcm,icm") && add("off"));
	ck_assert_msg(add(grammar[_i][0]), "%s", problem.text);
	char text[512] = "", *end = text;
	for (size_t i = 0; i < list.entry_count; i++) {
		const struct counter_entry *e = &list.entries[i];
		ck_assert_uint_eq(e->tag, i);
		end += snprintf(end, text + sizeof(text) - end,
				"%s %s%s %llu %llu; ", e->name,
				e->count_user ? "u" : "",
				e->count_kernel ? "k" : "",
				(unsigned long long)e->period,
				e->min_time_ns / NS_PER_MS);
	}
	ck_assert_str_eq(text, grammar[_i][1]);
}
END_TEST

static const char *const mistakes[][2] = {
	{ "cylces", "did you mean 'cycles'" },
	{ "cycles,0", "not a rate" },
	{ "cycles,-5", "not a rate" },
	{ "cycles,1e6", "not a rate" },
	{ "cycles,2147483648", "not a rate" },
	{ "cycles,hi,lo", "follows no counter" },
	{ "cycles:x", "unknown modifier" },
	{ "cycles~cmask=1", "not ~cmask" },
	{ "dcm~cmask=256", "does not fit" },
	{ "dcm~cmask=1~cmask=1", "twice" },
	{ "dcm~", "~NAME=VALUE" },
	{ "cycles~user=0~system=0", "neither" },
	{ "cs:u", "only in the kernel" },
	{ "cycles/0,insts/0", "register 0" },
	{ "cpu/event=1", "both slashes" },
	{ "nowhere/event=1/", "no PMU 'nowhere'" },
	{ "cpu/event=1,name=x/,cpu/event=2,name=x/", "two different counters" },
	{ " ,", "no counter" },
	{ "r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd,re,rf,r10,r11,r12,r13,r14,"
	  "r15",
	  "'r15' is beyond the limit of 20" },
};

START_TEST(a_mistake_is_named)
{
	clear();
	ck_assert(!add(mistakes[_i][0]));
	ck_assert_msg(strstr(problem.text, mistakes[_i][1]), "%s",
		      problem.text);
}
END_TEST

START_TEST(whatever_is_accepted_survives_the_descriptor)
{
	static const char *const pieces[] = {
		"cycles", "dcm", "r8", "cpu/", "event=1", "name=a;b:c",
		"/",	  ",",	 ",",  "~",    "~user=1", ":u",
		"hi",	  "7",	 " ",  "="
	};
	static struct descriptor made, parsed;
	static char text[MAX_DESCRIPTOR_SIZE];
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	ck_assert(catalog_open("haswell", &catalog, &problem));
	uint64_t seed = 4, accepted = 0;
	for (int i = 0; i < 1500; i++) {
		char argument[128], *end = argument;
		for (int n = 0; n <= i % 6; n++)
			end = stpcpy(end, pieces[unit_random(&seed) %
						 ARRAY_SIZE(pieces)]);
		clear();
		if (!counter_list_add(&list, catalog, argument, &problem))
			continue;
		accepted++;
		memset(&made, 0, sizeof(made));
		counter_list_to_descriptor(&list, &made);
		struct writer out = writer_of(text, sizeof(text));
		descriptor_print(&made, &out);
		struct descriptor_fault fault;
		ck_assert_msg(
			descriptor_parse(writer_string(&out), &parsed, &fault),
			"%s", argument);
		ck_assert_mem_eq(&made, &parsed, sizeof(made));
	}
	ck_assert_uint_gt(accepted, 100);
}
END_TEST

SUITE(counters)
{
	tcase_add_test(tests, names_have_the_kernels_encodings);
	tcase_add_loop_test(tests, the_grammar_gives_names_modes_and_rates, 0,
			    ARRAY_SIZE(grammar));
	tcase_add_loop_test(tests, a_mistake_is_named, 0, ARRAY_SIZE(mistakes));
	tcase_add_test(tests, whatever_is_accepted_survives_the_descriptor);
}

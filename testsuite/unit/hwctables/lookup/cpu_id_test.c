#include <sys/stat.h>

#include "common/base/alloc.h"
#include "hwctables/lookup/catalog.h"
#include "hwctables/lookup/sysfs_pmu.h"
#include "testsuite/unit/unit.h"

#define X86(number, vendor, family, model, stepping)    \
	"processor\t: " number "\nvendor_id\t: " vendor \
	"\ncpu family\t: " family "\nmodel\t\t: " model \
	"\nmodel name\t: Some CPU @ 2.00GHz\nstepping\t: " stepping "\n\n"
#define ARM(number, variant, part, revision)                                 \
	"processor\t: " number                                               \
	"\nBogoMIPS\t: 48.00\nCPU implementer\t: 0x41\n"                     \
	"CPU architecture: 8\nCPU variant\t: " variant "\nCPU part\t: " part \
	"\nCPU revision\t: " revision "\n\n"

static const char root[] = ".";
static struct cpu_id cpu;
static struct counter_list list;
static struct problem problem;

static void put(const char *name, const char *text)
{
	AUTO_FREE char *path = concat(root, name, NULL);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));
	     *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *file = fopen(path, "we");
	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void use_own_tables(void)
{
	setenv("ERPROF_TABLES", root, 1);
}

static void look_up(const char *argument)
{
	cpu_id_read(root, &cpu);
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	ck_assert(catalog_open_cpu(&cpu, &catalog, &problem));
	memset(&list, 0, sizeof(list));
	ck_assert_msg(counter_list_add(&list, catalog, argument, &problem),
		      "%s", problem.text);
}

static void expect_entry(size_t index, uint32_t tag, uint32_t type,
			 uint64_t config)
{
	ck_assert_uint_eq(list.entries[index].tag, tag);
	ck_assert_uint_eq(list.entries[index].type, type);
	ck_assert_uint_eq(list.entries[index].config, config);
}

static const char *const machines[][2] = {
	{ X86("0", "GenuineIntel", "6", "85", "11"), "GenuineIntel-6-55-B" },
	{ X86("0", "AuthenticAMD", "25", "17", "1"), "AuthenticAMD-25-11-1" },
	{ ARM("0", "0x3", "0xd0c", "1"), "0x00000000413fd0c1" },
	{ "", "unknown" },
};

START_TEST(cpuinfo_gives_the_id)
{
	put("/proc/cpuinfo", machines[_i][0]);
	put(PMU_DIRECTORY "/power/type", "9\n");
	look_up("cycles");
	ck_assert_str_eq(cpu.kinds[0].id, machines[_i][1]);
	ck_assert(cpu.kind_count == 1 && !cpu.kinds[0].pmu[0]);
	expect_entry(0, 0, 0, 0);
}
END_TEST

START_TEST(a_hybrid_cpu_counts_on_each_kind_of_core)
{
	put("/proc/cpuinfo", X86("0", "GenuineIntel", "6", "151", "2") X86(
				     "16", "GenuineIntel", "6", "151", "2"));
	put(PMU_DIRECTORY "/cpu_atom/type", "10\n");
	put(PMU_DIRECTORY "/cpu_atom/cpus", "16-23\n");
	put(PMU_DIRECTORY "/cpu_core/type", "4\n");
	put(PMU_DIRECTORY "/cpu_core/cpus", "0-15\n");
	look_up("insts,BACLEARS.ANY,page-faults,TOPDOWN_FE_BOUND.ALL");
	ck_assert_uint_eq(list.entry_count, 6);
	expect_entry(0, 0, 0, 0x400000001);
	expect_entry(1, 0, 0, 0xa00000001);
	expect_entry(2, 1, 4, 0x160);
	expect_entry(3, 1, 10, 0x1e6);
	expect_entry(4, 2, 1, 2);
	expect_entry(5, 3, 10, 0x71);
}
END_TEST

START_TEST(big_and_little_cores_get_their_own_tables)
{
	put("/proc/cpuinfo", ARM("0", "0x0", "0xd03", "4"));
	put("/sys/devices/system/cpu/cpu4/regs/identification/midr_el1",
	    "0x00000000410fd082\n");
	put(PMU_DIRECTORY "/armv8_cortex_a53/type", "8\n");
	put(PMU_DIRECTORY "/armv8_cortex_a53/cpus", "0-3\n");
	put(PMU_DIRECTORY "/armv8_cortex_a72/type", "9\n");
	put(PMU_DIRECTORY "/armv8_cortex_a72/cpus", "4-5\n");
	look_up("dcm,INST_SPEC");
	ck_assert_str_eq(cpu.kinds[0].id, "0x00000000410fd034");
	ck_assert_uint_eq(list.entry_count, 3);
	expect_entry(0, 0, 8, 0x03);
	expect_entry(1, 0, 9, 0x03);
	expect_entry(2, 1, 9, 0x1b);
}
END_TEST

START_TEST(sysfs_formats_place_split_fields)
{
	put("/format/event", "config:0-7,32-35\n");
	put("/format/inv", "config:23\n");
	put("/format/ldlat", "config1:0-15\n");
	put("/events/loads", "event=0x28f,inv,ldlat=3\n");
	put("/events/open", "event=0x1,ldlat=?\n");
	uint64_t config[CONFIG_WORDS] = { 0 };
	ck_assert(sysfs_pmu_event(root, "loads", config, &problem));
	ck_assert(config[0] == 0x20080008f && config[1] == 3);
	ck_assert(!sysfs_pmu_event(root, "open", config, &problem));
}
END_TEST

SUITE(cpu_id)
{
	tcase_add_checked_fixture(tests, use_own_tables, NULL);
	tcase_add_loop_test(tests, cpuinfo_gives_the_id, 0,
			    ARRAY_SIZE(machines));
	tcase_add_test(tests, a_hybrid_cpu_counts_on_each_kind_of_core);
	tcase_add_test(tests, big_and_little_cores_get_their_own_tables);
	tcase_add_test(tests, sysfs_formats_place_split_fields);
}

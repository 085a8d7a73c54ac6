#include <stdio.h>
#include <sys/stat.h>

#include "collector/engine/count/pmu_cpus.h"
#include "testsuite/unit/unit.h"

static void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");
	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(a_shared_pmu_is_read_once_for_each_instance)
{
	ck_assert(mkdir("memory", 0700) == 0);
	write_text("memory/type", "17\n");
	write_text("memory/cpumask", "0,4-5\n");

	unsigned shared = 0, other = 0;
	for (int cpu = 0; cpu < 8; cpu++) {
		shared |= (unsigned)pmu_is_read_on_cpu(".", 17, cpu) << cpu;
		other |= (unsigned)pmu_is_read_on_cpu(".", 18, cpu) << cpu;
	}
	ck_assert_uint_eq(shared, 0x31);
	ck_assert_uint_eq(other, 0xff);
}
END_TEST

SUITE(pmu_cpus)
{
	tcase_add_test(tests, a_shared_pmu_is_read_once_for_each_instance);
}

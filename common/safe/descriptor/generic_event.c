#include "common/safe/descriptor/generic_event.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

#define CACHE_EVENT(name, cache, op, result, period, description)          \
	{                                                                  \
		name, PERF_TYPE_HW_CACHE,                                  \
			PERF_COUNT_HW_CACHE_##cache |                      \
				PERF_COUNT_HW_CACHE_OP_##op << 8 |         \
				PERF_COUNT_HW_CACHE_RESULT_##result << 16, \
			period, MODES_ANY, description                     \
	}
#define LOADS(prefix, cache, place)                                          \
	CACHE_EVENT(prefix "-loads", cache, READ, ACCESS, 300007,            \
		    "Reads that reach " place),                              \
		CACHE_EVENT(prefix "-load-misses", cache, READ, MISS, 10007, \
			    "Reads that miss " place)
#define STORES(prefix, cache, place)                                           \
	CACHE_EVENT(prefix "-stores", cache, WRITE, ACCESS, 300007,            \
		    "Writes that reach " place),                               \
		CACHE_EVENT(prefix "-store-misses", cache, WRITE, MISS, 10007, \
			    "Writes that miss " place)
#define PREFETCHES(prefix, cache, place)                                      \
	CACHE_EVENT(prefix "-prefetches", cache, PREFETCH, ACCESS, 30011,     \
		    "Prefetches that reach " place),                          \
		CACHE_EVENT(prefix "-prefetch-misses", cache, PREFETCH, MISS, \
			    10007, "Prefetches that miss " place)

const struct generic_event generic_events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES), 1000003, MODES_ANY, "CPU cycles" },
	{ "usr_time", HARDWARE(CPU_CYCLES), 1000003, MODES_USER,
	  "CPU cycles in user mode" },
	{ "sys_time", HARDWARE(CPU_CYCLES), 1000003, MODES_KERNEL,
	  "CPU cycles in the kernel" },
	{ "instructions", HARDWARE(INSTRUCTIONS), 1000003, MODES_ANY,
	  "Instructions completed" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES), 30011, MODES_ANY,
	  "Cache accesses, usually to the last level" },
	{ "cache-misses", HARDWARE(CACHE_MISSES), 10007, MODES_ANY,
	  "Cache misses, usually of the last level" },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), 300007,
	  MODES_ANY, "Branches completed" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), 10007, MODES_ANY,
	  "Branches predicted wrongly" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), 100003, MODES_ANY,
	  "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), 1000003,
	  MODES_ANY, "Cycles in which fetch and decode supply nothing" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), 1000003,
	  MODES_ANY, "Cycles in which execution accepts nothing" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), 1000003, MODES_ANY,
	  "Cycles of a clock whose frequency never changes" },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), 10000000, MODES_ANY,
	  "Nanoseconds on a CPU, by the CPU's timer" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), 10000000, MODES_ANY,
	  "Nanoseconds on a CPU, by the thread's clock" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), 31, MODES_ANY, "Page faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), 31, MODES_ANY,
	  "Page faults served from memory" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), 1, MODES_ANY,
	  "Page faults that waited for a disk" },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), 1, MODES_BOTH,
	  "Times a thread left its CPU" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), 1, MODES_BOTH,
	  "Times a thread moved to another CPU" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), 1, MODES_ANY,
	  "Unaligned accesses that the kernel repaired" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), 1, MODES_ANY,
	  "Instructions that the kernel emulated" },
	LOADS("L1-dcache", L1D, "the level 1 data cache"),
	STORES("L1-dcache", L1D, "the level 1 data cache"),
	PREFETCHES("L1-dcache", L1D, "the level 1 data cache"),
	LOADS("L1-icache", L1I, "the level 1 instruction cache"),
	PREFETCHES("L1-icache", L1I, "the level 1 instruction cache"),
	LOADS("LLC", LL, "the last-level cache"),
	STORES("LLC", LL, "the last-level cache"),
	PREFETCHES("LLC", LL, "the last-level cache"),
	LOADS("dTLB", DTLB, "the data TLB"),
	STORES("dTLB", DTLB, "the data TLB"),
	PREFETCHES("dTLB", DTLB, "the data TLB"),
	LOADS("iTLB", ITLB, "the instruction TLB"),
	LOADS("branch", BPU, "the branch predictor"),
	LOADS("node", NODE, "this NUMA node's memory"),
	STORES("node", NODE, "this NUMA node's memory"),
	PREFETCHES("node", NODE, "this NUMA node's memory"),
	{ 0 },
};

const struct generic_alias generic_aliases[] = {
	{ "insts", "instructions" },
	{ "cpu-cycles", "cycles" },
	{ "branches", "branch-instructions" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "faults", "page-faults" },
	{ "cs", "context-switches" },
	{ "migrations", "cpu-migrations" },
	// A model's table overrides these with events of its own.
	{ "dcm", "L1-dcache-load-misses" },
	{ "icm", "L1-icache-load-misses" },
	{ "llm", "LLC-load-misses" },
	{ "dtlbm", "dTLB-load-misses" },
	{ "itlbm", "iTLB-load-misses" },
	{ "br_ins", "branch-instructions" },
	{ "br_msp", "branch-misses" },
	{ 0 },
};

static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter | 0x20 : letter;
}

// Compares without regard to case. strncasecmp() will not do, since it follows
// the profiled program's locale.
static bool same_name(const char *known, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (!known[i] || lower(known[i]) != lower(name[i]))
			return false;
	}
	return !known[length];
}

const struct generic_event *generic_event_find(const char *name, size_t length)
{
	for (const struct generic_alias *a = generic_aliases; a->name; a++) {
		if (same_name(a->name, name, length)) {
			name = a->event;
			length = strlen(name);
			break;
		}
	}
	for (const struct generic_event *e = generic_events; e->name; e++) {
		if (same_name(e->name, name, length))
			return e;
	}
	return NULL;
}

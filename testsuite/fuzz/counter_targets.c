// Fuzz targets for the text that chooses events: descriptors, -h, formulas and
// tables.
#include <math.h>
#include <sys/stat.h>

#include "hwctables/builder/check.h"
#include "hwctables/builder/vendor_json.h"
#include "hwctables/study/study.h"
#include "testsuite/fuzz/fuzz.h"

// The preload library must be able to parse the descriptor that `collect`
// prints, and get the same settings from it.
static void check_round_trip(const struct descriptor *descriptor)
{
	static char first[2 * MAX_DESCRIPTOR_SIZE], second[sizeof(first)];
	static struct descriptor again;
	struct writer out = writer_of(first, sizeof(first));
	descriptor_print(descriptor, &out);
	REQUIRE(writer_string(&out));
	struct descriptor_fault fault;
	if (!descriptor_parse(first, &again, &fault))
		fuzz_fail("%s: %zu: %s", first, fault.position, fault.reason);
	out = writer_of(second, sizeof(second));
	descriptor_print(&again, &out);
	REQUIRE(writer_string(&out) && strcmp(first, second) == 0);

	REQUIRE(again.counter_count == descriptor->counter_count);
	for (size_t i = 0; i < again.counter_count; i++) {
		const struct counter_entry *a = &again.counters[i];
		const struct counter_entry *b = &descriptor->counters[i];
		REQUIRE(a->tag < MAX_COUNTERS && a->tag == b->tag);
		REQUIRE(a->type == b->type && a->config == b->config &&
			a->config1 == b->config1 && a->config2 == b->config2);
		REQUIRE(a->count_user == b->count_user &&
			a->count_kernel == b->count_kernel);
		REQUIRE(a->period == b->period);
	}
}

FUZZ_TARGET(descriptor)
{
	static struct descriptor descriptor;
	struct descriptor_fault fault;
	if (descriptor_parse(text, &descriptor, &fault))
		check_round_trip(&descriptor);
	else
		REQUIRE(fault.reason && fault.position <= strlen(text) &&
			!descriptor.counter_count);
}

static struct catalog *choose_catalog(size_t choice)
{
	static const struct cpu_id cpus[] = {
		{ { { "GenuineIntel-6-5E-3", "cpu", 4 } }, 1 },
		{ { { "GenuineIntel-6-97-2", "cpu_core", 4 },
		    { "GenuineIntel-6-97-2", "cpu_atom", 10 } },
		  2 },
		{ { { "AuthenticAMD-25-11-1", "cpu", 4 } }, 1 },
		{ { { "0x00000000410fd0c0", "armv8_pmuv3_0", 8 } }, 1 },
	};
	static struct catalog *catalogs[ARRAY_SIZE(cpus)];
	choice %= ARRAY_SIZE(cpus);
	struct problem problem;
	REQUIRE(catalogs[choice] ||
		catalog_open_cpu(&cpus[choice], &catalogs[choice], &problem));
	return catalogs[choice];
}

// Each line is the argument of a -h.
FUZZ_TARGET(counters)
{
	static struct counter_list list;
	static struct descriptor descriptor;
	memset(&list, 0, sizeof(list));
	list.keep_repeats = input.size & 4;
	struct problem problem;
	for (char *line; (line = strsep(&text, "\n"));) {
		if (!counter_list_add(&list, choose_catalog(input.size), line,
				      &problem)) {
			REQUIRE(problem.text[0]);
			return;
		}
	}
	REQUIRE(list.tag_count <= MAX_NAMED_COUNTERS);
	counter_list_to_descriptor(&list, &descriptor);
	check_round_trip(&descriptor);
}

static double evaluate(const struct formula *formula)
{
	static const double counts[MAX_FORMULA_EVENTS] = { 3, 0, 1e19, 7, NAN };
	REQUIRE(formula_event_count(formula) <= MAX_FORMULA_EVENTS);
	const char *reason = NULL;
	double value = formula_evaluate(formula, counts, &reason);
	REQUIRE(isfinite(value) || (isnan(value) && reason));
	return value;
}

// A study must come back from the manifest as it went in.
static void check_stored_study(const struct study *study)
{
	AUTO_FREE char *definition = study_definition(study);
	AUTO(study_list_deinit) struct study_list list = { 0 };
	struct error *err = study_list_add_formula(&list, NULL, definition);
	if (err)
		fuzz_fail("%s: %s", definition, error_message(err));
	const struct study *again = &list.items[0];
	double a = evaluate(study->formula), b = evaluate(again->formula);
	REQUIRE(a == b || (isnan(a) && isnan(b)));
	REQUIRE(strcmp(study->name, again->name) == 0);
	REQUIRE(study_flags(study, a) == study_flags(again, a));
}

// The input is a list of definitions with ';' between them. Each may use those
// before it.
FUZZ_TARGET(formula)
{
	const struct catalog *catalog = choose_catalog(input.size);
	AUTO(study_list_deinit) struct study_list list = { 0 };
	for (char *definition; (definition = strsep(&text, ";"));)
		fuzz_succeeded(
			study_list_add_formula(&list, catalog, definition));
	vector_for_each(study, &list)
		check_stored_study(study);
}

FUZZ_TARGET(table)
{
	fuzz_write_file("input.table", input);
	check_table("./input.table", stdout);
}

// What is built from a vendor's file must be a table with the same events.
static void check_built_table(const struct draft *draft)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	draft_write(draft, "input", out);
	fclose(out);
	AUTO(table_deinit) struct table table;
	struct problem problem;
	if (!table_parse("built", text, size, &table, &problem))
		fuzz_fail("%s", problem.text);
	vector_for_each(event, &draft->events) {
		const struct item *read =
			table_find(&table, event->pmu ?: "", true, event->name);
		REQUIRE(read && memcmp(read->config, event->config,
				       sizeof(read->config)) == 0);
	}
}

// The input is a JSON file. With a form feed in it, it is a vendor's tree
// instead: the mapfile.csv, the form feed, and then the tree's one JSON file.
FUZZ_TARGET(vendor)
{
	static const char *const cpus[] = { "GenuineIntel-6-97-2",
					    "AuthenticAMD-25-11-0",
					    "0x00000000410fd0c0" };
	const uint8_t *feed = memchr(input.data, '\f', input.size);
	size_t map_size = feed ? feed - input.data + 1 : 0;
	mkdir("tree", 0700);
	mkdir("tree/model", 0700);
	if (feed)
		fuzz_write_file("tree/mapfile.csv",
				(struct bytes){ input.data, map_size - 1 });
	const char *path = feed ? "tree/model/core.json" : "core.json";
	fuzz_write_file(path, (struct bytes){ input.data + map_size,
					      input.size - map_size });

	AUTO(draft_deinit) struct draft draft = { 0 };
	snprintf(draft.id, sizeof(draft.id), "%s",
		 cpus[input.size % ARRAY_SIZE(cpus)]);
	draft.layout = layout_of_cpu(draft.id);
	if (fuzz_succeeded(
		    draft_read_vendor_files(&draft, feed ? "tree" : path)) &&
	    draft.events.count)
		check_built_table(&draft);
}

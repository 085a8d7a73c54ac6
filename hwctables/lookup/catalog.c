#include "hwctables/lookup/catalog.h"

#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/suggest.h"
#include "hwctables/lookup/sysfs_pmu.h"

#define ALL_KINDS ((1U << MAX_CORE_KINDS) - 1)

bool user_table_directory(char *ret, size_t size)
{
	const char *chosen = secure_getenv("ERPROF_TABLES");
	const char *data = secure_getenv("XDG_DATA_HOME");
	const char *home = secure_getenv("HOME");
	if (chosen && chosen[0])
		snprintf(ret, size, "%s", chosen);
	else if (data && data[0])
		snprintf(ret, size, "%s/erprof/tables", data);
	else if (home && home[0])
		snprintf(ret, size, "%s/.local/share/erprof/tables", home);
	else
		return false;
	return true;
}

static unsigned matching_kinds(const struct catalog *catalog,
			       const struct table *table)
{
	unsigned kinds = 0;
	for (size_t i = 0; i < catalog->cpu.kind_count; i++) {
		if (!table->cpu_pattern ||
		    cpu_pattern_matches(table->cpu_pattern,
					catalog->cpu.kinds[i].id))
			kinds |= 1U << i;
	}
	return kinds;
}

// Adds a table for the kinds of core in the mask `kinds`. The catalog takes
// ownership of `table`, and frees it if the mask is empty.
static bool add_table(struct catalog *catalog, struct table *table,
		      unsigned kinds, struct problem *problem)
{
	if (!kinds || catalog->table_count == MAX_CATALOG_TABLES) {
		table_deinit(table);
		return !kinds ||
		       problem_set(problem,
				   "more than %d tables apply to this CPU",
				   MAX_CATALOG_TABLES);
	}
	catalog->kinds_of_table[catalog->table_count] = kinds;
	catalog->tables[catalog->table_count++] = *table;
	return true;
}

static bool add_builtin(struct catalog *catalog,
			const struct builtin_table *builtin, unsigned kinds,
			struct problem *problem)
{
	struct table table;
	bool sound = table_load_builtin(builtin, &table, problem);
	return add_table(catalog, &table, sound ? kinds : 0, problem) && sound;
}

static int is_table_file(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');
	return entry->d_name[0] != '.' && suffix &&
	       strcasecmp(suffix, TABLE_SUFFIX) == 0;
}

static bool add_user_table(struct catalog *catalog, const char *directory,
			   const char *name, struct problem *problem)
{
	char path[PATH_MAX + NAME_MAX + 1];
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	struct table table;
	bool sound = table_read(path, &table, problem);
	unsigned kinds = sound ? matching_kinds(catalog, &table) : 0;
	return add_table(catalog, &table, kinds, problem) && sound;
}

static bool add_user_tables(struct catalog *catalog, struct problem *problem)
{
	char directory[PATH_MAX];
	if (!user_table_directory(directory, sizeof(directory)))
		return true;
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_table_file, alphasort);
	bool sound = true;
	for (int i = 0; i < count; i++) {
		sound = sound && add_user_table(catalog, directory,
						entries[i]->d_name, problem);
		free(entries[i]);
	}
	free(entries);
	return sound;
}

// Each kind of core gets the first built-in table that matches it.
static bool add_model_tables(struct catalog *catalog, struct problem *problem)
{
	unsigned left = (1U << catalog->cpu.kind_count) - 1;
	for (const struct builtin_table *b = builtin_tables; left && b->name;
	     b++) {
		struct table heading;
		bool sound = table_peek_builtin(b, &heading, problem);
		unsigned kinds = 0;
		if (sound && heading.cpu_pattern)
			kinds = left & matching_kinds(catalog, &heading);
		table_deinit(&heading);
		if (!sound ||
		    (kinds && !add_builtin(catalog, b, kinds, problem)))
			return false;
		left &= ~kinds;
	}
	return true;
}

static void add_kind(struct cpu_id *cpu, const char *pmu)
{
	for (size_t i = 0; i < cpu->kind_count; i++) {
		if (strcasecmp(cpu->kinds[i].pmu, pmu) == 0)
			return;
	}
	if (cpu->kinds[0].pmu[0]) {
		if (cpu->kind_count == MAX_CORE_KINDS)
			return;
		cpu->kinds[cpu->kind_count] = cpu->kinds[0];
		cpu->kind_count++;
	}
	struct core_kind *kind = &cpu->kinds[cpu->kind_count - 1];
	snprintf(kind->pmu, sizeof(kind->pmu), "%s", pmu);
	kind->pmu_type = strcasecmp(pmu, "cpu_core") == 0 ? PERF_TYPE_RAW
							  : PMU_TYPE_UNKNOWN;
}

// For a CPU that is not this machine's, sysfs cannot say which kinds of core it
// has. Take them from the PMUs that its tables name.
static void take_kinds_from_tables(struct catalog *catalog)
{
	for (size_t t = 0; t < catalog->table_count; t++) {
		const struct table *table = &catalog->tables[t];
		catalog->kinds_of_table[t] = ALL_KINDS;
		for (size_t i = 0; i < table->item_count; i++) {
			if (table->items[i].pmu)
				add_kind(&catalog->cpu, table->items[i].pmu);
		}
	}
}

static struct catalog *create(const char *id, struct problem *problem)
{
	struct catalog *catalog = calloc(1, sizeof(*catalog));
	if (!catalog) {
		problem_set(problem, "out of memory");
		return NULL;
	}
	catalog->cpu.kind_count = 1;
	catalog->cpu.kinds[0].pmu_type = PERF_TYPE_RAW;
	snprintf(catalog->cpu.kinds[0].id, MAX_CPU_ID, "%s", id);
	catalog->layout = layout_of_cpu(id);
	return catalog;
}

static bool finish(struct catalog *catalog, bool sound, struct catalog **ret,
		   struct problem *problem)
{
	if (!sound || !add_builtin(catalog, builtin_table_find("generic"),
				   ALL_KINDS, problem)) {
		catalog_close(catalog);
		return false;
	}
	if (!catalog->is_this_machine)
		take_kinds_from_tables(catalog);
	*ret = catalog;
	return true;
}

bool catalog_open_cpu(const struct cpu_id *cpu, struct catalog **ret,
		      struct problem *problem)
{
	struct catalog *catalog = create(cpu->kinds[0].id, problem);
	if (!catalog)
		return false;
	catalog->cpu = *cpu;
	catalog->is_this_machine = true;
	for (size_t i = 0;
	     catalog->layout == &layout_arm && i < cpu->kind_count; i++)
		catalog->unimplemented[i] =
			sysfs_pmu_unlisted_codes(cpu->kinds[i].pmu);
	return finish(catalog,
		      add_user_tables(catalog, problem) &&
			      add_model_tables(catalog, problem),
		      ret, problem);
}

bool catalog_open_table(const char *name, struct catalog **ret,
			struct problem *problem)
{
	const struct builtin_table *builtin = builtin_table_find(name);
	struct table table;
	bool sound = builtin ? table_load_builtin(builtin, &table, problem)
			     : table_read(name, &table, problem);
	struct catalog *catalog = sound ? create(table.name, problem) : NULL;
	if (!catalog) {
		table_deinit(&table);
		return false;
	}
	catalog->layout = table.layout;
	bool is_generic = builtin == builtin_table_find("generic");
	sound = add_table(catalog, &table, is_generic ? 0 : ALL_KINDS, problem);
	return finish(catalog, sound, ret, problem);
}

static bool refuse_cpu(const char *cpu, struct problem *problem)
{
	struct suggestion nearest = { .typed = cpu };
	for (const struct builtin_table *b = builtin_tables; b->name; b++)
		suggestion_offer(&nearest, b->name);
	if (nearest.best)
		return problem_set(problem,
				   "unknown CPU '%s'; did you mean '%s'?", cpu,
				   nearest.best);
	return problem_set(
		problem,
		"unknown CPU '%s'; give an id such as GenuineIntel-6-55-4, an "
		"Arm MIDR, or a name from 'hwctable cpus'",
		cpu);
}

bool catalog_open(const char *cpu, struct catalog **ret,
		  struct problem *problem)
{
	if (!cpu) {
		struct cpu_id here;
		cpu_id_read("", &here);
		return catalog_open_cpu(&here, ret, problem);
	}
	if (builtin_table_find(cpu))
		return catalog_open_table(cpu, ret, problem);
	char id[MAX_CPU_ID];
	if (!cpu_id_normalize(cpu, id, sizeof(id)))
		return refuse_cpu(cpu, problem);
	struct catalog *catalog = create(id, problem);
	return catalog && finish(catalog,
				 add_user_tables(catalog, problem) &&
					 add_model_tables(catalog, problem),
				 ret, problem);
}

void catalog_close(struct catalog *catalog)
{
	for (size_t i = 0; catalog && i < catalog->table_count; i++)
		table_deinit(&catalog->tables[i]);
	free(catalog);
}

const char *catalog_cpu(const struct catalog *catalog)
{
	return catalog->cpu.kinds[0].id;
}

const struct item *catalog_find(const struct catalog *catalog, size_t kind,
				bool counter, const char *name)
{
	const struct item *item = NULL;
	for (size_t t = 0; !item && t < catalog->table_count; t++) {
		if (catalog->kinds_of_table[t] >> kind & 1)
			item = table_find(&catalog->tables[t],
					  catalog->cpu.kinds[kind].pmu, counter,
					  name);
	}
	return item;
}

const struct item *catalog_next(const struct catalog *catalog,
				struct catalog_walk *walk)
{
	while (walk->kind < catalog->cpu.kind_count) {
		if (walk->table == catalog->table_count) {
			*walk = (struct catalog_walk){ .kind = walk->kind + 1 };
		} else if (walk->next ==
			   catalog->tables[walk->table].item_count) {
			walk->table++;
			walk->next = 0;
		} else {
			const struct item *item = &catalog->tables[walk->table]
							   .items[walk->next++];
			if (item == catalog_find(catalog, walk->kind,
						 item_is_counter(item),
						 item->name))
				return item;
		}
	}
	return NULL;
}

const char *catalog_default_counters(const struct catalog *catalog)
{
	const struct table *table = catalog->tables;
	// The search always ends, since the generic table has default counters.
	while (!table->default_counters)
		table++;
	return table->default_counters;
}

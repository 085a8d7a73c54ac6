#include "common/format/count_rows.h"

#include <math.h>

#include "common/safe/descriptor/descriptor.h"
#include "common/safe/descriptor/generic_event.h"

#define BOTH_MODES (COUNTER_USER | COUNTER_KERNEL)

static const struct ratio {
	const char *numerator, *denominator;
	double factor;
	const char *name;
} ratios[] = {
	{ "instructions", "cycles", 1, "IPC" },
	{ "cycles", "task-clock", 1, "GHz" },
	{ "branch-misses", "branch-instructions", 100, "% of branches" },
	{ "cache-misses", "cache-references", 100, "% of cache references" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of L1 loads" },
	{ "LLC-load-misses", "LLC-loads", 100, "% of last-level loads" },
	{ "stalled-cycles-frontend", "cycles", 100, "% of cycles" },
	{ "stalled-cycles-backend", "cycles", 100, "% of cycles" },
};

// Whether the counter `name` counts `event`, under any of that event's aliases
// and whatever modifiers follow the name.
static bool is_event(const char *name, const char *event)
{
	const struct generic_event *found =
		generic_event_find(name, strcspn(name, ":~"));
	return found && found == generic_event_find(event, strlen(event));
}

static const struct ratio *find_ratio(const char *numerator,
				      const char *denominator)
{
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (is_event(numerator, ratios[i].numerator) &&
		    is_event(denominator, ratios[i].denominator))
			return &ratios[i];
	return NULL;
}

bool count_rows_have_ratio(const char *numerator, const char *denominator)
{
	return find_ratio(numerator, denominator);
}

static const char *modes_of(const struct counts_counter *counter)
{
	bool user = counter->flags & COUNTER_USER;
	if (counter->flags & COUNTER_KERNEL)
		return user ? "user and kernel" : "kernel";
	return user ? "user" : NULL;
}

// Gives the row its ratio to the first counter that makes a known one with it
// and counts in the same modes. Where the two were also counted in one group,
// that group's counts are used, because they cover the same stretches of time.
static void add_ratio(const struct counts *counts,
		      const struct counts_counter *counter,
		      const struct counts_sum *sums, struct count_row *row)
{
	for (size_t i = 0; i < MIN(counts->counters.count, MAX_COUNTERS); i++) {
		const struct counts_counter *other = &counts->counters.items[i];
		const char *names[] = { counter->name, other->name };
		const struct ratio *ratio = find_ratio(names[0], names[1]);
		if (!ratio || (other->flags ^ counter->flags) & BOTH_MODES)
			continue;
		int found[2];
		counts_find(counts, names, 2, found);
		row->ratio = ratio->factor * sums[found[0]].value /
			     sums[found[1]].value;
		row->ratio_name = ratio->name;
		return;
	}
}

// Converts one of the row's counts to the unit that the table shows.
static double in_row_unit(const struct count_row *row, double count)
{
	return row->is_time ? count / NS_PER_S : count;
}

// `total` is the sum over all the runs, and `elapsed_ns` the mean time of one.
static struct count_row row_of(const struct counts_counter *counter,
			       struct counts_sum total, uint32_t runs,
			       double elapsed_ns)
{
	struct count_row row = {
		.name = counter->name,
		.is_time = counter->flags & COUNTER_IS_TIME,
		.sum = { total.value / runs, (total.raw + runs / 2) / runs,
			 total.enabled_ns / runs, total.running_ns / runs },
		.deviation = NAN,
		.spread_percent = NAN,
		.per_second = total.value / runs * NS_PER_S / elapsed_ns,
		.counted_percent = 100,
		.ratio = NAN,
	};
	row.value = in_row_unit(&row, row.sum.value);
	if (row.is_time) {
		row.ratio = row.per_second / NS_PER_S;
		row.ratio_name = "CPUs";
		row.per_second = NAN;
	}
	// A count that was scaled must not be rounded up to "100.0%".
	if (total.running_ns < total.enabled_ns)
		row.counted_percent = fmin(100.0 * (double)total.running_ns /
						   (double)total.enabled_ns,
					   99.9);
	if (!(counter->flags & COUNTER_SUPPORTED)) {
		row.absence = "not supported";
		return row;
	}
	row.modes = modes_of(counter);
	if (isnan(total.value))
		row.absence = "not scheduled";
	return row;
}

static double square(double value)
{
	return value * value;
}

static void add_deviations(const struct counts *counts,
			   struct counts_scope scope, double elapsed_ns,
			   struct count_rows *table)
{
	size_t count = table->rows.count;
	AUTO_FREE double *squares = XCNEWVEC(double, count);
	double elapsed_squares = 0;
	for (uint32_t run = 0; run < table->run_count; run++) {
		scope.run = (int32_t)run;
		AUTO_FREE struct counts_sum *sums = counts_sum(counts, scope);
		for (size_t i = 0; i < count; i++)
			squares[i] += square(sums[i].value -
					     table->rows.items[i].sum.value);
		elapsed_squares += square(
			(double)counts_elapsed_ns(counts, scope) - elapsed_ns);
	}
	for (size_t i = 0; i < count; i++) {
		struct count_row *row = &table->rows.items[i];
		double deviation = sqrt(squares[i] / (table->run_count - 1));
		row->deviation = in_row_unit(row, deviation);
		row->spread_percent = 100 * deviation / row->sum.value;
	}
	table->elapsed_spread_percent =
		100 * sqrt(elapsed_squares / (table->run_count - 1)) /
		elapsed_ns;
}

static const char *common_modes_of(const struct count_rows *table)
{
	const char *common = NULL;
	vector_for_each(row, &table->rows) {
		if (!row->modes || row->is_time)
			continue;
		if (common && strcmp(common, row->modes) != 0)
			return NULL;
		common = row->modes;
	}
	return common;
}

struct count_rows count_rows_make(const struct counts *counts,
				  struct counts_scope scope)
{
	struct count_rows table = { .run_count = 1,
				    .elapsed_spread_percent = NAN };
	if (scope.run == COUNTS_ALL && scope.interval == COUNTS_ALL)
		table.run_count = MAX(counts_run_count(counts), 1);
	uint64_t total_ns = counts_elapsed_ns(counts, scope);
	double elapsed_ns = total_ns ? (double)total_ns / table.run_count : NAN;
	table.elapsed_s = elapsed_ns / NS_PER_S;

	AUTO_FREE struct counts_sum *sums = counts_sum(counts, scope);
	vector_for_each(counter, &counts->counters) {
		if (counter->flags & COUNTER_COPY)
			break;
		struct count_row row = row_of(counter, sums[table.rows.count],
					      table.run_count, elapsed_ns);
		if (!row.is_time)
			add_ratio(counts, counter, sums, &row);
		vector_push(&table.rows, row);
	}
	if (table.run_count > 1)
		add_deviations(counts, scope, elapsed_ns, &table);
	table.common_modes = common_modes_of(&table);
	return table;
}

void count_rows_deinit(struct count_rows *table)
{
	vector_deinit(&table->rows);
}

struct scope_list count_rows_split(const struct counts *counts,
				   enum count_split split)
{
	size_t count = split == SPLIT_RUN	 ? counts_run_count(counts)
		       : split == SPLIT_INTERVAL ? counts->intervals.count
						 : 1;
	AUTO_FREE int32_t *cpus =
		split == SPLIT_CPU ? counts_cpus(counts, &count) : NULL;
	struct scope_list scopes = { 0 };
	for (int32_t i = 0; (size_t)i < count; i++) {
		struct counts_scope scope = {
			.run = split == SPLIT_RUN ? i : COUNTS_ALL,
			.interval = split == SPLIT_INTERVAL ? i : COUNTS_ALL,
			.cpu = cpus ? cpus[i] : COUNTS_ALL,
		};
		vector_push(&scopes, scope);
	}
	return scopes;
}

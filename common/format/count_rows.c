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

const char *count_modes(const struct counts_counter *counter)
{
	bool user = counter->flags & COUNTER_USER;
	if (counter->flags & COUNTER_KERNEL)
		return user ? "user and kernel" : "kernel";
	return user ? "user" : NULL;
}

static void add_ratio(const struct counts *counts,
		      const struct counts_sum *sums, struct count_row *row)
{
	if (row->counter->flags & COUNTER_IS_TIME) {
		row->ratio = row->per_second / NS_PER_S;
		row->ratio_name = "CPUs";
		return;
	}
	for (size_t i = 0; i < MIN(counts->counters.count, MAX_COUNTERS); i++) {
		const struct counts_counter *other = &counts->counters.items[i];
		const char *names[] = { row->counter->name, other->name };
		const struct ratio *ratio = find_ratio(names[0], names[1]);
		if (!ratio || (other->flags ^ row->counter->flags) & BOTH_MODES)
			continue;
		int found[2];
		counts_find(counts, names, 2, found);
		row->ratio = ratio->factor * sums[found[0]].value /
			     sums[found[1]].value;
		row->ratio_name = ratio->name;
		return;
	}
}

static struct count_row row_of(const struct counts_counter *counter,
			       struct counts_sum total,
			       const struct count_rows *table)
{
	uint32_t runs = table->run_count;
	struct count_row row = {
		.counter = counter,
		.sum = { total.value / runs, (total.raw + runs / 2) / runs,
			 total.enabled_ns / runs, total.running_ns / runs },
		.deviation = NAN,
		.per_second = total.value / runs * NS_PER_S / table->elapsed_ns,
		.counted_percent = 100,
		.ratio = NAN,
	};
	if (total.running_ns < total.enabled_ns)
		row.counted_percent = fmin(100.0 * (double)total.running_ns /
						   (double)total.enabled_ns,
					   99.9);
	if (!(counter->flags & COUNTER_SUPPORTED))
		row.absence = "not supported";
	else if (isnan(total.value))
		row.absence = "not scheduled";
	return row;
}

static double square(double value)
{
	return value * value;
}

static void add_deviations(const struct counts *counts,
			   struct counts_scope scope, struct count_rows *table)
{
	size_t count = table->rows.count;
	AUTO_FREE double *squares = XCNEWVEC(double, count + 1);
	for (uint32_t run = 0; run < table->run_count; run++) {
		scope.run = (int32_t)run;
		AUTO_FREE struct counts_sum *sums = counts_sum(counts, scope);
		for (size_t i = 0; i < count; i++)
			squares[i] += square(sums[i].value -
					     table->rows.items[i].sum.value);
		squares[count] +=
			square((double)counts_elapsed_ns(counts, scope) -
			       table->elapsed_ns);
	}
	for (size_t i = 0; i < count; i++)
		table->rows.items[i].deviation =
			sqrt(squares[i] / (table->run_count - 1));
	table->elapsed_deviation =
		sqrt(squares[count] / (table->run_count - 1));
}

struct count_rows count_rows_make(const struct counts *counts,
				  struct counts_scope scope)
{
	struct count_rows table = { .run_count = 1, .elapsed_deviation = NAN };
	if (scope.run == COUNTS_ALL && scope.interval == COUNTS_ALL)
		table.run_count = MAX(counts_run_count(counts), 1);
	uint64_t elapsed_ns = counts_elapsed_ns(counts, scope);
	table.elapsed_ns =
		elapsed_ns ? (double)elapsed_ns / table.run_count : NAN;

	AUTO_FREE struct counts_sum *sums = counts_sum(counts, scope);
	vector_for_each(counter, &counts->counters) {
		if (counter->flags & COUNTER_COPY)
			break;
		struct count_row row =
			row_of(counter, sums[table.rows.count], &table);
		add_ratio(counts, sums, &row);
		vector_push(&table.rows, row);
	}
	if (table.run_count > 1)
		add_deviations(counts, scope, &table);
	return table;
}

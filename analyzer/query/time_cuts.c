#include "analyzer/query/time_cuts.h"

// Shorter steps would make more pieces than a report can use.
enum {
	MIN_STEP_NS = 10 * NS_PER_US
};

void time_cuts_deinit(struct time_cuts *cuts)
{
	vector_deinit(&cuts->times);
	vector_deinit(&cuts->steps);
}

void time_cuts_add_property(struct time_cuts *cuts,
			    const struct profile *profile,
			    const struct property *property)
{
	if (property == property_find("SAMPLE") ||
	    property == property_find("LABEL"))
		profile_list_boundaries(profile, &cuts->times);
}

static bool uses_time(const struct expression *expression)
{
	vector_for_each(operand, &expression->operands)
		if (uses_time(*operand))
			return true;
	return expression->operation == OP_PROPERTY &&
	       expression->property == property_find("TSTAMP");
}

static bool is_constant(const struct expression *expression)
{
	vector_for_each(operand, &expression->operands)
		if (!is_constant(*operand))
			return false;
	return expression->operation == OP_NUMBER ||
	       (expression->operands.count && expression->operation < OP_LIST);
}

// Each constant beside TSTAMP gives cuts: at its multiples if it divides, and
// otherwise on both sides of it.
static void add_constants(struct time_cuts *cuts, struct query *query,
			  const struct expression *expression, bool divides)
{
	if (!is_constant(expression)) {
		vector_for_each(operand, &expression->operands)
			add_constants(cuts, query, *operand,
				      expression->operation == OP_DIVIDE ||
					      expression->operation ==
						      OP_REMAINDER);
		return;
	}
	struct value value =
		expression_evaluate(expression, query, &(struct event){ 0 });
	if (!value.known || value.number <= 0)
		return;
	if (divides && value.number >= MIN_STEP_NS)
		vector_push(&cuts->steps, value.number);
	vector_push(&cuts->times, value.number);
	vector_push(&cuts->times, (uint64_t)value.number + 1);
}

static void add_properties(struct time_cuts *cuts, struct query *query,
			   const struct expression *expression)
{
	if (expression->operation == OP_PROPERTY)
		time_cuts_add_property(cuts, query->profile,
				       expression->property);
	vector_for_each(operand, &expression->operands)
		add_properties(cuts, query, *operand);
}

void time_cuts_add_expression(struct time_cuts *cuts, struct query *query,
			      const struct expression *expression)
{
	add_properties(cuts, query, expression);
	if (uses_time(expression))
		add_constants(cuts, query, expression, false);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void time_cuts_sort(struct time_cuts *cuts)
{
	vector_sort(&cuts->times, compare_times);
}

uint64_t time_cuts_next(const struct time_cuts *cuts, uint64_t time_ns)
{
	size_t next = PARTITION_POINT(i, 0, cuts->times.count,
				      cuts->times.items[i] <= time_ns);
	uint64_t cut_ns =
		next < cuts->times.count ? cuts->times.items[next] : TIME_NONE;
	vector_for_each(step, &cuts->steps) {
		uint64_t multiple_ns = time_ns - time_ns % *step + *step;
		if (multiple_ns > time_ns)
			cut_ns = MIN(cut_ns, multiple_ns);
	}
	return cut_ns;
}

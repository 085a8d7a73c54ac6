// Evaluates a parsed expression for one event. A value can be unknown, and most
// operators then give an unknown result, like NULL in SQL.
#include "analyzer/query/expression.h"
#include "analyzer/query/stack_test.h"

struct scope {
	struct query *query;
	const struct event *event;
};

static struct value evaluate(const struct expression *expression,
			     struct scope scope);

static struct value operand(const struct expression *expression, size_t index,
			    struct scope scope)
{
	return evaluate(expression->operands.items[index], scope);
}

static struct value divide(enum operation operation, int64_t a, int64_t b)
{
	if (!b)
		return UNKNOWN_VALUE;
	// INT64_MIN / -1 overflows, which raises SIGFPE on x86.
	if (b == -1)
		return known_value(operation == OP_DIVIDE
					   ? (int64_t)(0 - (uint64_t)a)
					   : 0);
	return known_value(operation == OP_DIVIDE ? a / b : a % b);
}

static struct value shift(enum operation operation, int64_t a, int64_t b)
{
	if (b < 0 || b > 63)
		return UNKNOWN_VALUE;
	return known_value(operation == OP_SHIFT_LEFT
				   ? (int64_t)((uint64_t)a << b)
				   : a >> b);
}

// Arithmetic is done unsigned where it could overflow, so that it wraps around.
static struct value calculate(enum operation operation, int64_t a, int64_t b)
{
	switch (operation) {
	case OP_MULTIPLY:
		return known_value((int64_t)((uint64_t)a * (uint64_t)b));
	case OP_ADD:
		return known_value((int64_t)((uint64_t)a + (uint64_t)b));
	case OP_SUBTRACT:
		return known_value((int64_t)((uint64_t)a - (uint64_t)b));
	case OP_DIVIDE:
	case OP_REMAINDER:
		return divide(operation, a, b);
	case OP_SHIFT_LEFT:
	case OP_SHIFT_RIGHT:
		return shift(operation, a, b);
	case OP_LESS:
		return known_value(a < b);
	case OP_LESS_OR_EQUAL:
		return known_value(a <= b);
	case OP_GREATER:
		return known_value(a > b);
	case OP_GREATER_OR_EQUAL:
		return known_value(a >= b);
	case OP_EQUAL:
		return known_value(a == b);
	case OP_NOT_EQUAL:
		return known_value(a != b);
	case OP_BIT_AND:
		return known_value(a & b);
	case OP_BIT_XOR:
		return known_value(a ^ b);
	default:
		return known_value(a | b);
	}
}

// One true operand makes || true, and one false operand makes && false, even if
// the others are unknown.
static struct value evaluate_and_or(const struct expression *expression,
				    struct scope scope)
{
	bool deciding = expression->operation == OP_OR, known = true;
	vector_for_each(each, &expression->operands) {
		struct value value = evaluate(*each, scope);
		if (value.known && (value.number != 0) == deciding)
			return known_value(deciding);
		known &= value.known;
	}
	return known ? known_value(!deciding) : UNKNOWN_VALUE;
}

// Evaluates IN, SOME IN or ORDERED IN on two lists of numbers.
static struct value test_membership(const struct expression *expression,
				    struct scope scope)
{
	const struct expression *sought = expression->operands.items[0];
	const struct expression *list = expression->operands.items[1];
	size_t found = 0, start = 0;
	for (size_t i = 0; i < sought->operands.count; i++) {
		struct value wanted = operand(sought, i, scope);
		if (!wanted.known)
			return UNKNOWN_VALUE;
		for (size_t at = start; at < list->operands.count; at++) {
			struct value value = operand(list, at, scope);
			if (!value.known)
				return UNKNOWN_VALUE;
			if (value.number != wanted.number)
				continue;
			found++;
			if (expression->operation == OP_ORDERED_IN)
				start = at + 1;
			break;
		}
	}
	return known_value(expression->operation == OP_SOME_IN
				   ? found > 0
				   : found == sought->operands.count);
}

// Evaluates an operator whose first operand is known to be `first`.
static struct value apply(const struct expression *expression, int64_t first,
			  struct scope scope)
{
	switch (expression->operation) {
	case OP_NEGATE:
		return calculate(OP_SUBTRACT, 0, first);
	case OP_NOT:
		return known_value(!first);
	case OP_COMPLEMENT:
		return known_value(~first);
	case OP_CHOOSE:
		return operand(expression, first ? 1 : 2, scope);
	default:
		break;
	}
	struct value second = operand(expression, 1, scope);
	return second.known
		       ? calculate(expression->operation, first, second.number)
		       : UNKNOWN_VALUE;
}

static struct value evaluate(const struct expression *expression,
			     struct scope scope)
{
	switch (expression->operation) {
	case OP_NUMBER:
		return known_value(expression->number);
	case OP_PROPERTY:
		return expression->property->of(scope.query->profile,
						scope.event);
	case OP_STACK_TEST:
		return known_value(stack_test_passes(expression->stack_test,
						     scope.query,
						     scope.event->stack));
	case OP_IS_KNOWN:
		return known_value(operand(expression, 0, scope).known);
	case OP_AND:
	case OP_OR:
		return evaluate_and_or(expression, scope);
	case OP_IN:
	case OP_SOME_IN:
	case OP_ORDERED_IN:
		return test_membership(expression, scope);
	default:
		break;
	}
	struct value first = operand(expression, 0, scope);
	return first.known ? apply(expression, first.number, scope)
			   : UNKNOWN_VALUE;
}

struct value expression_evaluate(const struct expression *expression,
				 struct query *query, const struct event *event)
{
	return evaluate(expression, (struct scope){ query, event });
}

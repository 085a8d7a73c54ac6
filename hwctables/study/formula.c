// A formula is parsed by recursive descent into steps for a stack machine.
#include "hwctables/study/formula.h"

#include <ctype.h>
#include <math.h>

#include "common/base/vector.h"
#include "common/safe/descriptor/generic_event.h"

#define NAME_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:~="

enum {
	MAX_NESTING = 64,
	// Each level of nesting leaves at most three values waiting on the
	// stack: the left operands of a min() or max(), of a sum and of a
	// product.
	MAX_STACK = 3 * (MAX_NESTING + 2),
};

enum operation {
	PUSH_CONSTANT,
	PUSH_EVENT,
	NEGATE,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	MINIMUM,
	MAXIMUM,
};

struct step {
	enum operation operation;
	double constant;
	size_t event;
	// What to tell the user if this step fails because its event is missing
	// or its divisor is zero.
	char *reason;
};

struct formula {
	VECTOR(struct step) steps;
	char *events[MAX_FORMULA_EVENTS];
	size_t event_count;
};

struct parser {
	const char *text;
	const char *at;
	unsigned nesting;
	struct formula *formula;
};

static struct error *parse_sum(struct parser *p);

static struct error *syntax_error(const struct parser *p, const char *cause)
{
	size_t column = p->at - p->text + 1;
	if (!*p->at)
		return error_usage(
			"column %zu of '%s': %s, but the formula ends", column,
			p->text, cause);
	return error_usage("column %zu of '%s': %s, at '%.12s'", column,
			   p->text, cause, p->at);
}

static void skip_blanks(struct parser *p)
{
	while (isspace((unsigned char)*p->at))
		p->at++;
}

static bool accept_char(struct parser *p, char wanted)
{
	skip_blanks(p);
	if (*p->at != wanted)
		return false;
	p->at++;
	return true;
}

static void emit(struct parser *p, enum operation operation)
{
	vector_push(&p->formula->steps,
		    (struct step){ .operation = operation });
}

size_t formula_name_length(const char *text)
{
	if (!isalpha((unsigned char)*text) && *text != '_')
		return 0;
	size_t length = strspn(text, NAME_LETTERS);
	// A hyphen is a minus sign, except within a generic event's name.
	for (size_t end = length; text[end] == '-';) {
		end += 1 + strspn(text + end + 1, NAME_LETTERS);
		if (generic_event_find(text, MIN(end, strcspn(text, ":~"))))
			length = end;
	}
	return length;
}

static struct error *emit_event(struct parser *p, const char *start,
				size_t length)
{
	struct formula *formula = p->formula;
	AUTO_FREE char *name = xstrndup(start, length);
	size_t index = 0;
	while (index < formula->event_count &&
	       strcasecmp(formula->events[index], name) != 0)
		index++;
	if (index == MAX_FORMULA_EVENTS)
		return syntax_error(p, "too many events; the limit is 20");
	vector_push(&formula->steps,
		    (struct step){
			    .operation = PUSH_EVENT,
			    .event = index,
			    .reason = xasprintf("%s was not counted", name) });
	if (index == formula->event_count)
		formula->events[formula->event_count++] = TAKE(name);
	return NULL;
}

// Parses the arguments of min() or max(), starting after the opening
// parenthesis.
static struct error *parse_call(struct parser *p, enum operation operation)
{
	struct error *err = parse_sum(p);
	if (!err && !accept_char(p, ','))
		return syntax_error(p, "expected ',' and a second value");
	while (!err) {
		err = parse_sum(p);
		emit(p, operation);
		if (!err && !accept_char(p, ','))
			return accept_char(p, ')')
				       ? NULL
				       : syntax_error(p, "expected ',' or ')'");
	}
	return err;
}

static struct error *parse_name(struct parser *p, size_t length)
{
	const char *name = p->at;
	p->at += length;
	if (!accept_char(p, '(')) {
		p->at = name + length;
		return emit_event(p, name, length);
	}
	if (length == 3 && strncasecmp(name, "min", length) == 0)
		return parse_call(p, MINIMUM);
	if (length == 3 && strncasecmp(name, "max", length) == 0)
		return parse_call(p, MAXIMUM);
	p->at = name;
	return syntax_error(p, "the only functions are min and max");
}

// Parses an event's name in braces, starting after the opening one.
static struct error *parse_braced_name(struct parser *p)
{
	const char *name = p->at;
	p->at += strcspn(name, "}");
	if (p->at == name || !*p->at)
		return syntax_error(p, "expected a name and '}'");
	return emit_event(p, name, p->at++ - name);
}

static struct error *parse_constant(struct parser *p)
{
	char *end = NULL;
	double value = isdigit((unsigned char)*p->at) || *p->at == '.'
			       ? strtod(p->at, &end)
			       : 0;
	if (!end || end == p->at)
		return syntax_error(p, "expected an event, a number or '('");
	if (!isfinite(value))
		return syntax_error(p, "the number is too large");
	p->at = end;
	vector_push(
		&p->formula->steps,
		(struct step){ .operation = PUSH_CONSTANT, .constant = value });
	return NULL;
}

static struct error *parse_value(struct parser *p)
{
	if (accept_char(p, '(')) {
		struct error *err = parse_sum(p);
		if (err || accept_char(p, ')'))
			return err;
		return syntax_error(p, "expected an operator or ')'");
	}
	if (accept_char(p, '{'))
		return parse_braced_name(p);
	size_t length = formula_name_length(p->at);
	return length ? parse_name(p, length) : parse_constant(p);
}

static struct error *parse_signed(struct parser *p)
{
	bool negative = false;
	while (accept_char(p, '-'))
		negative = !negative;
	struct error *err = parse_value(p);
	if (negative)
		emit(p, NEGATE);
	return err;
}

static struct error *parse_product(struct parser *p)
{
	struct error *err = parse_signed(p);
	while (!err) {
		if (accept_char(p, '*')) {
			err = parse_signed(p);
			emit(p, MULTIPLY);
		} else if (accept_char(p, '/')) {
			skip_blanks(p);
			const char *divisor = p->at;
			err = parse_signed(p);
			vector_push(
				&p->formula->steps,
				(struct step){
					.operation = DIVIDE,
					.reason = xasprintf(
						"division by zero: %.*s is 0",
						(int)(p->at - divisor),
						divisor) });
		} else {
			break;
		}
	}
	return err;
}

static struct error *parse_sum(struct parser *p)
{
	if (p->nesting == MAX_NESTING)
		return syntax_error(
			p, "too many nested parentheses; the limit is 64");
	p->nesting++;
	struct error *err = parse_product(p);
	while (!err && (accept_char(p, '+') || accept_char(p, '-'))) {
		enum operation operation = p->at[-1] == '+' ? ADD : SUBTRACT;
		err = parse_product(p);
		emit(p, operation);
	}
	p->nesting--;
	return err;
}

struct error *formula_parse(const char *text, struct formula **ret)
{
	struct parser p = { .text = text,
			    .at = text,
			    .formula = XCNEW(struct formula) };
	struct error *err = parse_sum(&p);
	if (!err && *p.at)
		err = syntax_error(&p, "expected an operator");
	if (err)
		formula_destroy(p.formula);
	else
		*ret = p.formula;
	return err;
}

void formula_destroy(struct formula *formula)
{
	if (!formula)
		return;
	vector_for_each(step, &formula->steps)
		free(step->reason);
	vector_deinit(&formula->steps);
	for (size_t i = 0; i < formula->event_count; i++)
		free(formula->events[i]);
	free(formula);
}

size_t formula_event_count(const struct formula *formula)
{
	return formula->event_count;
}

const char *formula_event(const struct formula *formula, size_t index)
{
	return formula->events[index];
}

static double combine(enum operation operation, double left, double right)
{
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case DIVIDE:
		return right == 0 ? NAN : left / right;
	case MINIMUM:
		return MIN(left, right);
	default:
		return MAX(left, right);
	}
}

double formula_evaluate(const struct formula *formula, const double *counts,
			const char **reason_ret)
{
	double stack[MAX_STACK];
	size_t depth = 0;
	double top = 0;
	vector_for_each(step, &formula->steps) {
		if (step->operation <= PUSH_EVENT) {
			stack[depth++] = top;
			top = step->operation == PUSH_EVENT
				      ? counts[step->event]
				      : step->constant;
		} else if (step->operation == NEGATE) {
			top = -top;
		} else if (depth > 0) {
			top = combine(step->operation, stack[--depth], top);
		}
		if (isfinite(top))
			continue;
		if (reason_ret)
			*reason_ret = isnan(top) && step->reason
					      ? step->reason
					      : "the result is too large";
		return NAN;
	}
	return top;
}

// analyzer/query/expression.h: the expressions of filters and index objects.
//
// doc/user/filters.md has the language.
#ifndef ERPROF_EXPRESSION_H
#define ERPROF_EXPRESSION_H

#include "analyzer/query/properties.h"

enum operation {
	OP_NUMBER,
	OP_PROPERTY,
	OP_STACK_TEST,
	// With one operand.
	OP_IS_KNOWN,
	OP_NEGATE,
	OP_NOT,
	OP_COMPLEMENT,
	// With two.
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_ADD,
	OP_SUBTRACT,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_LESS,
	OP_LESS_OR_EQUAL,
	OP_GREATER,
	OP_GREATER_OR_EQUAL,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_BIT_AND,
	OP_BIT_XOR,
	OP_BIT_OR,
	OP_AND,
	OP_OR,
	OP_IN, // Both are lists, as for the next two.
	OP_SOME_IN,
	OP_ORDERED_IN,
	// With three.
	OP_CHOOSE,
	// These have no value; they occur only as operands of the kinds of IN.
	OP_LIST,
	OP_FUNCTIONS,
	OP_OBJECTS,
	OP_LEAF,
	OP_STACK,
};

struct expression {
	enum operation operation;
	VECTOR(struct expression *) operands;
	size_t height; // Evaluation recurses this deep.
	int64_t number;
	const struct property *property;
	char *regex;
	struct stack_test *stack_test;
};

// Names may be properties, or the query's index objects. An error gives the
// column.
struct error *expression_parse(const char *text, const struct query *query,
			       struct expression **ret);
void expression_destroy(struct expression *expression); // Accepts NULL.

// The result is unknown if it depends on a property that the event lacks, or on
// a division by 0.
struct value expression_evaluate(const struct expression *expression,
				 struct query *query,
				 const struct event *event);

#endif

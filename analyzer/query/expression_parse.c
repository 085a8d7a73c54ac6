// Parses an expression by precedence climbing.
//
// The parser keeps its first error. From then on no token matches, so each
// function soon returns, with a node that can be freed. Only expression_parse()
// has to check for failure.
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <strings.h>

#include "analyzer/query/breakdown.h"
#include "analyzer/query/expression.h"
#include "analyzer/query/stack_test.h"
#include "common/safe/suggest.h"

enum {
	MAX_HEIGHT = 200,
	// An index object's name expands to its expression, which may name
	// others. So a short text can give a huge tree.
	MAX_NODES = 100000,
};

struct parser {
	const struct query *query;
	const char *text, *at;
	size_t depth, node_count;
	struct error *err;
};

// The levels of precedence are those of C. The first match is taken, so "<<"
// must come before "<".
static const struct binary_operator {
	const char *spelling;
	int level;
	enum operation operation;
} binary_operators[] = {
	{ "||", 1, OP_OR },
	{ "&&", 2, OP_AND },
	{ "|", 3, OP_BIT_OR },
	{ "^", 4, OP_BIT_XOR },
	{ "&", 5, OP_BIT_AND },
	{ "==", 6, OP_EQUAL },
	{ "!=", 6, OP_NOT_EQUAL },
	{ "<<", 8, OP_SHIFT_LEFT },
	{ ">>", 8, OP_SHIFT_RIGHT },
	{ "<=", 7, OP_LESS_OR_EQUAL },
	{ ">=", 7, OP_GREATER_OR_EQUAL },
	{ "<", 7, OP_LESS },
	{ ">", 7, OP_GREATER },
	{ "IN", 7, OP_IN },
	{ "SOME", 7, OP_SOME_IN },
	{ "ORDERED", 7, OP_ORDERED_IN },
	{ "+", 9, OP_ADD },
	{ "-", 9, OP_SUBTRACT },
	{ "*", 10, OP_MULTIPLY },
	{ "/", 10, OP_DIVIDE },
	{ "%", 10, OP_REMAINDER },
};

static struct expression *parse_conditional(struct parser *parser);

void expression_destroy(struct expression *expression)
{
	if (!expression)
		return;
	vector_for_each(operand, &expression->operands)
		expression_destroy(*operand);
	vector_deinit(&expression->operands);
	free(expression->regex);
	stack_test_destroy(expression->stack_test);
	free(expression);
}

static void fail_with(struct parser *parser, struct error *err)
{
	if (parser->err)
		error_destroy(err);
	else
		parser->err =
			error_wrap(err, "column %td of '%.200s'",
				   parser->at - parser->text + 1, parser->text);
}

#define fail(parser, ...) fail_with(parser, error_usage(__VA_ARGS__))

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static void skip_blanks(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
}

// Whether the token comes next, in any letter case. A word must match whole.
static bool peek(struct parser *parser, const char *token)
{
	skip_blanks(parser);
	size_t length = strlen(token);
	return !parser->err && strncasecmp(parser->at, token, length) == 0 &&
	       (!word_length(token) || word_length(parser->at) == length);
}

static bool accept(struct parser *parser, const char *token)
{
	bool seen = peek(parser, token);
	if (seen)
		parser->at += strlen(token);
	return seen;
}

static void expect(struct parser *parser, const char *token)
{
	if (!accept(parser, token))
		fail(parser, "expected '%s'", token);
}

static struct expression *new_node(struct parser *parser,
				   enum operation operation)
{
	if (++parser->node_count > MAX_NODES)
		fail(parser, "the expression is too long");
	struct expression *node = xcalloc(1, sizeof(*node));
	node->operation = operation;
	return node;
}

static struct expression *new_number(struct parser *parser, int64_t number)
{
	struct expression *node = new_node(parser, OP_NUMBER);
	node->number = number;
	return node;
}

// Returns `node`, which then owns the operand.
static struct expression *add_operand(struct parser *parser,
				      struct expression *node,
				      struct expression *operand)
{
	vector_push(&node->operands, operand);
	node->height = MAX(node->height, operand->height + 1);
	if (node->height > MAX_HEIGHT)
		fail(parser, "more than %d levels of operators", MAX_HEIGHT);
	return node;
}

// Returns the node, and fails the parse if it has no numeric value.
static struct expression *as_number(struct parser *parser,
				    struct expression *node)
{
	if (node->operation >= OP_LIST)
		fail(parser, "a list or frames cannot stand for a number; "
			     "write, say, FNAME(\"f\") SOME IN STACK");
	return node;
}

static struct expression *add_number_operand(struct parser *parser,
					     struct expression *node,
					     struct expression *operand)
{
	return add_operand(parser, node, as_number(parser, operand));
}

static struct expression *parse_number(struct parser *parser)
{
	char *end;
	errno = 0;
	uint64_t number = strtoull(parser->at, &end, 0);
	if (errno || word_length(end) || *end == '.')
		fail(parser, "expected an integer of at most 64 bits");
	parser->at = end;
	return new_number(parser, (int64_t)number);
}

// Parses the ("regex") after FNAME or ONAME. Only \" is an escape; other
// backslashes belong to the regular expression.
static struct expression *parse_pattern(struct parser *parser,
					enum operation operation)
{
	struct expression *node = new_node(parser, operation);
	expect(parser, "(");
	expect(parser, "\"");
	const char *at = parser->at;
	const char *end = strchrnul(at, '"');
	while (*end && end[-1] == '\\')
		end = strchrnul(end + 1, '"');
	char *out = node->regex = xcalloc(end - at + 1, 1);
	for (; *at && *at != '"'; *out++ = *at++) {
		if (at[0] == '\\' && at[1] == '"')
			at++;
		else if (at[0] == '\\' && at[1])
			*out++ = *at++;
	}
	parser->at = at;
	expect(parser, "\"");
	expect(parser, ")");
	return node;
}

// An index object's name stands for its expression, which is parsed in its
// place.
static struct expression *parse_index_object(struct parser *parser,
					     const struct index_object *object)
{
	const char *text = parser->text, *at = parser->at;
	parser->text = parser->at = object->expression;
	struct expression *node = parse_conditional(parser);
	parser->text = text;
	parser->at = at;
	return node;
}

static struct expression *parse_name(struct parser *parser)
{
	AUTO_FREE char *name = xstrndup(parser->at, word_length(parser->at));
	const struct property *property = property_find(name);
	if (property && property->of && accept(parser, name)) {
		struct expression *node = new_node(parser, OP_PROPERTY);
		node->property = property;
		return node;
	}

	struct suggestion suggestion = { .typed = name };
	const struct index_object *object;
	for (size_t i = 0; (object = query_index_object(parser->query, i));
	     i++) {
		if (accept(parser, object->name))
			return parse_index_object(parser, object);
		suggestion_offer(&suggestion, object->name);
	}
	for (size_t i = 0; filter_name_at(i); i++)
		suggestion_offer(&suggestion, filter_name_at(i)->name);
	if (!*name)
		fail(parser, "expected a number, a name or '('");
	else if (suggestion.best)
		fail(parser, "unknown name '%s'; did you mean '%s'?", name,
		     suggestion.best);
	else
		fail(parser, "unknown name '%s'; -describe lists them", name);
	return new_number(parser, 0);
}

static struct expression *as_list(struct parser *parser,
				  struct expression *node)
{
	if (node->operation == OP_LIST)
		return node;
	return add_operand(parser, new_node(parser, OP_LIST), node);
}

// Parses what follows an opening parenthesis: one expression, or a list of
// them.
static struct expression *parse_group(struct parser *parser)
{
	struct expression *node = parse_conditional(parser);
	if (peek(parser, ","))
		node = as_list(parser, node);
	while (accept(parser, ","))
		add_operand(parser, node, parse_conditional(parser));
	expect(parser, ")");
	return node;
}

static struct expression *parse_primary(struct parser *parser)
{
	if (accept(parser, "("))
		return parse_group(parser);
	if (accept(parser, "TRUE"))
		return new_number(parser, 1);
	if (accept(parser, "FALSE"))
		return new_number(parser, 0);
	if (accept(parser, "LEAF"))
		return new_node(parser, OP_LEAF);
	if (accept(parser, "STACK") || accept(parser, "USTACK"))
		return new_node(parser, OP_STACK);
	if (accept(parser, "FNAME"))
		return parse_pattern(parser, OP_FUNCTIONS);
	if (accept(parser, "ONAME"))
		return parse_pattern(parser, OP_OBJECTS);
	if (accept(parser, "HAS_PROP")) {
		expect(parser, "(");
		return add_number_operand(parser, new_node(parser, OP_IS_KNOWN),
					  parse_group(parser));
	}
	if (isdigit((unsigned char)*parser->at))
		return parse_number(parser);
	return parse_name(parser);
}

// Calls `parse` one level deeper. All the parser's unbounded recursion passes
// through here, so the limit keeps it from overflowing the stack.
static struct expression *nested(struct parser *parser,
				 struct expression *(*parse)(struct parser *))
{
	if (parser->depth == MAX_HEIGHT)
		fail(parser, "more than %d levels of nesting", MAX_HEIGHT);
	if (parser->err)
		return new_number(parser, 0);
	parser->depth++;
	struct expression *node = parse(parser);
	parser->depth--;
	return node;
}

static struct expression *parse_unary(struct parser *parser)
{
	if (accept(parser, "+"))
		return as_number(parser, nested(parser, parse_unary));
	enum operation operation = accept(parser, "-")	 ? OP_NEGATE
				   : accept(parser, "!") ? OP_NOT
				   : accept(parser, "~") ? OP_COMPLEMENT
							 : OP_NUMBER;
	if (operation == OP_NUMBER)
		return nested(parser, parse_primary);
	return add_number_operand(parser, new_node(parser, operation),
				  nested(parser, parse_unary));
}

static bool is_frames(const struct expression *node)
{
	return node->operation == OP_LEAF || node->operation == OP_STACK;
}

// `frames_first` says that STACK or LEAF is on the left of the operator.
static enum stack_question question_of(enum operation operation,
				       bool frames_first)
{
	if (operation == OP_SOME_IN)
		return SOME_PATTERN_MATCHES;
	if (frames_first)
		return EVERY_FRAME_MATCHES;
	return operation == OP_IN ? EVERY_PATTERN_MATCHES
				  : PATTERNS_MATCH_IN_ORDER;
}

// Turns a form of IN that has STACK or LEAF on one side into a single node.
// Frees both operands.
static struct expression *new_stack_test(struct parser *parser,
					 enum operation operation,
					 struct expression *left,
					 struct expression *right)
{
	bool frames_first = is_frames(left);
	struct expression *frames = frames_first ? left : right;
	struct expression *patterns =
		as_list(parser, frames_first ? right : left);
	if (frames_first && operation == OP_ORDERED_IN)
		fail(parser, "the stack goes on the right of ORDERED IN");

	struct expression *node = new_node(parser, OP_STACK_TEST);
	node->stack_test = stack_test_create();
	stack_test_ask(node->stack_test, question_of(operation, frames_first),
		       frames->operation == OP_LEAF);
	vector_for_each(pattern, &patterns->operands) {
		struct error *err =
			!(*pattern)->regex
				? error_usage(
					  "frames can be compared only with "
					  "FNAME(...) or ONAME(...)")
				: stack_test_add(node->stack_test,
						 (*pattern)->operation ==
								 OP_OBJECTS
							 ? PATTERN_OBJECT
							 : PATTERN_FUNCTION,
						 (*pattern)->regex);
		if (err)
			fail_with(parser, err);
	}
	expression_destroy(frames);
	expression_destroy(patterns);
	return node;
}

static struct expression *list_of_numbers(struct parser *parser,
					  struct expression *node)
{
	node = as_list(parser, node);
	vector_for_each(item, &node->operands)
		as_number(parser, *item);
	return node;
}

static struct expression *join(struct parser *parser, enum operation operation,
			       struct expression *left,
			       struct expression *right)
{
	// A chain of && or of || becomes one node with many operands, so that a
	// long one does not reach MAX_HEIGHT.
	if ((operation == OP_AND || operation == OP_OR) &&
	    left->operation == operation)
		return add_number_operand(parser, left, right);
	if (operation < OP_IN) {
		struct expression *node = new_node(parser, operation);
		return add_number_operand(
			parser, add_number_operand(parser, node, left), right);
	}
	if (is_frames(left) || is_frames(right))
		return new_stack_test(parser, operation, left, right);
	struct expression *node = new_node(parser, operation);
	add_operand(parser, node, list_of_numbers(parser, left));
	return add_operand(parser, node, list_of_numbers(parser, right));
}

static const struct binary_operator *next_operator(struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (peek(parser, binary_operators[i].spelling))
			return &binary_operators[i];
	return NULL;
}

static struct expression *parse_binary(struct parser *parser, int min_level)
{
	struct expression *left = parse_unary(parser);
	const struct binary_operator *next;
	while ((next = next_operator(parser)) && next->level >= min_level) {
		accept(parser, next->spelling);
		if (next->operation > OP_IN)
			expect(parser, "IN");
		left = join(parser, next->operation, left,
			    parse_binary(parser, next->level + 1));
	}
	return left;
}

static struct expression *parse_conditional(struct parser *parser)
{
	struct expression *condition = parse_binary(parser, 1);
	if (!accept(parser, "?"))
		return condition;
	struct expression *node = new_node(parser, OP_CHOOSE);
	add_number_operand(parser, node, condition);
	add_number_operand(parser, node, nested(parser, parse_conditional));
	expect(parser, ":");
	return add_number_operand(parser, node,
				  nested(parser, parse_conditional));
}

struct error *expression_parse(const char *text, const struct query *query,
			       struct expression **ret)
{
	struct parser parser = { .query = query, .text = text, .at = text };
	struct expression *expression =
		as_number(&parser, parse_conditional(&parser));
	skip_blanks(&parser);
	if (*parser.at)
		fail(&parser, "expected an operator%s",
		     *parser.at == '=' ? "; '==' compares" : "");
	if (parser.err) {
		expression_destroy(expression);
		return parser.err;
	}
	*ret = expression;
	return NULL;
}

// analyzer/query/stack_test.h: questions about the frames of a stack.
//
// Each is answered for all stacks in one pass over the trie, when first asked.
#ifndef ERPROF_STACK_TEST_H
#define ERPROF_STACK_TEST_H

#include "analyzer/query/query.h"

enum {
	MAX_FRAME_PATTERNS = 32
};

enum pattern_kind {
	PATTERN_FUNCTION, // Matches a whole name, in any of its styles.
	PATTERN_FUNCTION_PART, // Matches anywhere in one.
	PATTERN_OBJECT, // Matches a whole base name or path.
};

enum stack_question {
	SOME_PATTERN_MATCHES,
	EVERY_PATTERN_MATCHES,
	PATTERNS_MATCH_IN_ORDER, // Outermost first; frames may lie between.
	EVERY_FRAME_MATCHES,
};

struct stack_test *stack_test_create(void);
void stack_test_destroy(struct stack_test *test); // Accepts NULL.

// `regex` is a POSIX extended regular expression.
struct error *stack_test_add(struct stack_test *test, enum pattern_kind kind,
			     const char *regex);

// At first a test asks SOME_PATTERN_MATCHES, of all frames.
void stack_test_ask(struct stack_test *test, enum stack_question question,
		    bool leaf_only);

bool stack_test_passes(struct stack_test *test, struct query *query,
		       uint32_t stack);

#endif

#include "analyzer/query/stack_test.h"

#include <regex.h>

#include "analyzer/profile/stacks.h"
#include "analyzer/query/selection_state.h"
#include "common/base/activity.h"
#include "common/safe/pattern.h"

struct pattern {
	enum pattern_kind kind;
	regex_t regex;
};

struct stack_test {
	struct pattern patterns[MAX_FRAME_PATTERNS];
	size_t pattern_count;
	enum stack_question question;
	bool leaf_only;
	// For each stack of the trie, the state after all its frames; see
	// advance(). NULL until the test is first used.
	uint32_t *states;
	bool states_have_inlines;
};

// Remembers which patterns match each function, as a set of bits.
struct matcher {
	const struct stack_test *test;
	struct index_map by_function;
	VECTOR(uint32_t) matches;
};

struct stack_test *stack_test_create(void)
{
	return xcalloc(1, sizeof(struct stack_test));
}

void stack_test_destroy(struct stack_test *test)
{
	if (!test)
		return;
	for (size_t i = 0; i < test->pattern_count; i++)
		regfree(&test->patterns[i].regex);
	free(test->states);
	free(test);
}

struct error *stack_test_add(struct stack_test *test, enum pattern_kind kind,
			     const char *regex)
{
	if (test->pattern_count == MAX_FRAME_PATTERNS)
		return error_usage("a list may hold at most %d patterns",
				   MAX_FRAME_PATTERNS);
	struct pattern *pattern = &test->patterns[test->pattern_count];
	struct pattern_fault fault;
	if (!pattern_compile(regex, 0, &pattern->regex, &fault))
		return error_usage("bad regular expression '%.200s': %s", regex,
				   fault.reason);
	pattern->kind = kind;
	test->pattern_count++;
	return NULL;
}

void stack_test_ask(struct stack_test *test, enum stack_question question,
		    bool leaf_only)
{
	test->question = question;
	test->leaf_only = leaf_only;
}

// POSIX finds the longest of the leftmost matches. So if the pattern can match
// the whole text, that is the match that regexec() reports.
static bool matches_text(const struct pattern *pattern, const char *text)
{
	regmatch_t match;
	return regexec(&pattern->regex, text, 1, &match, 0) == 0 &&
	       (pattern->kind == PATTERN_FUNCTION_PART ||
		(match.rm_so == 0 && !text[match.rm_eo]));
}

static bool matches_name(const struct pattern *pattern,
			 const struct function *function)
{
	// A mangled name is tried only as a whole, because a part of one could
	// match by chance.
	return matches_text(pattern, function->names[NAME_LONG]) ||
	       matches_text(pattern, function->names[NAME_SHORT]) ||
	       (pattern->kind == PATTERN_FUNCTION &&
		matches_text(pattern, function->names[NAME_MANGLED]));
}

static bool matches_function(const struct pattern *pattern,
			     const struct function *function)
{
	if (pattern->kind == PATTERN_OBJECT)
		return function->object &&
		       (matches_text(pattern, object_name(function->object)) ||
			matches_text(pattern, object_path(function->object)));
	for (uint32_t i = 0; i < function->folded_count; i++)
		if (matches_name(pattern, function->folded[i]))
			return true;
	return matches_name(pattern, function);
}

static uint32_t matches_of(struct matcher *matcher,
			   const struct function *function)
{
	uint32_t index =
		index_map_intern(&matcher->by_function, (uintptr_t)function,
				 matcher->matches.count);
	if (index == matcher->matches.count) {
		uint32_t bits = 0;
		for (size_t i = 0; i < matcher->test->pattern_count; i++)
			if (matches_function(&matcher->test->patterns[i],
					     function))
				bits |= 1U << i;
		vector_push(&matcher->matches, bits);
	}
	return matcher->matches.items[index];
}

// Returns the state after one more frame, which matches the patterns in `bits`.
// The state starts at 0, and its meaning depends on the question.
static uint32_t advance(const struct stack_test *test, uint32_t state,
			uint32_t bits)
{
	switch (test->question) {
	case PATTERNS_MATCH_IN_ORDER: // The number of patterns matched so far.
		return state +
		       (state < test->pattern_count && bits >> state & 1);
	case EVERY_FRAME_MATCHES: // 1 once a frame has matched no pattern.
		return state || !bits;
	default: // A bit for each pattern that has matched.
		return state | bits;
	}
}

// A stack's state follows from its parent's and its own frames. Parents come
// first in the trie, so one pass finds them all.
static void find_states(struct stack_test *test, struct stacks *stacks,
			bool inlines)
{
	free(test->states);
	test->states = xcalloc(stacks->nodes.count, sizeof(*test->states));
	test->states_have_inlines = inlines;

	struct matcher matcher = { .test = test };
	struct locations frames = { 0 };
	for (size_t i = 1; i < stacks->nodes.count && !activity_must_stop();
	     i++) {
		struct stack_node node = stacks->nodes.items[i];
		uint32_t state = test->states[node.parent];
		stacks_frames_at(stacks, node.address, inlines, &frames);
		vector_for_each(frame, &frames)
			state = advance(
				test, test->leaf_only ? 0 : state,
				matches_of(&matcher, (*frame)->function));
		test->states[i] = state;
	}
	vector_deinit(&frames);
	vector_deinit(&matcher.matches);
	index_map_deinit(&matcher.by_function);
}

bool stack_test_passes(struct stack_test *test, struct query *query,
		       uint32_t stack)
{
	struct profile *profile = query->profile;
	bool inlines = selection_shows_inlines(query->selection);
	if (activity_was_cut())
		return false;
	if (!test->states || test->states_have_inlines != inlines) {
		stacks_locate_many(profile_stacks(profile), NULL,
				   profile->worker_count);
		find_states(test, profile_stacks(profile), inlines);
	}
	// An interruption leaves the states incomplete, so they must not be
	// kept.
	if (activity_was_cut()) {
		free(TAKE(test->states));
		return false;
	}

	uint32_t state = test->states[stack];
	switch (test->question) {
	case EVERY_PATTERN_MATCHES:
		return state == (1ULL << test->pattern_count) - 1;
	case PATTERNS_MATCH_IN_ORDER:
		return state == test->pattern_count;
	case EVERY_FRAME_MATCHES:
		return !state;
	default:
		return state;
	}
}

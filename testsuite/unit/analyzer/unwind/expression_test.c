#include <dwarf.h>

#include "analyzer/unwind/expression.h"
#include "testsuite/unit/unit.h"

#define OP(name, ...)                             \
	{                                         \
		.atom = DW_OP_##name, __VA_ARGS__ \
	}
#define FAILS UINT64_MAX

static const struct {
	Dwarf_Op ops[10];
	uint64_t result;
} cases[] = {
	// A PLT entry, after its push.
	{ { OP(breg7, .number = 8), OP(breg16), OP(lit15), OP(and), OP(lit11),
	    OP(ge), OP(lit3), OP(shl), OP(plus) },
	  0x1010 },
	{ { OP(breg7, .number = 8), OP(deref), OP(plus_uconst, .number = -1) },
	  0x1122334454 },
	{ { OP(breg7, .number = 9), OP(deref_size, .number = 2) }, 0x3344 },
	{ { OP(call_frame_cfa), OP(lit2), OP(swap), OP(minus), OP(abs) },
	  0x2000 - 2 },
	{ { OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop), OP(minus) }, 2 },
	{ { OP(lit5), OP(lit1), OP(bra, .number = 1, .offset = 2),
	    OP(lit6, .offset = 5), OP(nop, .offset = 6) },
	  5 },
	{ { OP(breg7), OP(deref) }, FAILS }, // The filter dropped it.
	{ { OP(breg7, .number = 16), OP(deref) }, FAILS },
	{ { OP(breg3) }, FAILS },
	{ { OP(lit1), OP(lit0), OP(div) }, FAILS },
	{ { OP(lit1), OP(plus) }, FAILS },
	{ { OP(skip, .number = -3) }, FAILS },
};

static bool evaluate(const Dwarf_Op *ops, size_t count, uint64_t *ret)
{
	static const uint64_t words[] = { STACK_WORD_UNKNOWN, 0x1122334455 };
	struct sample sample = { .segment_count = 1,
				 .segments = { { 0x1000, words, 2, 0 } } };
	registers_set(&sample.regs, X86_64_SP, 0x1000);
	registers_set(&sample.regs, X86_64_PC, 0x40102b);
	struct stack_memory memory = { .sample = &sample };
	struct expression_inputs inputs = { &sample.regs, &memory, 0x2000 };
	return dwarf_expression_evaluate(
		(struct dwarf_expression){ ops, count }, &inputs, ret);
}

START_TEST(expressions_have_their_known_values)
{
	size_t count = 0;
	while (cases[_i].ops[count].atom)
		count++;
	uint64_t value;
	if (!evaluate(cases[_i].ops, count, &value))
		value = FAILS;
	ck_assert_uint_eq(value, cases[_i].result);
}
END_TEST

START_TEST(any_operations_end_and_repeat_their_answer)
{
	uint64_t seed = 1;
	size_t successes = 0;
	for (int round = 0; round < 20000; round++) {
		Dwarf_Op ops[5] = { OP(lit3), OP(breg7) };
		for (size_t i = 2; i < ARRAY_SIZE(ops); i++)
			ops[i] = (Dwarf_Op){ .atom = unit_random(&seed) % 64,
					     .number = unit_random(&seed) % 24 -
						       12,
					     .offset = i };
		uint64_t first, second;
		if (!evaluate(ops, ARRAY_SIZE(ops), &first))
			continue;
		successes++;
		ck_assert(evaluate(ops, ARRAY_SIZE(ops), &second) &&
			  first == second);
	}
	ck_assert_uint_gt(successes, 1000);
}
END_TEST

SUITE(expression)
{
	tcase_add_loop_test(tests, expressions_have_their_known_values, 0,
			    ARRAY_SIZE(cases));
	tcase_add_test(tests, any_operations_end_and_repeat_their_answer);
}

#include <elf.h>

#include "analyzer/unwind/unwinder.h"
#include "testsuite/unit/unit.h"

enum {
	STACK = 0x7000000,
	CODE = 0x400000,
	WORDS = 64
};

static bool no_mapping(void *context, uint64_t pc, struct code_mapping *ret)
{
	(void)context, (void)pc, (void)ret;
	return false;
}

// JIT code with a frame record in every fourth pair of words.
struct machine {
	struct address_space space;
	struct sample sample;
	uint64_t words[WORDS];
};

static void machine_init(struct machine *m, enum arch arch)
{
	*m = (struct machine){
		.space = { .id = 1, .arch = arch, .find = no_mapping },
		.sample = { .segment_count = 1,
			    .segments = { { STACK, m->words, WORDS, 0 } } },
	};
	for (uint64_t i = 0; i < WORDS; i += 8) {
		m->words[i] = STACK + (i + 8) * 8;
		m->words[i + 1] = CODE + i + 1;
	}
	registers_set(&m->sample.regs, arch_pc(arch), CODE + 1000);
	registers_set(&m->sample.regs, arch_sp(arch), STACK);
	registers_set(&m->sample.regs, arch_fp(arch), STACK);
}

START_TEST(frame_pointers_lead_through_jit_code)
{
	struct machine m;
	machine_init(&m, _i ? ARCH_AARCH64 : ARCH_X86_64);
	m.space.signature_mask = 0x7fULL << 48;
	m.words[9] |= 0x2aULL << 48;
	struct unwinder *unwinder = unwinder_create();

	const struct unwound_stack *stack =
		unwind(unwinder, &m.space, &m.sample, false);
	ck_assert_uint_eq(stack->count, 9);
	ck_assert(!stack->complete);
	ck_assert_uint_eq(stack->frames[8].address, CODE + 1000);
	ck_assert_uint_eq(stack->frames[6].address, CODE + 8);

	m.words[17] = STACK_WORD_UNKNOWN;
	ck_assert_uint_eq(unwind(unwinder, &m.space, &m.sample, false)->count,
			  3);
	m.words[8] = STACK; // A loop.
	m.words[17] = CODE;
	ck_assert_uint_eq(unwind(unwinder, &m.space, &m.sample, false)->count,
			  3);
	m.sample.regs.known = 0;
	ck_assert_uint_eq(unwind(unwinder, &m.space, &m.sample, false)->count,
			  0);
	unwinder_destroy(unwinder);
}
END_TEST

START_TEST(a_reused_walk_equals_a_fresh_one)
{
	struct machine m;
	machine_init(&m, ARCH_X86_64);
	struct unwinder *reusing = unwinder_create(),
			*afresh = unwinder_create();
	uint64_t seed = 1;
	size_t reused = 0;
	for (int round = 0; round < 2000; round++) {
		size_t changed = unit_random(&seed) % (WORDS / 2) * 2;
		m.words[changed] =
			STACK + (changed + unit_random(&seed) % 5 * 2) * 8;
		m.words[changed + 1] = CODE + unit_random(&seed) % 3;
		m.sample.segments[0].unchanged_words = WORDS - changed - 2;

		const struct unwound_stack *a =
			unwind(reusing, &m.space, &m.sample, true);
		const struct unwound_stack *b =
			unwind(afresh, &m.space, &m.sample, false);
		ck_assert_uint_eq(a->count, b->count);
		for (size_t i = 0; i < a->count; i++)
			if (a->frames[i].address != b->frames[i].address)
				ck_abort_msg("round %d, frame %zu", round, i);
		reused += a->reused;
	}
	ck_assert_uint_gt(reused, 200);
	unwinder_destroy(reusing);
	unwinder_destroy(afresh);
}
END_TEST

START_TEST(an_unknown_architecture_gives_no_frames)
{
	struct machine m;
	machine_init(&m, _i ? ARCH_AARCH64 : ARCH_X86_64);
	struct unwinder *unwinder = unwinder_create();
	ck_assert_uint_eq(unwind(unwinder, &m.space, &m.sample, false)->count,
			  9);

	m.space.arch = (enum arch)EM_RISCV;
	const struct unwound_stack *stack =
		unwind(unwinder, &m.space, &m.sample, true);
	ck_assert_uint_eq(stack->count, 0);
	ck_assert(!stack->complete);
	unwinder_destroy(unwinder);
}
END_TEST

SUITE(unwinder)
{
	tcase_add_loop_test(tests, frame_pointers_lead_through_jit_code, 0, 2);
	tcase_add_loop_test(tests, an_unknown_architecture_gives_no_frames, 0,
			    2);
	tcase_add_test(tests, a_reused_walk_equals_a_fresh_one);
}

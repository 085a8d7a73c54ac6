#include "analyzer/machine/instruction.h"
#include "common/safe/macros.h"
#include "config.h"
#include "testsuite/unit/unit.h"

enum {
	CODE = 0x400000,
	FP = AARCH64_FP,
	LR = AARCH64_LR,
	SP = AARCH64_SP,
	PC = AARCH64_PC,
};

// As the GNU assembler encodes them.
static const struct {
	uint32_t word;
	enum flow flow;
	size_t effect_count;
	struct effect effects[MAX_EFFECTS];
} aarch64_cases[] = {
	// stp x29, x30, [sp, #-32]!
	{ 0xa9be7bfd,
	  FLOW_NEXT,
	  3,
	  { { EFFECT_STORE, FP, SP, -32 },
	    { EFFECT_STORE, LR, SP, -24 },
	    { EFFECT_SET, SP, SP, -32 } } },
	// ldp x29, x30, [sp], #32
	{ 0xa8c27bfd,
	  FLOW_NEXT,
	  3,
	  { { EFFECT_LOAD, FP, SP, 0 },
	    { EFFECT_LOAD, LR, SP, 8 },
	    { EFFECT_SET, SP, SP, 32 } } },
	// ldr x30, [sp], #16
	{ 0xf84107fe,
	  FLOW_NEXT,
	  2,
	  { { EFFECT_LOAD, LR, SP, 0 }, { EFFECT_SET, SP, SP, 16 } } },
	// ldr x30, [sp, #24]
	{ 0xf9400ffe, FLOW_NEXT, 1, { { EFFECT_LOAD, LR, SP, 24 } } },
	// ldp q8, q9, [sp], #32
	{ 0xacc127e8, FLOW_NEXT, 1, { { EFFECT_SET, SP, SP, 32 } } },
	// sub sp, sp, #64
	{ 0xd10103ff, FLOW_NEXT, 1, { { EFFECT_SET, SP, SP, -64 } } },
	// retaa
	{ 0xd65f0bff, FLOW_RETURN, 1, { { EFFECT_SET, PC, LR, 0 } } },
	// br x17
	{ 0xd61f0220, FLOW_INDIRECT_JUMP, 1, { { EFFECT_SET, PC, 17, 0 } } },
	// blr x1
	{ 0xd63f0020, FLOW_CALL, 1, { { EFFECT_SET, LR, NO_REGISTER, 0 } } },
	// b.ne .-4
	{ 0x54ffffe1, FLOW_BRANCH, 0, { { 0 } } },
};

START_TEST(aarch64_instructions_move_the_stack)
{
	struct bytes code = { (const uint8_t *)&aarch64_cases[_i].word, 4 };
	struct instruction got =
		instruction_decode(NULL, ARCH_AARCH64, code, CODE);
	ck_assert_int_eq(got.flow, aarch64_cases[_i].flow);
	ck_assert(got.flow != FLOW_BRANCH || got.target == CODE - 4);
	ck_assert_uint_eq(got.effect_count, aarch64_cases[_i].effect_count);
	for (size_t i = 0; i < got.effect_count; i++) {
		const struct effect *expected = &aarch64_cases[_i].effects[i];
		ck_assert_uint_eq(got.effects[i].kind, expected->kind);
		ck_assert_uint_eq(got.effects[i].reg, expected->reg);
		ck_assert_uint_eq(got.effects[i].base, expected->base);
		ck_assert_int_eq(got.effects[i].offset, expected->offset);
	}
}
END_TEST

#define BYTES(text)                                       \
	{                                                 \
		(const uint8_t *)(text), sizeof(text) - 1 \
	}

#ifdef HAVE_CAPSTONE
static const struct bytes x86_64_cases[] = {
	BYTES("\xc5\xf8\x77"), // vzeroupper
	BYTES("\xc5\xfd\x70\xc1\x01"), // vpshufd $1, %ymm1, %ymm0
	BYTES("\x62\xf2\x75\x48\x50\x44\x24\x01"), // vpdpbusd 64(%rsp), ...
	BYTES("\x41\x0f\x0d\x47\x18"), // prefetch 24(%r15)
	BYTES("\x66\x0f\x3a\xce\xc1\x07"), // gf2p8affineqb $7, %xmm1, %xmm0
};

START_TEST(x86_64_instructions_have_their_lengths_without_capstone)
{
	struct instruction_decoder *decoder = instruction_decoder_create();
	struct instruction got = instruction_decode(decoder, ARCH_X86_64,
						    x86_64_cases[_i], CODE);
	ck_assert_uint_eq(got.size, x86_64_cases[_i].size);
	ck_assert_int_eq(got.flow, FLOW_NEXT);
	instruction_decoder_destroy(decoder);
}
END_TEST
#endif

START_TEST(random_bytes_decode_within_bounds)
{
	enum arch arch = _i ? ARCH_AARCH64 : ARCH_X86_64;
	struct instruction_decoder *decoder = instruction_decoder_create();
	uint64_t seed = 1;
	bool is_sound = true;
	for (int round = 0; round < 20000; round++) {
		uint64_t words[2] = { unit_random(&seed), unit_random(&seed) };
		struct bytes code = { (const uint8_t *)words, round % 17 };
		struct instruction got =
			instruction_decode(decoder, arch, code, CODE);
		is_sound &= got.size >= 1 && got.size <= 15;
		for (size_t i = 0; i < got.effect_count; i++)
			is_sound &= got.effects[i].base <= NO_REGISTER &&
				    (got.effects[i].kind == EFFECT_STORE ||
				     got.effects[i].reg <= arch_pc(arch));
	}
	ck_assert(is_sound);
	instruction_decoder_destroy(decoder);
}
END_TEST

// As the GNU assembler encodes them.
static const struct {
	uint8_t code[6];
	struct transfer expected;
} x86_64_transfers[] = {
	{ { 0xe8, 0x0b }, { 5, true, false, CODE + 16 } }, // call .+16
	{ { 0xff, 0x15, 0x0a },
	  { 6, true, true, CODE + 16 } }, // call *10(%rip)
	{ { 0xff, 0x25, 0x0a },
	  { 6, false, true, CODE + 16 } }, // jmp *10(%rip)
	{ { 0xeb, 0xee }, { 2, false, false, CODE - 16 } }, // jmp .-16
	{ { 0x0f, 0x84, 0xfa }, { 6, false, false, CODE + 256 } }, // je .+256
	{ { 0xff, 0xd0 }, { 0 } }, // call *%rax
};

START_TEST(x86_64_transfers_need_no_decoder)
{
	struct transfer expected = x86_64_transfers[_i].expected;
	struct transfer found = instruction_transfer(
		ARCH_X86_64, (struct bytes){ x86_64_transfers[_i].code, 6 },
		CODE);
	ck_assert_uint_eq(found.size, expected.size);
	ck_assert_uint_eq(found.is_call, expected.is_call);
	ck_assert_uint_eq(found.is_through_slot, expected.is_through_slot);
	ck_assert_uint_eq(found.target, expected.target);
}
END_TEST

SUITE(instruction)
{
	tcase_add_loop_test(tests, x86_64_transfers_need_no_decoder, 0,
			    ARRAY_SIZE(x86_64_transfers));
	tcase_add_loop_test(tests, aarch64_instructions_move_the_stack, 0,
			    ARRAY_SIZE(aarch64_cases));
#ifdef HAVE_CAPSTONE
	tcase_add_loop_test(
		tests, x86_64_instructions_have_their_lengths_without_capstone,
		0, ARRAY_SIZE(x86_64_cases));
#endif
	tcase_add_loop_test(tests, random_bytes_decode_within_bounds, 0, 2);
}

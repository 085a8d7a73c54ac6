// What the unwinder reads from a binary: CFI expressions and instructions.
#include "analyzer/machine/instruction.h"
#include "analyzer/unwind/expression.h"
#include "testsuite/fuzz/fuzz.h"

enum {
	STACK_ADDRESS = 0x1000,
	MAX_OPS = 256,
};

// Turns the input into decoded DWARF operations, as libdw would supply them.
// Each takes two bytes: its code and a signed operand. An operand of -128 means
// that two 64-bit operands follow.
static size_t read_ops(struct bytes input, Dwarf_Op *ops)
{
	struct reader r = reader_of(input);
	size_t count = 0;
	for (int8_t pair[2]; count < MAX_OPS && reader_copy(&r, pair, 2);) {
		uint64_t numbers[2] = { (int64_t)pair[1], 8 };
		if (pair[1] == INT8_MIN)
			reader_copy(&r, numbers, sizeof(numbers));
		ops[count] = (Dwarf_Op){ .atom = pair[0],
					 .number = numbers[0],
					 .number2 = numbers[1],
					 .offset = 3 * count };
		count++;
	}
	return count;
}

FUZZ_TARGET(cfi)
{
	static const uint64_t words[] = { STACK_ADDRESS + 8, STACK_WORD_UNKNOWN,
					  INT64_MIN, UINT64_MAX };
	struct sample sample = {
		.segment_count = 1,
		.segments = { { STACK_ADDRESS, words, ARRAY_SIZE(words), 0 } },
	};
	registers_set(&sample.regs, X86_64_SP, STACK_ADDRESS);
	registers_set(&sample.regs, X86_64_PC, 0x40102b);
	struct stack_memory memory = { .sample = &sample };
	struct expression_inputs inputs = { &sample.regs, &memory, 0x2000 };

	Dwarf_Op ops[MAX_OPS];
	size_t count = read_ops(input, ops), size = count * sizeof(*ops);
	// The copy has no spare room, so that ASan sees a read past its end.
	AUTO_FREE Dwarf_Op *exact = xmemdup(ops, size, size);
	struct dwarf_expression expression = { exact, count };
	uint64_t first, second;
	if (dwarf_expression_evaluate(expression, &inputs, &first))
		REQUIRE(dwarf_expression_evaluate(expression, &inputs,
						  &second) &&
			first == second);
}

static void decode_all(enum arch arch, struct bytes code)
{
	static struct instruction_decoder *decoder;
	if (!decoder)
		decoder = instruction_decoder_create();
	instruction_ends_with_call(arch, code);
	for (uint64_t address = -64; code.size;) {
		struct instruction next =
			instruction_decode(decoder, arch, code, address);
		if (next.flow == FLOW_STOP)
			break;
		REQUIRE(next.size && next.size <= code.size);
		address += next.size;
		code.data += next.size;
		code.size -= next.size;
	}
}

FUZZ_TARGET(instruction)
{
	decode_all(ARCH_X86_64, input);
	decode_all(ARCH_AARCH64, input);
}

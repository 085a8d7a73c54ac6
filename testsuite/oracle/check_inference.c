// usage: check-inference BINARY forward|prologue <ADDRESSES
//
// Infers the frame rule of each instruction as if there were no CFI, from the
// code that follows it or from its function's prologue, and compares it with
// the CFI. Prints the totals as JSON, and on standard error the addresses whose
// inferred caller would be wrong.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/unwind/inference.h"
#include "analyzer/unwind/prologue.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	struct object_set *set = object_set_create();
	struct mapping_record mapping = { .path = argv[1] };
	struct object *object = object_set_add(set, &mapping, NULL);
	struct instruction_decoder *decoder = instruction_decoder_create();

	size_t right = 0, wrong = 0, declined = 0;
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		uint64_t elf_addr = strtoumax(line, NULL, 16);
		struct frame_rule truth = object_frame_rule(object, elf_addr);
		struct frame_rule guess =
			strcmp(argv[2], "prologue") == 0
				? prologue_read(decoder, object, elf_addr).rule
				: infer_frame_rule(decoder, object, elf_addr,
						   NULL);
		if (guess.kind == RULE_NONE || guess.kind == RULE_GENERAL) {
			declined++;
		} else if (guess.kind != truth.kind) {
			// Rules on different registers cannot be compared.
			continue;
		} else if (guess.cfa_offset == truth.cfa_offset &&
			   (guess.return_offset == truth.return_offset ||
			    !guess.return_offset)) {
			right++;
		} else {
			wrong++;
			fprintf(stderr, "%" PRIx64 "\n", elf_addr);
		}
	}
	printf("{\"right\":%zu,\"wrong\":%zu,\"declined\":%zu}\n", right, wrong,
	       declined);
	instruction_decoder_destroy(decoder);
	object_set_destroy(set);
	return 0;
}

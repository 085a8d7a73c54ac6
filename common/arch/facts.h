// common/arch/facts.h: what portable code needs to know of an architecture.
//
// Each architecture fills this in, in its own folder's facts.h. Registers go by
// their DWARF numbers.
#ifndef ERPROF_ARCH_FACTS_H
#define ERPROF_ARCH_FACTS_H

#include <stdint.h>

enum {
	MAX_REGISTERS = 33, // Enough for every architecture.
	NO_REGISTER = MAX_REGISTERS, // No sample has a value for this one.
};

struct arch_facts {
	char name[16]; // As `uname -m` prints it.
	unsigned fp, sp;
	unsigned pc; // The highest number of all.
	// Where a call leaves the return address. NO_REGISTER if a call pushes
	// it onto the stack.
	unsigned link_register;
	unsigned syscall_result;
	// The bits of a return address that may hold a pointer authentication
	// code, for inputs that do not record which do.
	uint64_t usual_signature_mask;
	// The general registers, as a value of
	// perf_event_attr.sample_regs_user, and the DWARF number for each bit
	// of that mask.
	uint64_t perf_register_mask;
	uint8_t perf_to_dwarf[MAX_REGISTERS];
};

#endif

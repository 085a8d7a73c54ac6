// analyzer/export/redaction.h: keeping the program's arguments and the host's
// name out of an export.
//
// Leaving out the command line is not enough. A program may name its threads
// after its arguments, and a script may put the host's name into a comment or
// into the experiment's name.
#ifndef ERPROF_REDACTION_H
#define ERPROF_REDACTION_H

#include "analyzer/query/query.h"
#include "common/base/string_table.h"

// All zeros hides nothing. It borrows from the profile.
struct redaction {
	struct string_table hosts, arguments;
	VECTOR(char *) copies; // Owns the arguments that are pieces of others.
};

// A host's name is hidden in every kind of text. The kinds differ in which
// arguments are hidden.
enum text_kind {
	// None, because the user chose the name to tell the inputs apart.
	TEXT_INPUT_NAME,
	// Those that are not a plain word or number, which our own sentences
	// could hold by chance.
	TEXT_NOTE,
	TEXT_NAME, // All. This is a thread's or process's name, or a comment.
};

void redaction_init(struct redaction *redaction, const struct profile *profile);
void redaction_deinit(struct redaction *redaction);

// Returns a new copy, with "<host>" and "<argument>" in place of what it hides.
char *redact(const struct redaction *redaction, enum text_kind kind,
	     const char *text);

// The name of the run's program, without arguments. It is borrowed.
const char *run_program(const struct profile *profile, const struct run *run);

#endif

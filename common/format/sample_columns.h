// common/format/sample_columns.h: chunks of samples, rearranged to compress.
//
// Fields of one kind go together in a column, and each distinct stack edit is
// stored once and then named by its number. Nothing is lost, and the result
// also decodes faster.
#ifndef ERPROF_SAMPLE_COLUMNS_H
#define ERPROF_SAMPLE_COLUMNS_H

#include "common/format/scan.h"

// The order is stored.
enum sample_column {
	COLUMN_CHUNKS, // Of each: its image, and the number of its samples.
	COLUMN_TIMES,
	COLUMN_HEADS, // The tid, CPU, flags, weights, and all counts.
	COLUMN_PCS,
	COLUMN_SEGMENTS,
	COLUMN_REGISTER_MASKS,
	COLUMN_REGISTERS,
	COLUMN_PC_REGISTER, // The last register of each sample.
	COLUMN_EDIT_OPS, // The dictionary: edits 1 and up, without operands.
	COLUMN_EDIT_OPERANDS, // Each as a difference from the one before.
	COLUMN_EDITS, // 16-bit numbers; 0 ends a segment.
	COLUMN_COUNT
};

struct sample_columns;

struct sample_columns *sample_columns_create(void);
void sample_columns_destroy(struct sample_columns *columns); // Accepts NULL.

enum {
	COLUMN_PARTS = 1 + COLUMN_COUNT
};

// Gives what to store for these CHUNK_SAMPLES: the sizes of the columns, and
// then each. The parts are valid until the next call. False if the chunks hold
// what columns cannot: damage, unknown records or fields, too many edits.
bool sample_columns_build(struct sample_columns *columns,
			  const struct chunk *chunks, size_t count,
			  struct bytes ret[COLUMN_PARTS]);

// Finds the columns in the joined parts. False means damage.
bool sample_columns_split(struct bytes stored, struct reader ret[COLUMN_COUNT]);

#endif

#include "common/format/sample_columns.h"

#include "common/base/buffer.h"
#include "common/base/index_map.h"
#include "common/safe/recording/stack_ops.h"

struct numbered_edit {
	struct stack_edit edit;
	// Edits are numbered from 1 in the order of their first use, until
	// write_dictionary() renumbers them.
	uint32_t number;
};

struct sample_columns {
	// The buffer of COLUMN_EDITS is unused; that column is in `edits`.
	struct buffer columns[COLUMN_COUNT];
	VECTOR(uint16_t) edits;
	VECTOR(struct numbered_edit) dictionary;
	struct index_map numbers;
	uint8_t sizes[COLUMN_COUNT * VARINT_MAX_SIZE];
};

struct sample_columns *sample_columns_create(void)
{
	return XCNEW(struct sample_columns);
}

void sample_columns_destroy(struct sample_columns *all)
{
	if (!all)
		return;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		vector_deinit(&all->columns[i]);
	vector_deinit(&all->edits);
	vector_deinit(&all->dictionary);
	index_map_deinit(&all->numbers);
	free(all);
}

static bool copy_field(struct reader *in, struct buffer *column, uint64_t *ret)
{
	if (!reader_varint(in, ret))
		return false;
	buffer_varint(column, *ret);
	return true;
}

static bool copy_fields(struct reader *in, struct buffer *column,
			uint64_t count)
{
	for (uint64_t value; count; count--) {
		if (!copy_field(in, column, &value))
			return false;
	}
	return true;
}

// Returns the edit's number in the dictionary, and adds the edit if it is new.
static inline uint32_t number_of(struct sample_columns *all,
				 struct stack_edit edit)
{
	uint64_t head = stack_edit_head(edit.op, edit.skipped);
	// The key is a hash of the edit. If a different edit has that key
	// already, try the next key.
	for (uint64_t key = edit.operand ^ head << 48 ^ head >> 16;; key++) {
		uint32_t next = all->dictionary.count + 1;
		uint32_t number = index_map_intern(&all->numbers, key, next);
		if (number == next)
			vector_push(&all->dictionary, { edit, number });
		if (!memcmp(&all->dictionary.items[number - 1].edit, &edit,
			    sizeof(edit)))
			return number;
	}
}

static bool copy_segment(struct sample_columns *all, struct reader *in)
{
	struct buffer *segments = &all->columns[COLUMN_SEGMENTS];
	uint64_t head, last_value = 0;
	if (!copy_field(in, segments, &head) ||
	    !copy_fields(in, segments, head & 1))
		return false;
	for (struct stack_edit edit; stack_edit_read(in, &last_value, &edit);) {
		uint32_t number =
			stack_edit_is_last(&edit) ? 0 : number_of(all, edit);
		vector_push(&all->edits, number);
		if (!number || number > UINT16_MAX)
			return !number;
	}
	return false;
}

static bool copy_registers(struct buffer *columns, struct reader *in)
{
	uint64_t known;
	if (!copy_field(in, &columns[COLUMN_REGISTER_MASKS], &known) ||
	    !copy_fields(in, &columns[COLUMN_REGISTER_MASKS], 1))
		return false;
	return !known || (copy_fields(in, &columns[COLUMN_REGISTERS],
				      __builtin_popcountll(known) - 1) &&
			  copy_fields(in, &columns[COLUMN_PC_REGISTER], 1));
}

// Spreads a sample over the columns. It reads the fields in the order in which
// sample_encode() writes them.
static bool copy_sample(struct sample_columns *all, struct bytes record)
{
	struct reader in = reader_of(record);
	struct buffer *heads = &all->columns[COLUMN_HEADS];
	uint64_t type, weights, pcs, segments;
	if (!reader_varint(&in, &type) || type != RECORD_SAMPLE ||
	    !copy_fields(&in, &all->columns[COLUMN_TIMES], 1) ||
	    !copy_fields(&in, heads, 3) || !copy_field(&in, heads, &weights) ||
	    weights > MAX_SAMPLE_WEIGHTS ||
	    !copy_fields(&in, heads, weights * 2) ||
	    !copy_field(&in, heads, &pcs) ||
	    !copy_fields(&in, &all->columns[COLUMN_PCS], pcs) ||
	    !copy_field(&in, heads, &segments))
		return false;
	for (; segments; segments--) {
		if (!copy_segment(all, &in))
			return false;
	}
	return copy_registers(all->columns, &in) && !reader_left(&in);
}

static bool copy_chunk(struct sample_columns *all, const struct chunk *chunk)
{
	struct reader in = reader_of(chunk->contents);
	uint64_t type, count = 0;
	struct bytes record;
	enum scan_status status;
	while ((status = scan_record(&in, &type, &record)) == SCAN_RECORD) {
		if (!copy_sample(all, record))
			return false;
		count++;
	}
	buffer_varint(&all->columns[COLUMN_CHUNKS], chunk->image);
	buffer_varint(&all->columns[COLUMN_CHUNKS], count);
	return status == SCAN_END;
}

// This is a radix sort, because qsort() would take as long as all the rest of
// packing.
static void sort_by_operand(struct numbered_edit *edits, size_t count)
{
	enum {
		DIGIT_BITS = 8,
		DIGITS = 1 << DIGIT_BITS
	};
	AUTO_FREE struct numbered_edit *spare =
		XNEWVEC(struct numbered_edit, count);
	struct numbered_edit *from = edits, *to = spare;
	// Six passes cover the 48 bits of an address. As their number is even,
	// the result ends up in `edits`.
	for (unsigned shift = 0; shift < 6 * DIGIT_BITS; shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i].edit.operand >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(from[i].edit.operand >> shift) % DIGITS]++] =
				from[i];
		struct numbered_edit *sorted = to;
		to = from;
		from = sorted;
	}
}

// Sorts the dictionary by operand and renumbers the edits to match. Both
// compress better for it: neighbouring operands differ little, and edits for
// nearby code, which tend to occur together, get nearby numbers.
static void write_dictionary(struct sample_columns *all)
{
	size_t count = all->dictionary.count;
	sort_by_operand(all->dictionary.items, count);
	AUTO_FREE uint16_t *stored_numbers = XCNEWVEC(uint16_t, count + 1);
	uint64_t previous = 0;
	for (size_t i = 0; i < count; i++) {
		const struct stack_edit *edit = &all->dictionary.items[i].edit;
		stored_numbers[all->dictionary.items[i].number] = i + 1;
		buffer_varint(&all->columns[COLUMN_EDIT_OPS],
			      stack_edit_head(edit->op, edit->skipped));
		buffer_difference(&all->columns[COLUMN_EDIT_OPERANDS], previous,
				  edit->operand);
		previous = edit->operand;
	}
	vector_for_each(number, &all->edits)
		*number = stored_numbers[*number];
}

bool sample_columns_build(struct sample_columns *all,
			  const struct chunk *chunks, size_t count,
			  struct bytes ret[COLUMN_PARTS])
{
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		all->columns[i].count = 0;
	all->edits.count = all->dictionary.count = 0;
	index_map_clear(&all->numbers);
	for (size_t i = 0; i < count; i++) {
		if (!copy_chunk(all, &chunks[i]))
			return false;
	}
	write_dictionary(all);

	struct bytes *columns = ret + 1;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		columns[i] = (struct bytes){ all->columns[i].items,
					     all->columns[i].count };
	columns[COLUMN_EDITS] =
		(struct bytes){ (const uint8_t *)all->edits.items,
				all->edits.count * sizeof(uint16_t) };
	struct writer sizes = writer_of(all->sizes, sizeof(all->sizes));
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		writer_varint(&sizes, columns[i].size);
	ret[0] = (struct bytes){ sizes.data, sizes.offset };
	return true;
}

bool sample_columns_split(struct bytes stored, struct reader ret[COLUMN_COUNT])
{
	struct reader in = reader_of(stored);
	uint64_t sizes[COLUMN_COUNT];
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		if (!reader_varint(&in, &sizes[i]))
			return false;
	}
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		const uint8_t *data = reader_take(&in, sizes[i]);
		if (!data)
			return false;
		ret[i] = reader_of((struct bytes){ data, sizes[i] });
	}
	return true;
}

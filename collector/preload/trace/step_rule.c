// A small interpreter of DWARF call frame information (CFI), since libdw cannot
// run inside the profiled program. It follows only the canonical frame address
// (CFA), the frame pointer and the return address.
#include "collector/preload/trace/step_rule.h"

#include <dwarf.h>

#include "common/arch/host.h"
#include "common/safe/macros.h"
#include "common/safe/reader.h"

// What the CFA is based on, where that is not a DWARF register number.
enum {
	REGISTER_NONE = 1000,
	REGISTER_THROUGH_FP,
};

enum {
	MAX_REMEMBERED_ROWS = 8
};

// A register's place is normally its offset from the CFA, a multiple of
// 8. These values, which no such offset has, stand for the other cases.
enum {
	SAVED_NOWHERE = 0,
	SAVED_UNDEFINED = 1,
	SAVED_AT_FP = 2,
	SAVED_OTHERWISE = 3,
};

struct row {
	uint64_t cfa_register;
	int64_t cfa_offset, fp, return_address;
};

struct machine {
	uint64_t code_alignment, return_register;
	int64_t data_alignment;
	uint8_t address_encoding;
	bool has_augmentation, is_signal;

	uint64_t location;
	struct row row, initial, remembered[MAX_REMEMBERED_ROWS];
	size_t depth;
};

// Reads a little-endian number. Past the end of the data it gives 0, which ends
// every loop in this file, so callers need no checks of their own.
static uint64_t take_fixed(struct reader *r, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = reader_take(r, size);
	while (bytes && size--)
		value = value << 8 | bytes[size];
	return value;
}

static uint64_t take_unsigned(struct reader *r)
{
	uint64_t value = 0;
	reader_varint(r, &value);
	return value;
}

static int64_t take_signed(struct reader *r)
{
	size_t start = r->offset;
	uint64_t value = take_unsigned(r);
	size_t bits = 7 * (r->offset - start);
	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

static struct reader take_block(struct reader *r, uint64_t size)
{
	const uint8_t *bytes = reader_take(r, size);
	return (struct reader){ .data = bytes, .size = bytes ? size : 0 };
}

static uint64_t take_encoded(struct reader *r, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel
				? (uint64_t)r->data + r->offset
				: 0;
	switch (encoding & 0xf) {
	case DW_EH_PE_uleb128:
		return base + take_unsigned(r);
	case DW_EH_PE_sleb128:
		return base + take_signed(r);
	case DW_EH_PE_udata2:
		return base + take_fixed(r, 2);
	case DW_EH_PE_sdata2:
		return base + (int16_t)take_fixed(r, 2);
	case DW_EH_PE_udata4:
		return base + take_fixed(r, 4);
	case DW_EH_PE_sdata4:
		return base + (int32_t)take_fixed(r, 4);
	default:
		return base + take_fixed(r, 8);
	}
}

static struct reader memory_at(uint64_t address, uint64_t end)
{
	return (struct reader){ .data = (const uint8_t *)address,
				.size = end - MIN(address, end) };
}

// A reader of the .eh_frame entry (a CIE or an FDE) at `address`, from just
// after its length field.
static struct reader entry_at(uint64_t address, uint64_t end)
{
	struct reader r = memory_at(address, end);
	return take_block(&r, take_fixed(&r, 4));
}

// Searches the sorted table in .eh_frame_hdr. Returns the address of the last
// frame description entry (FDE) that starts at or before `pc`, or 0.
static uint64_t search_header(uint64_t header, uint64_t end, uint64_t pc)
{
	struct reader r = memory_at(header, end);
	const uint8_t *fields = reader_take(&r, 4);
	if (!fields || fields[0] != 1 || fields[2] == DW_EH_PE_omit ||
	    fields[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	take_encoded(&r, fields[1]);
	uint64_t count = (uint32_t)take_encoded(&r, fields[2]);
	const struct {
		int32_t start, fde;
	} *table = (const void *)reader_take(&r, count * sizeof(*table));
	if (!table)
		return 0;
	size_t at = PARTITION_POINT(i, 0, count, header + table[i].start <= pc);
	return at ? header + table[at - 1].fde : 0;
}

// Reads the header of a common information entry (CIE), and leaves `cie` at its
// initial instructions.
static void read_cie(struct reader *cie, struct machine *m)
{
	take_fixed(cie, 4);
	uint8_t version = take_fixed(cie, 1);
	struct reader letters = *cie;
	while (take_fixed(cie, 1))
		continue;
	m->code_alignment = take_unsigned(cie);
	m->data_alignment = take_signed(cie);
	m->return_register =
		version == 1 ? take_fixed(cie, 1) : take_unsigned(cie);
	m->has_augmentation = take_fixed(&letters, 1) == 'z';
	if (!m->has_augmentation)
		return;

	struct reader data = take_block(cie, take_unsigned(cie));
	for (uint8_t letter; (letter = take_fixed(&letters, 1));) {
		if (letter == 'R')
			m->address_encoding = take_fixed(&data, 1);
		else if (letter == 'P')
			take_encoded(&data, take_fixed(&data, 1));
		else if (letter == 'L')
			take_fixed(&data, 1);
		m->is_signal |= letter == 'S';
	}
}

static void set_saved(struct machine *m, uint64_t number, int64_t place)
{
	if (number == HOST_FP)
		m->row.fp = place;
	else if (number == m->return_register)
		m->row.return_address = place;
}

static void restore_saved(struct machine *m, uint64_t number)
{
	set_saved(m, number,
		  number == HOST_FP ? m->initial.fp
				    : m->initial.return_address);
}

// The only expression that we understand is "load from FP + offset", which gcc
// uses in functions that realign the stack.
static void set_cfa_expression(struct machine *m, struct reader expression)
{
	bool from_fp = take_fixed(&expression, 1) == DW_OP_breg0 + HOST_FP;
	m->row.cfa_offset = take_signed(&expression);
	bool loads = take_fixed(&expression, 1) == DW_OP_deref;
	m->row.cfa_register = from_fp && loads && !reader_left(&expression)
				      ? REGISTER_THROUGH_FP
				      : REGISTER_NONE;
}

static int64_t place_of_expression(struct reader expression)
{
	return take_fixed(&expression, 1) == DW_OP_breg0 + HOST_FP &&
			       !take_signed(&expression) &&
			       !reader_left(&expression)
		       ? SAVED_AT_FP
		       : SAVED_OTHERWISE;
}

// Runs a CFI instruction whose first operand is a register. Returns false for
// an unknown instruction.
static bool run_on_register(struct machine *m, uint8_t code, struct reader *r)
{
	uint64_t number = take_unsigned(r);
	switch (code) {
	case DW_CFA_offset_extended:
		set_saved(m, number,
			  (int64_t)take_unsigned(r) * m->data_alignment);
		return true;
	case DW_CFA_offset_extended_sf:
		set_saved(m, number, take_signed(r) * m->data_alignment);
		return true;
	case DW_CFA_restore_extended:
		restore_saved(m, number);
		return true;
	case DW_CFA_undefined:
		set_saved(m, number, SAVED_UNDEFINED);
		return true;
	case DW_CFA_same_value:
		set_saved(m, number, SAVED_NOWHERE);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		take_unsigned(r);
		set_saved(m, number, SAVED_OTHERWISE);
		return true;
	case DW_CFA_val_expression:
		take_block(r, take_unsigned(r));
		set_saved(m, number, SAVED_OTHERWISE);
		return true;
	case DW_CFA_expression:
		set_saved(m, number,
			  place_of_expression(take_block(r, take_unsigned(r))));
		return true;
	case DW_CFA_def_cfa:
		m->row.cfa_offset = (int64_t)take_unsigned(r);
		break;
	case DW_CFA_def_cfa_sf:
		m->row.cfa_offset = take_signed(r) * m->data_alignment;
		break;
	case DW_CFA_def_cfa_register:
		break;
	default:
		return false;
	}
	m->row.cfa_register = number;
	return true;
}

static bool run_extended(struct machine *m, uint8_t code, struct reader *r)
{
	switch (code) {
	case DW_CFA_nop:
	// On AArch64 this one says that the return address is signed. The walk
	// strips signatures from every address anyway.
	case DW_CFA_GNU_window_save:
		return true;
	case DW_CFA_GNU_args_size:
		take_unsigned(r);
		return true;
	case DW_CFA_set_loc:
		m->location = take_encoded(r, m->address_encoding);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		m->location += m->code_alignment *
			       take_fixed(r, 1 << (code - DW_CFA_advance_loc1));
		return true;
	case DW_CFA_remember_state:
		if (m->depth == MAX_REMEMBERED_ROWS)
			return false;
		m->remembered[m->depth++] = m->row;
		return true;
	case DW_CFA_restore_state:
		if (!m->depth)
			return false;
		m->row = m->remembered[--m->depth];
		return true;
	case DW_CFA_def_cfa_offset:
		m->row.cfa_offset = (int64_t)take_unsigned(r);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		m->row.cfa_offset = take_signed(r) * m->data_alignment;
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(m, take_block(r, take_unsigned(r)));
		return true;
	default:
		return run_on_register(m, code, r);
	}
}

// Runs CFI instructions until the row for `pc` is complete. Returns false if it
// meets one that it does not understand.
static bool run(struct machine *m, struct reader r, uint64_t pc)
{
	for (uint8_t code; m->location <= pc && reader_u8(&r, &code);) {
		uint8_t operand = code & 0x3f;
		switch (code & 0xc0) {
		case DW_CFA_advance_loc:
			m->location += operand * m->code_alignment;
			break;
		case DW_CFA_offset:
			set_saved(m, operand,
				  (int64_t)take_unsigned(&r) *
					  m->data_alignment);
			break;
		case DW_CFA_restore:
			restore_saved(m, operand);
			break;
		default:
			if (!run_extended(m, code, &r))
				return false;
		}
	}
	return true;
}

static enum step_kind kind_of(const struct row *row)
{
	if (row->return_address == SAVED_UNDEFINED)
		return STEP_OUTERMOST;
	if (row->return_address % 8 || row->cfa_offset % 8 ||
	    row->cfa_offset != (int32_t)row->cfa_offset)
		return STEP_UNSUPPORTED;
	if (row->cfa_register == REGISTER_THROUGH_FP && row->fp == SAVED_AT_FP)
		return STEP_THROUGH_FP;
	if (row->fp % 8)
		return STEP_UNSUPPORTED;
	return row->cfa_register == HOST_SP   ? STEP_FROM_SP
	       : row->cfa_register == HOST_FP ? STEP_FROM_FP
					      : STEP_UNSUPPORTED;
}

struct step_rule step_rule_find(uint64_t header, uint64_t end, uint64_t pc)
{
	uint64_t address = header ? search_header(header, end, pc) : 0;
	if (!address)
		return (struct step_rule){ .kind = STEP_NO_CFI };
	struct reader fde = entry_at(address, end);
	struct reader cie = entry_at(address + 4 - take_fixed(&fde, 4), end);
	struct machine m = { .row.cfa_register = REGISTER_NONE };
	read_cie(&cie, &m);

	m.location = take_encoded(&fde, m.address_encoding);
	if (pc - m.location >= take_encoded(&fde, m.address_encoding & 0xf))
		return (struct step_rule){ .kind = STEP_NO_CFI };
	if (m.is_signal)
		return (struct step_rule){ .kind = STEP_SIGNAL };
	if (m.has_augmentation)
		take_block(&fde, take_unsigned(&fde));

	bool understood = run(&m, cie, pc);
	m.initial = m.row;
	if (!understood || !run(&m, fde, pc))
		return (struct step_rule){ .kind = STEP_UNSUPPORTED };
	return (struct step_rule){
		.kind = kind_of(&m.row),
		.cfa_offset = (int32_t)m.row.cfa_offset,
		.fp_offset = (int32_t)m.row.fp,
		.return_offset = (int32_t)m.row.return_address,
	};
}

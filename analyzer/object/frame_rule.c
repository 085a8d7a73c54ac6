#include "analyzer/object/frame_rule.h"

#include <dwarf.h>

#include "analyzer/object/arch_ops.h"
#include "analyzer/object/code.h"
#include "analyzer/object/internal.h"
#include "common/base/index_map.h"

enum {
	SHARD_COUNT = 16,
	SHARD_STRIPE_BITS = 14,
};

// A part of the cache of rules. Addresses are dealt out to the shards in blocks
// of 16 KB. Each shard has its own lock and its own libdw handle, so threads
// seldom wait for each other.
struct shard {
	pthread_mutex_t lock;
	bool is_open;
	Dwarf_CFI *eh_frame;
	struct index_map compact_by_address, general_by_address;
	VECTOR(struct frame_rule) compact;
	VECTOR(struct register_rules *) general;
};

// `arch` never changes, and each shard has a lock of its own. The object's
// `frames_lock` guards the other fields. A thread that needs both locks takes
// the shard's first.
struct frame_table {
	enum arch arch;
	struct elf_file *binary;
	bool debug_frame_searched;
	struct elf_file *debug_frame_file;
	Dwarf_CFI *debug_frame;
	struct shard shards[SHARD_COUNT];
};

static void shard_deinit(struct shard *shard)
{
	vector_for_each(rules, &shard->general)
		free(*rules);
	vector_deinit(&shard->general);
	vector_deinit(&shard->compact);
	index_map_deinit(&shard->compact_by_address);
	index_map_deinit(&shard->general_by_address);
	dwarf_cfi_end(shard->eh_frame);
	pthread_mutex_destroy(&shard->lock);
}

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < SHARD_COUNT; i++)
		shard_deinit(&table->shards[i]);
	elf_file_close(table->binary);
	elf_file_close(table->debug_frame_file);
	free(table);
}

// libdw stops reading the section headers at .eh_frame. gold puts .eh_frame_hdr
// after that, so libdw would miss its table and read every entry in turn. With
// .eh_frame nameless, it finds both through the program headers.
static void reveal_fde_table(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *entries = elf_file_section(file, ".eh_frame", &header);
	Elf_Scn *table = elf_file_section(file, ".eh_frame_hdr", NULL);
	if (!entries || !table || elf_ndxscn(table) < elf_ndxscn(entries))
		return;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME) {
			header.sh_name = 0;
			gelf_update_shdr(entries, &header);
		}
	}
}

static void create_table(struct object *object)
{
	LOCK_SCOPE(&object->frames_lock);
	if (object->frames)
		return;
	struct frame_table *table = XCNEW(struct frame_table);
	table->arch = object_arch(object);
	table->binary = object_clone_binary(object);
	if (table->binary)
		reveal_fde_table(table->binary);
	for (size_t i = 0; i < SHARD_COUNT; i++)
		pthread_mutex_init(&table->shards[i].lock, NULL);
	__atomic_store_n(&object->frames, table, __ATOMIC_RELEASE);
}

static struct shard *shard_of(struct object *object, uint64_t elf_addr)
{
	if (!__atomic_load_n(&object->frames, __ATOMIC_ACQUIRE))
		create_table(object);
	return &object->frames
			->shards[(elf_addr >> SHARD_STRIPE_BITS) % SHARD_COUNT];
}

// Creating a libdw handle uses the Elf that all shards share, so it needs the
// object's lock. Afterwards the handle only reads the file's bytes.
static void open_shard(struct object *object, struct shard *shard)
{
	LOCK_SCOPE(&object->frames_lock);
	if (object->frames->binary)
		shard->eh_frame = dwarf_getcfi_elf(object->frames->binary->elf);
	shard->is_open = true;
}

static Dwarf_CFI *debug_frame_in(struct elf_file *file)
{
	static const char *const sections[] = { "frame", NULL };
	if (!file || !elf_file_has_debug_section(file, "frame"))
		return NULL;
	return dwarf_getcfi(elf_file_begin_dwarf(file, sections));
}

// Looks for .debug_frame in the binary, and then in its debug file. Some code,
// such as that of Go, has its CFI there and not in .eh_frame.
static void find_debug_frame(struct object *object, struct frame_table *table)
{
	table->debug_frame_searched = true;
	table->debug_frame_file = object_clone_binary(object);
	table->debug_frame = debug_frame_in(table->debug_frame_file);
	if (table->debug_frame)
		return;
	elf_file_close(table->debug_frame_file);
	table->debug_frame_file = object_clone_debug_file(object);
	table->debug_frame = debug_frame_in(table->debug_frame_file);
}

// The CFI for one address. Reading it uses the libdw handle that it came from.
// All shards share the handle for .debug_frame, so a row from there keeps that
// lock in `held` until it is released.
struct frame_row {
	Dwarf_Frame *frame; // NULL if there is none.
	pthread_mutex_t *held;
};

static void frame_row_release(struct frame_row *row)
{
	free(row->frame);
	if (row->held)
		pthread_mutex_unlock(row->held);
}

static struct frame_row row_at(struct object *object, struct shard *shard,
			       uint64_t elf_addr)
{
	// This makes a reduced copy keep the entry for the address.
	object_code(object, elf_addr);
	if (!shard->is_open)
		open_shard(object, shard);
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(shard->eh_frame, elf_addr, &frame) == 0)
		return (struct frame_row){ frame, NULL };

	struct frame_table *table = object->frames;
	lock_mutex(&object->frames_lock);
	if (!table->debug_frame_searched)
		find_debug_frame(object, table);
	if (dwarf_cfi_addrframe(table->debug_frame, elf_addr, &frame) != 0)
		frame = NULL;
	return (struct frame_row){ frame, &object->frames_lock };
}

enum saving {
	SAVED_NOWHERE,
	SAVED_IN_PLACE,
	SAVED_NEAR_CFA, // In memory, at `offset` from it.
	SAVED_AS_CFA, // The value is the CFA.
	SAVED_OTHERWISE,
};

struct saved_register {
	enum saving how;
	int32_t offset;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Op storage[3];
};

static bool fits_offset(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

// Classifies libdw's rule for where the caller's value of a register is. libdw
// gives no operations for two cases: a NULL list means the same value, and an
// empty one means undefined.
static void find_saved(Dwarf_Frame *frame, unsigned number,
		       struct saved_register *ret)
{
	ret->offset = 0;
	if (dwarf_frame_register(frame, (int)number, ret->storage, &ret->ops,
				 &ret->count) != 0) {
		// An empty expression fails when it is evaluated, which leaves
		// the register unknown.
		ret->how = SAVED_OTHERWISE;
		ret->count = 0;
		return;
	}
	const Dwarf_Op *ops = ret->ops;
	bool uses_cfa = ret->count == 2 && ops[0].atom == DW_OP_call_frame_cfa;
	if (!ret->count) {
		ret->how = ops ? SAVED_NOWHERE : SAVED_IN_PLACE;
	} else if (uses_cfa && ops[1].atom == DW_OP_stack_value) {
		ret->how = SAVED_AS_CFA;
	} else if (uses_cfa && ops[1].atom == DW_OP_plus_uconst &&
		   ops[1].number && fits_offset(ops[1].number)) {
		ret->how = SAVED_NEAR_CFA;
		ret->offset = (int32_t)ops[1].number;
	} else {
		ret->how = SAVED_OTHERWISE;
	}
}

// Reduces a row of CFI to three offsets, if the CFA is SP or FP plus a
// constant, and the return address and FP are at fixed offsets from the CFA or
// still in their registers. Any other row gives RULE_GENERAL, or RULE_OUTERMOST
// if its return address is undefined.
static struct frame_rule compact_rule(enum arch arch, Dwarf_Frame *frame,
				      uint64_t elf_addr)
{
	struct frame_rule rule = { .kind = RULE_GENERAL };
	Dwarf_Addr end = 0;
	int return_register =
		dwarf_frame_info(frame, NULL, &end, &rule.is_signal_frame);
	rule.ends_row = end == elf_addr + 1;

	struct saved_register pc, fp, sp;
	find_saved(frame, return_register, &pc);
	if (pc.how == SAVED_NOWHERE) {
		rule.kind = RULE_OUTERMOST;
		return rule;
	}
	find_saved(frame, arch_fp(arch), &fp);
	find_saved(frame, arch_sp(arch), &sp);
	bool in_link_register =
		return_register != NO_REGISTER &&
		(unsigned)return_register == arch_facts(arch)->link_register &&
		pc.how == SAVED_IN_PLACE;
	Dwarf_Op *cfa;
	size_t count;
	if (rule.is_signal_frame || dwarf_frame_cfa(frame, &cfa, &count) != 0 ||
	    count != 1 || cfa->atom != DW_OP_bregx ||
	    !fits_offset(cfa->number2) ||
	    (pc.how != SAVED_NEAR_CFA && !in_link_register) ||
	    (fp.how != SAVED_NEAR_CFA && fp.how != SAVED_IN_PLACE) ||
	    sp.how == SAVED_NEAR_CFA || sp.how == SAVED_OTHERWISE)
		return rule;

	if (cfa->number == arch_sp(arch))
		rule.kind = RULE_FROM_SP;
	else if (cfa->number == arch_fp(arch))
		rule.kind = RULE_FROM_FP;
	rule.cfa_offset = (int32_t)cfa->number2;
	rule.return_offset = pc.offset;
	rule.fp_offset = fp.offset;
	return rule;
}

struct frame_rule object_frame_rule(struct object *object, uint64_t elf_addr)
{
	struct shard *shard = shard_of(object, elf_addr);
	LOCK_SCOPE(&shard->lock);
	uint32_t index = index_map_intern(&shard->compact_by_address, elf_addr,
					  shard->compact.count);
	if (index == shard->compact.count) {
		AUTO(frame_row_release)
		struct frame_row row = row_at(object, shard, elf_addr);
		struct frame_rule rule = { .kind = RULE_NONE };
		if (row.frame)
			rule = compact_rule(object->frames->arch, row.frame,
					    elf_addr);
		vector_push(&shard->compact, rule);
	}
	return shard->compact.items[index];
}

// Copies the operations to `*room`, and moves past them.
static struct dwarf_expression
keep_expression(Dwarf_Op **room, const Dwarf_Op *ops, size_t count)
{
	struct dwarf_expression kept = { *room, count };
	for (size_t i = 0; i < count; i++)
		*(*room)++ = ops[i];
	return kept;
}

static struct register_rule keep_rule(Dwarf_Op **room, unsigned number,
				      const struct saved_register *saved)
{
	unsigned last = saved->count ? saved->ops[saved->count - 1].atom : 0;
	return (struct register_rule){
		.number = number,
		.is_value = last == DW_OP_stack_value || last == DW_OP_regx,
		.expression = keep_expression(room, saved->ops, saved->count),
	};
}

// Copies the rule for every register out of libdw's row. A single allocation
// holds the rules and, after them, the operations of their expressions.
static struct register_rules *general_rules(enum arch arch, Dwarf_Frame *frame)
{
	Dwarf_Op *cfa;
	size_t cfa_count;
	if (dwarf_frame_cfa(frame, &cfa, &cfa_count) != 0)
		return NULL;

	struct saved_register saved[MAX_REGISTERS];
	size_t rule_count = 0, op_count = cfa_count;
	for (unsigned number = 0; number <= arch_pc(arch); number++) {
		find_saved(frame, number, &saved[number]);
		rule_count += saved[number].how > SAVED_IN_PLACE;
		op_count += saved[number].count;
	}
	struct register_rules *rules = xcalloc(
		1, sizeof(*rules) + rule_count * sizeof(rules->saved[0]) +
			   op_count * sizeof(Dwarf_Op));
	Dwarf_Op *room = (Dwarf_Op *)&rules->saved[rule_count];
	rules->cfa = keep_expression(&room, cfa, cfa_count);
	rules->return_register =
		dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);

	uint64_t preserved = object_ops_of(arch)->preserved_despite_libdw;
	for (unsigned number = 0; number <= arch_pc(arch); number++) {
		if (saved[number].how == SAVED_IN_PLACE ||
		    (saved[number].how == SAVED_NOWHERE &&
		     preserved >> number & 1))
			rules->unchanged |= 1ULL << number;
		else if (saved[number].how != SAVED_NOWHERE)
			rules->saved[rules->count++] =
				keep_rule(&room, number, &saved[number]);
	}
	return rules;
}

const struct register_rules *object_register_rules(struct object *object,
						   uint64_t elf_addr)
{
	struct shard *shard = shard_of(object, elf_addr);
	LOCK_SCOPE(&shard->lock);
	uint32_t index = index_map_intern(&shard->general_by_address, elf_addr,
					  shard->general.count);
	if (index == shard->general.count) {
		AUTO(frame_row_release)
		struct frame_row row = row_at(object, shard, elf_addr);
		vector_push(&shard->general,
			    row.frame ? general_rules(object->frames->arch,
						      row.frame)
				      : NULL);
	}
	return shard->general.items[index];
}

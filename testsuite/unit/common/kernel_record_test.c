// The records here are written field by field, as perf_event_open(2) lays them
// out, and share no code with the parser.
#include <sys/mman.h>

#include "common/arch/perf_registers.h"
#include "common/base/alloc.h"
#include "common/perf/kernel_sample.h"
#include "common/perf/mapping_kind.h"
#include "common/safe/safe_io.h"
#include "testsuite/unit/unit.h"

enum {
	PID = 11,
	TID = 12,
	TIME_NS = 13,
	EVENT_ID = 14,
	CPU = 15,
	IP = 16,
	PERIOD = 17,
	FIXED_PERIOD = 18,
	FILLER = 99,
	KERNEL_PC = 0x1000,
	USER_PC = 0x2000,
	REGISTER_VALUE = 0x3000,
	STACK_WORD = 0x4000,
};

struct words {
	uint64_t items[256];
	size_t count;
};

static void put_if(struct words *out, uint64_t present, uint64_t word)
{
	if (present)
		out->items[out->count++] = word;
}

static void put(struct words *out, uint64_t word)
{
	put_if(out, true, word);
}

// Puts `first`, `first + 1` and so on.
static void put_run(struct words *out, size_t count, uint64_t first)
{
	for (size_t i = 0; i < count; i++)
		put(out, first + i);
}

static void put_text(struct words *out, const char *text)
{
	memcpy(out->items + out->count, text, strlen(text));
	out->count += strlen(text) / 8 + 1;
}

static uint64_t pair(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

static struct kernel_record record_of(uint32_t type, uint16_t misc,
				      const struct words *body)
{
	return (struct kernel_record){
		.type = type,
		.misc = misc,
		.body = { (const uint8_t *)body->items, body->count * 8, 0 },
	};
}

struct random_sample {
	struct perf_event_attr attr;
	enum arch arch;
	size_t kernel_count, user_count, room_words, copied_words;
	uint64_t abi;
	struct words body;
};

static void put_counts(struct words *out, uint64_t format, size_t members)
{
	bool is_group = format & PERF_FORMAT_GROUP;
	put(out, is_group ? members : FILLER);
	put_if(out, format & PERF_FORMAT_TOTAL_TIME_ENABLED, FILLER);
	put_if(out, format & PERF_FORMAT_TOTAL_TIME_RUNNING, FILLER);
	for (size_t i = 0; i < (is_group ? members : 1); i++) {
		put_if(out, is_group, FILLER);
		put_if(out, format & PERF_FORMAT_ID, FILLER);
		put_if(out, format & 1 << 4, FILLER); // PERF_FORMAT_LOST.
	}
}

static void put_variable_fields(struct random_sample *s, uint64_t *seed)
{
	struct words *out = &s->body;
	uint64_t type = s->attr.sample_type;
	size_t some = unit_random(seed) % 4;
	if (type & PERF_SAMPLE_READ)
		put_counts(out, s->attr.read_format, some);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		s->kernel_count = unit_random(seed) % 5;
		s->user_count = unit_random(seed) % 5;
		put(out, 1 + some + !!s->kernel_count + s->kernel_count +
				 !!s->user_count + s->user_count);
		put_if(out, s->kernel_count, PERF_CONTEXT_KERNEL);
		put_run(out, s->kernel_count, KERNEL_PC);
		put(out, PERF_CONTEXT_GUEST_KERNEL);
		put_run(out, some, FILLER);
		put_if(out, s->user_count, PERF_CONTEXT_USER);
		put_run(out, s->user_count, USER_PC);
	}
	if (type & PERF_SAMPLE_RAW) {
		put(out, pair(4 + some * 8, FILLER));
		put_run(out, some, FILLER);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		put(out, some);
		put_if(out, s->attr.branch_sample_type & 1 << 17, FILLER);
		put_run(out, 3 * some, FILLER);
		if (s->attr.branch_sample_type & 1 << 19)
			put_run(out, some, FILLER);
	}
	if (type & PERF_SAMPLE_REGS_USER) {
		s->abi = unit_random(seed) % 3;
		put(out, s->abi);
		if (s->abi)
			put_run(out,
				__builtin_popcountll(s->attr.sample_regs_user),
				REGISTER_VALUE);
	}
	if (type & PERF_SAMPLE_STACK_USER) {
		s->room_words = unit_random(seed) % 5;
		s->copied_words = unit_random(seed) % (s->room_words + 1);
		put(out, s->room_words * 8);
		put_run(out, s->room_words, STACK_WORD);
		put_if(out, s->room_words, s->copied_words * 8);
	}
}

static struct random_sample make_sample(uint64_t *seed)
{
	struct random_sample s = { .arch = unit_random(seed) % 2
						   ? ARCH_X86_64
						   : ARCH_AARCH64 };
	uint64_t type = unit_random(seed) % (PERF_SAMPLE_IDENTIFIER << 1);
	s.attr.sample_type = type;
	s.attr.sample_period = FIXED_PERIOD;
	s.attr.freq = unit_random(seed) % 2;
	s.attr.read_format = unit_random(seed) % 32;
	s.attr.branch_sample_type = unit_random(seed);
	s.attr.sample_regs_user = perf_register_mask(s.arch);

	put_if(&s.body, type & PERF_SAMPLE_IDENTIFIER, EVENT_ID);
	put_if(&s.body, type & PERF_SAMPLE_IP, IP);
	put_if(&s.body, type & PERF_SAMPLE_TID, pair(PID, TID));
	put_if(&s.body, type & PERF_SAMPLE_TIME, TIME_NS);
	put_if(&s.body, type & PERF_SAMPLE_ADDR, FILLER);
	put_if(&s.body, type & PERF_SAMPLE_ID, EVENT_ID);
	put_if(&s.body, type & PERF_SAMPLE_STREAM_ID, FILLER);
	put_if(&s.body, type & PERF_SAMPLE_CPU, CPU);
	put_if(&s.body, type & PERF_SAMPLE_PERIOD, PERIOD);
	put_variable_fields(&s, seed);
	return s;
}

static void check_id(struct kernel_record record, uint64_t type)
{
	ck_assert(kernel_record_read_id(&record, type));
	ck_assert_int_eq(record.pid, type & PERF_SAMPLE_TID ? PID : 0);
	ck_assert_int_eq(record.tid, type & PERF_SAMPLE_TID ? TID : 0);
	ck_assert_uint_eq(record.time_ns,
			  type & PERF_SAMPLE_TIME ? TIME_NS : 0);
	ck_assert_uint_eq(record.cpu,
			  type & PERF_SAMPLE_CPU ? CPU : UINT32_MAX);

	uint64_t id = 0;
	bool has_id = type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER);
	ck_assert(kernel_record_event_id(&record, type, &id) == has_id);
	ck_assert_uint_eq(id, has_id ? EVENT_ID : 0);

	struct perf_event_header header = { .type = record.type,
					    .size = 8 + record.body.size };
	if (type & PERF_SAMPLE_TIME)
		ck_assert_uint_eq(
			record.body
				.data[kernel_record_time_offset(&header, type) -
				      8],
			TIME_NS);
}

static bool is_run(const uint64_t *words, size_t count, uint64_t first)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] != first + i)
			return false;
	return true;
}

START_TEST(a_sample_is_read_whatever_fields_it_has)
{
	uint64_t seed = 1;
	for (int round = 0; round < 1000; round++) {
		struct random_sample s = make_sample(&seed);
		uint64_t type = s.attr.sample_type;
		struct kernel_record record =
			record_of(PERF_RECORD_SAMPLE, 0, &s.body);
		check_id(record, type);

		struct kernel_sample got;
		memset(&got, 1, sizeof(got));
		ck_assert(kernel_sample_read(&record, &s.attr, s.arch, &got));
		ck_assert_uint_eq(got.ip, type & PERF_SAMPLE_IP ? IP : 0);
		uint64_t otherwise = s.attr.freq ? 1 : FIXED_PERIOD;
		ck_assert_uint_eq(got.period, type & PERF_SAMPLE_PERIOD
						      ? PERIOD
						      : otherwise);
		ck_assert(got.kernel_frames.count == s.kernel_count &&
			  is_run(got.kernel_frames.pcs, s.kernel_count,
				 KERNEL_PC));
		ck_assert(got.user_frames.count == s.user_count &&
			  is_run(got.user_frames.pcs, s.user_count, USER_PC));
		ck_assert(got.stack.size == s.copied_words * 8 &&
			  is_run((const void *)got.stack.data, s.copied_words,
				 STACK_WORD));
		ck_assert(got.stack_is_cut ==
			  (s.room_words && s.copied_words == s.room_words));
		ck_assert(got.is_native == (s.abi == PERF_SAMPLE_REGS_ABI_64));
		ck_assert(!got.regs.known == !s.abi);
		// The places of PERF_REG_X86_IP and PERF_REG_ARM64_PC.
		if (s.abi)
			ck_assert_uint_eq(
				got.regs.values[arch_pc(s.arch)],
				REGISTER_VALUE +
					(s.arch == ARCH_X86_64 ? 8 : 32));
	}
}
END_TEST

START_TEST(a_sample_cut_anywhere_is_refused)
{
	uint64_t seed = 2;
	for (int round = 0; round < 300; round++) {
		struct random_sample s = make_sample(&seed);
		struct kernel_record record =
			record_of(PERF_RECORD_SAMPLE, 0, &s.body);
		struct kernel_sample got;
		bool accepted = false;
		while (record.body.size--)
			accepted |= kernel_sample_read(&record, &s.attr, s.arch,
						       &got);
		ck_assert(!accepted);
	}
}
END_TEST

static bool lies_within(const void *start, size_t size, struct reader body)
{
	size_t offset = (uintptr_t)start - (uintptr_t)body.data;
	return !size || (offset % 8 == 0 && offset <= body.size &&
			 size <= body.size - offset);
}

START_TEST(a_damaged_sample_never_points_outside_its_record)
{
	uint64_t seed = 3;
	for (int round = 0; round < 3000; round++) {
		struct random_sample s = make_sample(&seed);
		size_t at = unit_random(&seed) % (s.body.count + 1);
		unsigned shift = round % 2 ? 59 : unit_random(&seed) % 64;
		s.body.items[at] = unit_random(&seed) >> shift;
		struct kernel_record record =
			record_of(PERF_RECORD_SAMPLE, 0, &s.body);
		struct kernel_sample got;
		if (kernel_sample_read(&record, &s.attr, s.arch, &got))
			ck_assert(lies_within(got.stack.data, got.stack.size,
					      record.body) &&
				  lies_within(got.kernel_frames.pcs,
					      got.kernel_frames.count * 8,
					      record.body) &&
				  lies_within(got.user_frames.pcs,
					      got.user_frames.count * 8,
					      record.body));
	}
}
END_TEST

START_TEST(other_records_have_their_id_at_the_end)
{
	uint64_t seed = 4;
	for (int round = 0; round < 500; round++) {
		uint64_t type = unit_random(&seed) % PERF_SAMPLE_MAX;
		size_t own_words = unit_random(&seed) % 4;
		struct words body = { 0 };
		put_run(&body, own_words, FILLER);
		put_if(&body, type & PERF_SAMPLE_TID, pair(PID, TID));
		put_if(&body, type & PERF_SAMPLE_TIME, TIME_NS);
		put_if(&body, type & PERF_SAMPLE_ID, EVENT_ID);
		put_if(&body, type & PERF_SAMPLE_STREAM_ID, FILLER);
		put_if(&body, type & PERF_SAMPLE_CPU, CPU);
		put_if(&body, type & PERF_SAMPLE_IDENTIFIER, EVENT_ID);
		struct kernel_record record =
			record_of(PERF_RECORD_SWITCH, 0, &body);
		check_id(record, type);
		if (body.count > own_words) {
			record.body.size -= (own_words + 1) * 8;
			ck_assert(!kernel_record_read_id(&record, type));
		}
	}
}
END_TEST

START_TEST(a_header_with_an_impossible_size_stops_the_reading)
{
	static const uint64_t sizes[] = { 0, 7, 17 };
	const uint64_t words[] = { 5 | 2ULL << 32 | 16ULL << 48, FILLER,
				   sizes[_i] << 48, FILLER };
	struct reader r = { (const uint8_t *)words, sizeof(words), 0 };
	struct kernel_record record;
	ck_assert(kernel_record_next(&r, &record));
	ck_assert(record.type == 5 && record.misc == 2 &&
		  record.body.size == 8 && record.body.data[0] == FILLER);
	ck_assert(!kernel_record_next(&r, &record));
	ck_assert_uint_eq(r.offset, 16);
}
END_TEST

START_TEST(mappings_of_both_generations_are_read)
{
	struct words old = { { pair(PID, TID), 0x1000, 0x200, 0x30 }, 4 };
	struct words new = old;
	put_text(&old, "/bin/old");
	struct kernel_record record = record_of(PERF_RECORD_MMAP, 0, &old);
	struct kernel_mapping got;
	ck_assert(kernel_record_mapping(&record, &got));
	ck_assert(got.pid == PID && got.start == 0x1000 && got.size == 0x200 &&
		  got.file_offset == 0x30 && got.is_code && !got.inode);
	ck_assert_str_eq(got.path, "/bin/old");
	record.misc = PERF_RECORD_MISC_MMAP_DATA;
	ck_assert(kernel_record_mapping(&record, &got) && !got.is_code);
	record.body.size -= 8; // This cuts off the end of the path.
	ck_assert(!kernel_record_mapping(&record, &got));

	put(&new, pair(3, 0xccbbaa)); // A device, or a build-id of 3 bytes.
	put(&new, 777);
	put(&new, FILLER);
	put(&new, pair(PROT_READ | PROT_EXEC, MAP_PRIVATE));
	put_text(&new, "/bin/new");
	record = record_of(PERF_RECORD_MMAP2, 0, &new);
	ck_assert(kernel_record_mapping(&record, &got));
	ck_assert(got.is_code && got.inode == 777 && !got.build_id.size);
	ck_assert_str_eq(got.path, "/bin/new");

	record.misc = 1 << 14; // PERF_RECORD_MISC_MMAP_BUILD_ID.
	ck_assert(kernel_record_mapping(&record, &got));
	ck_assert(!got.inode && got.build_id.size == 3);
	ck_assert_mem_eq(got.build_id.data, "\xaa\xbb\xcc", 3);
	new.items[7] = PROT_READ;
	ck_assert(kernel_record_mapping(&record, &got) && !got.is_code);
	new.items[4] = 21; // One byte more than there is room for.
	ck_assert(!kernel_record_mapping(&record, &got));
}
END_TEST

START_TEST(names_forks_and_losses_are_read)
{
	struct words body = { { pair(PID, TID) }, 1 };
	put_text(&body, "worker");
	struct kernel_record record =
		record_of(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &body);
	struct kernel_comm comm;
	ck_assert(kernel_record_comm(&record, &comm));
	ck_assert(comm.pid == PID && comm.tid == TID && comm.is_exec);
	ck_assert_str_eq(comm.name, "worker");

	body = (struct words){ { pair(1, 2), pair(3, 4), TIME_NS }, 3 };
	record = record_of(PERF_RECORD_FORK, 0, &body);
	struct kernel_task task;
	ck_assert(kernel_record_task(&record, &task));
	ck_assert(task.pid == 1 && task.parent_pid == 2 && task.tid == 3 &&
		  task.parent_tid == 4);

	body = (struct words){ { 5, 6 }, 2 };
	record = record_of(PERF_RECORD_LOST_SAMPLES, 0, &body);
	ck_assert_uint_eq(kernel_record_lost_count(&record), 5);
	record.type = PERF_RECORD_LOST;
	ck_assert_uint_eq(kernel_record_lost_count(&record), 6);
	record.body.size--;
	ck_assert_uint_eq(kernel_record_lost_count(&record), 0);
}
END_TEST

static const struct {
	const char *path;
	enum mapping_kind kind;
	bool has_build_id, is_below_4_gb;
} named_mappings[] = {
	{ "/usr/lib/libc.so.6", .kind = MAPPED_FILE },
	{ "/tmp/app (deleted)", .kind = MAPPED_FILE },
	{ "/SYSVINIT/init", .kind = MAPPED_FILE },
	{ "/dev/zeroconf", .kind = MAPPED_FILE },
	{ "", .kind = MAPPED_ANONYMOUS },
	{ "//anon", .kind = MAPPED_ANONYMOUS },
	{ "//toolong", .kind = MAPPED_ANONYMOUS },
	{ "[heap]", .kind = MAPPED_ANONYMOUS },
	{ "[anon:jit]", .kind = MAPPED_ANONYMOUS },
	{ "/dev/zero (deleted)", .kind = MAPPED_ANONYMOUS },
	{ "/anon_hugepage (deleted)", .kind = MAPPED_ANONYMOUS },
	{ "/SYSV0000beef (deleted)", .kind = MAPPED_ANONYMOUS },
	{ "[vdso]", .kind = MAPPED_VDSO },
	{ "[vdso]", MAPPED_ANONYMOUS, .is_below_4_gb = true },
	{ "/memfd:jit (deleted)", .kind = MAPPED_MEMFD },
	{ "/memfd:app (deleted)", MAPPED_FILE, .has_build_id = true },
};

START_TEST(the_kernels_name_tells_what_is_mapped)
{
	AUTO_FREE char *path = xstrdup(named_mappings[_i].path);
	path_cut_deleted_mark(path);
	struct kernel_mapping mapping = {
		.start = named_mappings[_i].is_below_4_gb ? 0xf7f00000
							  : 0x7f0000000000,
		.build_id = { (const uint8_t *)"x",
			      named_mappings[_i].has_build_id },
		.path = path,
	};
	ck_assert_int_eq(mapping_kind_of(&mapping), named_mappings[_i].kind);
}
END_TEST

SUITE(kernel_record)
{
	tcase_add_test(tests, a_sample_is_read_whatever_fields_it_has);
	tcase_add_test(tests, a_sample_cut_anywhere_is_refused);
	tcase_add_test(tests, a_damaged_sample_never_points_outside_its_record);
	tcase_add_test(tests, other_records_have_their_id_at_the_end);
	tcase_add_loop_test(tests,
			    a_header_with_an_impossible_size_stops_the_reading,
			    0, 3);
	tcase_add_test(tests, mappings_of_both_generations_are_read);
	tcase_add_test(tests, names_forks_and_losses_are_read);
	tcase_add_loop_test(tests, the_kernels_name_tells_what_is_mapped, 0,
			    ARRAY_SIZE(named_mappings));
}

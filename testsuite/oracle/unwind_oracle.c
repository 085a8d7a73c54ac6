// usage: unwind-oracle EXPERIMENT
//
// Unwinds each sample three times: as analyze does, without reusing the walk
// before, and with libdwfl. Prints the totals as JSON, and on standard error
// where the stacks differ or end early.
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/input/open/formats.h"
#include "analyzer/unwind/stack_memory.h"
#include "analyzer/unwind/unwinder.h"

struct totals {
	size_t samples, complete, agreeing;
	size_t frames, reused_frames, wrongly_reused;
};

struct oracle {
	struct sample_sink sink;
	struct experiment *experiment;
	struct object_set *objects;
	struct unwinder *reusing, *afresh;
	Dwfl **dwfl_by_image;
	const struct image *image;
	const struct sample *sample;
	VECTOR(uint64_t) pcs; // libdwfl's, innermost first.
	struct totals totals;
};

static struct code_mapping describe(struct oracle *oracle,
				    const struct mapping_record *mapping)
{
	struct object *object = object_set_add(
		oracle->objects, mapping, oracle->experiment->archive_path);
	return (struct code_mapping){
		.object = object,
		.load_bias =
			object_load_bias(object, mapping->start, mapping->size,
					 mapping->file_offset),
	};
}

// Ignores when a mapping was made, since the programs that this is run on
// unload no library.
static bool find_mapping(void *context, uint64_t pc, struct code_mapping *ret)
{
	struct oracle *oracle = context;
	vector_for_each(mapping, &oracle->image->mappings) {
		if (pc - mapping->start < mapping->size) {
			*ret = describe(oracle, mapping);
			return true;
		}
	}
	return false;
}

static pid_t next_thread(Dwfl *dwfl, void *oracle, void **thread_argument)
{
	(void)dwfl;
	if (*thread_argument)
		return 0;
	*thread_argument = oracle;
	return 1;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *ret,
			void *context)
{
	(void)dwfl;
	const struct oracle *oracle = context;
	const uint64_t *word = stack_word_at(oracle->sample, address);
	if (word)
		*ret = *word & ~oracle->image->record.signature_mask;
	return word;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct oracle *oracle = context;
	const struct registers *regs = &oracle->sample->regs;
	unsigned pc = arch_pc(oracle->image->record.arch);
	dwfl_thread_state_register_pc(thread, regs->values[pc]);
	// On x86-64 the PC is also a numbered DWARF register. The CFI of a PLT
	// reads it, so it is passed along with the others.
	return dwfl_thread_state_registers(thread, 0, pc + (pc == X86_64_PC),
					   regs->values);
}

// Finds no debug file. libdwfl's standard callback might ask a debuginfod
// server for one.
static int no_debug_file(Dwfl_Module *module, void **data, const char *name,
			 Dwarf_Addr base, const char *path, const char *link,
			 GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base;
	(void)path, (void)link, (void)crc, (void)found;
	return -1;
}

static Dwfl *start_dwfl(struct oracle *oracle)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = no_debug_file };
	static const Dwfl_Thread_Callbacks threads = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};
	Dwfl *dwfl = dwfl_begin(&files);
	vector_for_each(mapping, &oracle->image->mappings) {
		struct bytes contents = mapping->contents;
		int fd = contents.size ? memfd_create("object", 0) : -1;
		if (fd >= 0 && write(fd, contents.data, contents.size) < 0)
			continue;
		if (!dwfl_addrmodule(dwfl, mapping->start))
			dwfl_report_elf(dwfl, mapping->path, mapping->path, fd,
					describe(oracle, mapping).load_bias,
					true);
	}
	dwfl_report_end(dwfl, NULL, NULL);
	dwfl_attach_state(dwfl, NULL, 1, &threads, oracle);
	return dwfl;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct oracle *oracle = context;
	Dwarf_Addr pc;
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	vector_push(&oracle->pcs, pc);
	return oracle->pcs.count < MAX_SAMPLE_PCS ? DWARF_CB_OK
						  : DWARF_CB_ABORT;
}

static bool is_frame_at(struct oracle *oracle,
			const struct unwound_frame *frame, uint64_t pc)
{
	struct code_mapping mapping = { 0 };
	find_mapping(oracle, pc - frame->is_caller, &mapping);
	return mapping.object == frame->object &&
	       pc - frame->is_caller - mapping.load_bias == frame->address;
}

static void print_frame(const char *remark, const struct unwound_frame *frame)
{
	struct object *object = frame->object;
	fprintf(stderr, "%s %s+%#" PRIx64 " %s\n", remark,
		object ? object_name(object) : "", frame->address,
		object ? object_locate(object, frame->address)
				 ->function->names[NAME_SHORT]
		       : "");
}

static bool agrees_with_libdwfl(struct oracle *oracle, Dwfl *dwfl,
				const struct unwound_stack *stack)
{
	oracle->pcs.count = 0;
	dwfl_getthread_frames(dwfl, 1, take_frame, oracle);
	size_t same = 0;
	while (same < MIN(stack->count, oracle->pcs.count) &&
	       is_frame_at(oracle, &stack->frames[stack->count - 1 - same],
			   oracle->pcs.items[same]))
		same++;
	if (same == stack->count && same == oracle->pcs.count)
		return true;
	if (same)
		print_frame(same == oracle->pcs.count ? "libdwfl stops at"
						      : "libdwfl differs after",
			    &stack->frames[stack->count - same]);
	return false;
}

static bool same_stacks(const struct unwound_stack *a,
			const struct unwound_stack *b)
{
	if (a->count != b->count || a->complete != b->complete)
		return false;
	for (size_t i = 0; i < a->count; i++) {
		if (a->frames[i].object != b->frames[i].object ||
		    a->frames[i].address != b->frames[i].address)
			return false;
	}
	return true;
}

static void take_sample(struct sample_sink *sink, uint32_t image,
			const struct sample *sample)
{
	struct oracle *oracle = (struct oracle *)sink;
	oracle->image = &oracle->experiment->images.items[image];
	oracle->sample = sample;
	struct address_space space = {
		.id = image + 1,
		.arch = oracle->image->record.arch,
		.signature_mask = oracle->image->record.signature_mask,
		.find = find_mapping,
		.context = oracle,
	};
	const struct unwound_stack *stack =
		unwind(oracle->reusing, &space, sample, true);
	if (!stack->count)
		return;
	if (!oracle->dwfl_by_image[image])
		oracle->dwfl_by_image[image] = start_dwfl(oracle);

	struct totals *totals = &oracle->totals;
	totals->samples++;
	totals->complete += stack->complete;
	totals->frames += stack->count;
	totals->reused_frames += stack->reused;
	totals->wrongly_reused += !same_stacks(
		stack, unwind(oracle->afresh, &space, sample, false));
	totals->agreeing += agrees_with_libdwfl(
		oracle, oracle->dwfl_by_image[image], stack);
	if (!stack->complete)
		print_frame("truncated at", &stack->frames[0]);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	static struct oracle oracle = { .sink.take = take_sample };
	struct experiment *experiment;
	struct error *err = experiment_open(argv[1], &experiment);
	if (err)
		return error_report("unwind-oracle", err);
	oracle.experiment = experiment;
	oracle.objects = object_set_create();
	oracle.reusing = unwinder_create();
	oracle.afresh = unwinder_create();
	oracle.dwfl_by_image = XCNEWVEC(Dwfl *, experiment->images.count);
	vector_for_each(image, &experiment->images) {
		vector_for_each(mapping, &image->mappings)
			object_set_add(oracle.objects, mapping,
				       experiment->archive_path);
	}

	static void *scratch;
	for (size_t batch = 0; batch < experiment->batch_count; batch++)
		experiment->format->read_batch(experiment, batch, &scratch,
					       &oracle.sink);
	const struct totals *t = &oracle.totals;
	printf("{\"samples\":%zu,\"complete\":%zu,\"agreeing\":%zu,\"frames\":%"
	       "zu,"
	       "\"reused_frames\":%zu,\"wrongly_reused\":%zu}\n",
	       t->samples, t->complete, t->agreeing, t->frames,
	       t->reused_frames, t->wrongly_reused);
	return 0;
}

// Unwinds the calling thread for a traced event, and gives its stack a number.
//
// Events are too frequent to copy the stack for each, as a sample does. So the
// CFI of each return address is reduced once to a small rule, which is cached.
// Stacks are numbered as the nodes of a tree, in which a node is a parent stack
// and one more return address.
#include "collector/preload/sampler.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/thread.h"
#include "collector/preload/trace/tracer.h"
#include "common/arch/host.h"

enum {
	// The dynamic loader's entry point has no CFI to mark it as outermost.
	// So a walk that ends within this many bytes of the stack's top counts
	// as complete.
	OUTERMOST_FRAME_SIZE = 64
};

struct walk {
	uint64_t pc, sp, fp;
	// The link register, where there is one. It is known only just after
	// stepping over a signal frame.
	uint64_t link;
	// Words may be read at `low` and up to `span` bytes above it.
	uint64_t low, span;
};

struct rule_request {
	uint64_t pc, time_ns;
	struct step_rule rule;
};

// On some architectures the trampoline that signal handlers return to has no
// usable CFI, so it is recognised by its instructions.
static bool is_signal_return(uint64_t pc)
{
	uint64_t code = 0;
	return HOST_SIGRETURN_CODE && memory_read(pc, &code, sizeof(code)) &&
	       code == HOST_SIGRETURN_CODE;
}

// Runs on the work stack, since recording an object takes more stack than the
// program may have left.
static void find_rule(struct thread *thread, void *context)
{
	struct rule_request *request = context;
	// If the object is new, the code map records it with the time in
	// thread->sample. So put the event's time there, and keep it only if a
	// record was written.
	uint64_t *time_ns = &thread->sample.time_ns, earlier_ns = *time_ns;
	struct stream before = thread->meta;
	*time_ns = request->time_ns ? request->time_ns : monotonic_ns();
	const struct known_object *object =
		code_map_object(thread, request->pc - 1);
	bool recorded = before.used != thread->meta.used ||
			before.chunk != thread->meta.chunk;
	*time_ns = recorded ? MAX(*time_ns, earlier_ns) : earlier_ns;
	thread->tracer->state.mapped_ns = *time_ns;

	request->rule = (struct step_rule){ .kind = STEP_NO_CFI };
	if (is_signal_return(request->pc)) {
		request->rule.kind = STEP_SIGNAL;
	} else if (object) {
		request->rule =
			step_rule_find(object->eh_frame_header,
				       object->last_end, request->pc - 1);
		request->rule.is_collector = object->is_collector;
	}
}

__attribute__((noinline)) static uint32_t
add_rule(struct tracer *tracer, uint64_t pc, uint64_t time_ns)
{
	struct rule_request request = { .pc = pc, .time_ns = time_ns };
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	sampler_call_on_work_stack(tracer->thread, find_rule, &request);

	if (tracer->rule_numbers.count == MAX_RULES - 1)
		table_clear(&tracer->rule_numbers);
	uint32_t number = tracer->rule_numbers.count + 1;
	tracer->rules[number] = request.rule;
	table_add(&tracer->rule_numbers, (struct table_entry){ pc, 0, number });
	return number;
}

// Reads a word of the stack. Outside the range that is known to be readable, as
// on a coroutine's stack, it first asks the kernel whether the page is mapped.
static inline bool load(struct walk *walk, uint64_t address, uint64_t *ret)
{
	if (__builtin_expect(address - walk->low > walk->span, 0)) {
		if (address % 8 || !memory_is_readable(address))
			return false;
		walk->low = ALIGN_DOWN(address, SMALLEST_PAGE);
		walk->span = SMALLEST_PAGE - sizeof(*ret);
	}
	__builtin_memcpy(ret, (const void *)address, sizeof(*ret));
	return true;
}

static inline bool step_over_signal(struct walk *walk)
{
	uint64_t frame = walk->sp;
	bool loaded =
		load(walk, frame + HOST_SIGNAL_FRAME_PC, &walk->pc) &&
		load(walk, frame + HOST_SIGNAL_FRAME_FP, &walk->fp) &&
		(HOST_SIGNAL_FRAME_LINK == 0 ||
		 load(walk, frame + HOST_SIGNAL_FRAME_LINK, &walk->link)) &&
		load(walk, frame + HOST_SIGNAL_FRAME_SP, &walk->sp);
	// Rules are looked up at PC - 1, which suits a return address. An
	// interrupted PC is exact, so add 1 to make up for that.
	walk->pc++;
	return loaded;
}

static inline bool step_by_frame_pointer(struct walk *walk)
{
	uint64_t record = walk->fp;
	if (record < walk->sp)
		return false;
	walk->sp = record + 16;
	return load(walk, record + 8, &walk->pc) &&
	       load(walk, record, &walk->fp) && walk->pc >= SMALLEST_PAGE;
}

// Moves the walk to the caller's frame. False if there is none to be found.
static inline bool step(struct walk *walk, const struct step_rule *rule)
{
	uint64_t cfa, fp_address;
	if (__builtin_expect(rule->kind <= STEP_FROM_FP, 1)) {
		cfa = (rule->kind == STEP_FROM_SP ? walk->sp : walk->fp) +
		      rule->cfa_offset;
		fp_address = cfa + rule->fp_offset;
	} else if (rule->kind == STEP_THROUGH_FP) {
		fp_address = walk->fp;
		if (!load(walk, walk->fp + rule->cfa_offset, &cfa))
			return false;
	} else if (rule->kind == STEP_SIGNAL) {
		return step_over_signal(walk);
	} else {
		return rule->kind == STEP_NO_CFI && step_by_frame_pointer(walk);
	}

	walk->sp = cfa;
	if (rule->fp_offset && !load(walk, fp_address, &walk->fp))
		return false;
	if (rule->return_offset)
		return load(walk, cfa + rule->return_offset, &walk->pc);
	walk->pc = walk->link;
	walk->link = 0;
	return walk->pc;
}

// Puts the return addresses of the calling stack in `tracer->pcs`, leaving out
// our own frames, and returns how many there are.
static size_t unwind(struct tracer *tracer, uint64_t time_ns, bool *whole_ret)
{
	struct walk walk = { 0 };
	host_read_frame(&walk.pc, &walk.sp, &walk.fp);
	const struct thread_stack *own = &tracer->thread->stack;
	walk.low = walk.sp;
	if (!tracer->is_borrowed && own->low <= walk.sp &&
	    walk.sp + 8 <= own->top)
		walk.span = own->top - 8 - walk.sp;

	size_t count = 0;
	for (size_t steps = 0; steps < MAX_TRACE_FRAMES; steps++) {
		walk.pc &= ~tracer->signature_mask;
		uint32_t number = table_find(&tracer->rule_numbers, walk.pc, 0);
		if (__builtin_expect(!number, 0))
			number = add_rule(tracer, walk.pc, time_ns);
		const struct step_rule *rule = &tracer->rules[number];
		tracer->pcs[count] = walk.pc;
		count += !rule->is_collector;

		uint64_t sp = walk.sp;
		if (!step(&walk, rule)) {
			*whole_ret = rule->kind == STEP_OUTERMOST ||
				     own->top - sp <= OUTERMOST_FRAME_SIZE;
			break;
		}
	}
	return count;
}

// The number of the stack that is `parent` with one more call. A new one is
// written to the trace.
static uint32_t extend(struct tracer *tracer, struct traced_frame parent,
		       uint64_t pc)
{
	uint32_t stack = table_find(&tracer->stacks, pc, parent.stack);
	if (stack)
		return stack;
	stack = tracer->state.stack_count++;
	// If memory has run out this fails harmlessly: the same stack gets
	// another number next time.
	table_add(&tracer->stacks,
		  (struct table_entry){ pc, parent.stack, stack });
	TRACE(tracer, TRACE_FRAME, stack - parent.stack,
	      trace_difference(&parent.pc, pc));
	return stack;
}

uint32_t tracer_take_stack(struct tracer *tracer, uint64_t time_ns)
{
	bool whole = false;
	size_t count = unwind(tracer, time_ns, &whole);
	struct traced_frame *frames = tracer->frames;
	uint32_t root = whole ? TRACE_STACK_WHOLE : TRACE_STACK_CUT;
	size_t known =
		frames[0].stack == root ? MIN(tracer->state.depth, count) : 0;
	frames[0].stack = root;

	// The outer frames are usually those of the previous event, whose
	// numbers are known. Only the frames after the first difference are
	// looked up.
	size_t depth = 1;
	while (depth <= known && frames[depth].pc == tracer->pcs[count - depth])
		depth++;
	for (; depth <= count; depth++) {
		uint64_t pc = tracer->pcs[count - depth];
		frames[depth] = (struct traced_frame){
			pc, extend(tracer, frames[depth - 1], pc)
		};
	}
	tracer->state.depth = count;
	return frames[count].stack;
}

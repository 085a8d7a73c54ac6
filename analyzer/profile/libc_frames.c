// The rules here name no private function. They rest on C's own rule that a
// library's internal global names start with an underscore, and on the calls
// that the machine code makes.
#include "analyzer/profile/libc_frames.h"

#include <fnmatch.h>

#include "analyzer/machine/instruction.h"
#include "analyzer/object/code.h"
#include "common/safe/affix.h"

enum verdict {
	UNEXAMINED,
	AT_SYSTEM_CALL,
	IN_WRAPPER,
	ELSEWHERE
};

enum {
	// The sizes in bytes that a call of a named function has on any
	// architecture.
	MIN_CALL_SIZE = 4,
	MAX_CALL_SIZE = 6,
	MAX_TAIL_CALLS = 4 // In a row.
};

void libc_frames_deinit(struct libc_frames *frames)
{
	vector_deinit(&frames->verdicts);
	index_map_deinit(&frames->public_stacks);
}

// Before version 2.34, glibc is several files.
static bool is_libc(const struct object *object)
{
	static const char *const prefixes[] = {
		"libc.so",  "libc-2.",	"libpthread.so", "libpthread-2.",
		"librt.so", "librt-2.", "libc.musl",	 "ld-musl",
	};
	const char *name = object_name(object);
	// Every sampled address is tested, so leave early for most programs.
	if (*name != 'l')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

// A static program holds the user's functions too, so only a name that is
// reserved for the C library counts there.
static bool is_private(struct object *object, uint64_t elf_addr)
{
	const char *symbol = object_symbol(object, elf_addr);
	if (!is_libc(object))
		return symbol && starts_with(symbol, "__");
	return !symbol || *symbol == '_' || object_is_local(object, elf_addr);
}

// In a static program, a public function of the library is known by the
// reserved name that it has as well.
static bool is_libc_function(struct object *object, uint64_t elf_addr)
{
	return is_libc(object) || is_private(object, elf_addr) ||
	       object_has_alias(object, elf_addr, "__") ||
	       object_has_alias(object, elf_addr, "_IO_");
}

// In a static program, the library's static functions are known by their
// callers.
static bool is_private_callee(struct object *object, uint64_t elf_addr,
			      const struct code_address *caller)
{
	return is_private(object, elf_addr) ||
	       (caller->object == object &&
		is_private(object, caller->elf_addr) &&
		object_is_local(object, elf_addr));
}

static bool has_system_call(struct object *object, uint64_t elf_addr)
{
	struct bytes call = instruction_system_call(object_arch(object));
	struct bytes code = object_code(object, elf_addr);
	return code.size >= call.size &&
	       memcmp(code.data, call.data, call.size) == 0;
}

// A thread that is in the kernel has its PC after the instruction, or at it if
// the call is to be restarted.
static bool is_at_system_call(const struct code_address *code)
{
	struct object *object = code->object;
	if (!is_libc(object) && !object_is_static_program(object))
		return false;
	size_t size = instruction_system_call(object_arch(object)).size;
	return has_system_call(object, code->elf_addr - size) ||
	       has_system_call(object, code->elf_addr);
}

// Returns the call that a caller's frame made. Its size is 0 if the call went
// through a register.
static struct transfer call_of(const struct code_address *caller)
{
	if (!caller->object || !caller->is_return)
		return (struct transfer){ 0 };
	for (size_t size = MIN_CALL_SIZE; size <= MAX_CALL_SIZE; size++) {
		uint64_t start = caller->elf_addr + 1 - size;
		struct transfer call = instruction_transfer(
			object_arch(caller->object),
			object_code(caller->object, start), start);
		if (call.is_call && call.size == size &&
		    (call.is_through_slot
			     ? object_slot_target(caller->object,
						  call.target) != NULL
			     : object_has_code(caller->object, call.target)))
			return call;
	}
	return (struct transfer){ 0 };
}

static bool leads_to_function(struct object *object, struct transfer jump)
{
	if (jump.is_through_slot)
		return object_slot_target(object, jump.target);
	uint64_t start, end;
	return object_has_code(object, jump.target) &&
	       object_function_range(object, jump.target, &start, &end) &&
	       start == jump.target;
}

// Returns the jump by which a function goes on to another. Its size is 0 if
// there is none, or if there are several destinations. This tries every byte,
// since a chance match hardly ever leads to the start of a function.
static struct transfer only_tail_call(struct object *object, uint64_t function)
{
	struct transfer none = { 0 }, found = none;
	uint64_t start, end;
	if (!object_function_range(object, function, &start, &end))
		return none;
	for (uint64_t at = start; at < end; at++) {
		struct bytes code = object_code(object, at);
		if (!code.size)
			return none;
		code.size = MIN(code.size, end - at);
		struct transfer jump =
			instruction_transfer(object_arch(object), code, at);
		if (!jump.size || jump.is_call ||
		    (jump.target >= start && jump.target < end) ||
		    !leads_to_function(object, jump))
			continue;
		if (found.size && found.target != jump.target)
			return none;
		found = jump;
	}
	return found;
}

// A public function that ends by jumping to a private one, as pthread_join()
// does, leaves no frame. But its caller's instruction still tells which it was,
// even by way of the user's own tail calls. Returns the address of that
// function in `libc`, or 0.
static uint64_t public_callee(struct stacks *stacks,
			      const struct code_address *caller,
			      struct transfer call, struct object *libc)
{
	struct object *object = caller->object;
	for (int i = 0; call.size && i <= MAX_TAIL_CALLS; i++) {
		uint64_t callee = call.target;
		if (call.is_through_slot)
			return object_global_address(
				libc, object_slot_target(object, callee));
		// This makes a reduced copy keep the callee's name.
		stacks_address(stacks, object, callee, false);
		if (object_is_plt(object, callee)) {
			const char *stub = object_plain_function(object, callee)
						   ->names[NAME_MANGLED];
			AUTO_FREE char *name =
				xstrndup(stub, strcspn(stub, "@"));
			return object_global_address(libc, name);
		}
		if (object == libc && is_private_callee(libc, callee, caller))
			return 0;
		if (object == libc && is_libc_function(libc, callee))
			return callee;
		call = only_tail_call(object, callee);
	}
	return 0;
}

static struct code_address *innermost(struct stacks *stacks, uint32_t stack)
{
	return &stacks->addresses.items[stacks->nodes.items[stack].address];
}

// Goes outwards from a system call to the first public function. It stops at a
// call through a pointer, because the frames beyond that, such as those that
// start a thread, did not ask for the system call.
static uint32_t find_public_stack(struct stacks *stacks, uint32_t stack)
{
	struct object *libc = innermost(stacks, stack)->object;
	// The walk may reach the user's code in a static program, so this is
	// the last frame that was the library's for certain.
	uint32_t found = stack;
	for (;;) {
		uint32_t parent = stacks->nodes.items[stack].parent;
		struct code_address caller = *innermost(stacks, parent);
		uint64_t elf_addr = innermost(stacks, stack)->elf_addr;
		if (is_libc_function(libc, elf_addr))
			found = stack;
		if (!is_private_callee(libc, elf_addr, &caller))
			break;
		struct transfer call = call_of(&caller);
		if (!call.size)
			break;
		uint64_t entry = public_callee(stacks, &caller, call, libc);
		if (entry)
			return stacks_extend(
				stacks, parent,
				stacks_address(stacks, libc, entry, false));
		if (caller.object != libc)
			break;
		stack = parent;
	}
	return found;
}

// Clang cannot inline a wrapper that has a variable number of arguments, such
// as the one for printf(). It makes a static function, and puts the attribute
// that _FORTIFY_SOURCE gave to a parameter into its symbol.
static bool is_in_wrapper(const struct code_address *code)
{
	const char *symbol = object_symbol(code->object, code->elf_addr);
	return symbol && fnmatch("_ZL*pass_*object_size?z*", symbol, 0) == 0;
}

static enum verdict examine(const struct code_address *code)
{
	if (!code->object)
		return ELSEWHERE;
	if (code->is_return)
		return is_in_wrapper(code) ? IN_WRAPPER : ELSEWHERE;
	return is_at_system_call(code) ? AT_SYSTEM_CALL : ELSEWHERE;
}

// Examines the innermost address of a stack, once.
static enum verdict verdict_on(struct libc_frames *frames,
			       struct stacks *stacks, uint32_t stack)
{
	uint32_t address = stacks->nodes.items[stack].address;
	while (frames->verdicts.count <= address)
		vector_push(&frames->verdicts, UNEXAMINED);
	uint8_t *verdict = &frames->verdicts.items[address];
	if (*verdict == UNEXAMINED)
		*verdict = examine(innermost(stacks, stack));
	return *verdict;
}

uint32_t libc_frames_skip_wrapper(struct libc_frames *frames,
				  struct stacks *stacks, uint32_t stack)
{
	return verdict_on(frames, stacks, stack) == IN_WRAPPER
		       ? stacks->nodes.items[stack].parent
		       : stack;
}

uint32_t libc_frames_public_stack(struct libc_frames *frames,
				  struct stacks *stacks, uint32_t stack)
{
	if (verdict_on(frames, stacks, stack) != AT_SYSTEM_CALL)
		return stack;
	uint32_t found = index_map_find(&frames->public_stacks, stack);
	if (found == INDEX_NONE) {
		found = find_public_stack(stacks, stack);
		index_map_intern(&frames->public_stacks, stack, found);
		struct code_address *code = innermost(stacks, found);
		code->hides_inlines =
			is_libc_function(code->object, code->elf_addr);
	}
	return found;
}

// C++'s library has a folder named "bits" too, whose functions are real ones.
static bool is_internal_header(const char *path)
{
	static const char *const patterns[] = {
		"*/usr/include/bits/*",
		"*/usr/include/*-linux-*/bits/*",
		"*-linux-*/include/bits/*",
		"*/usr/include/fortify/*",
	};
	if (!path || !strstr(path, "/include/") || strstr(path, "/c++/"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], path, 0) == 0)
			return true;
	return false;
}

const struct location *libc_frames_skip_inlined(const struct location *frame)
{
	while (frame->caller &&
	       is_internal_header(frame->file ?: frame->function->file))
		frame = frame->caller;
	return frame;
}

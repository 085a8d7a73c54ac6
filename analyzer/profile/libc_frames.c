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

// The sizes in bytes that a direct call has on any architecture.
enum {
	MIN_CALL_SIZE = 4,
	MAX_CALL_SIZE = 5
};

void libc_frames_deinit(struct libc_frames *frames)
{
	if (frames->decoder)
		instruction_decoder_destroy(frames->decoder);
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
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(object_name(object), prefixes[i]))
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

// Returns the address that a caller's frame called, or 0 if it called through a
// pointer.
static uint64_t direct_callee(struct libc_frames *frames,
			      const struct code_address *caller)
{
	if (!caller->object || !caller->is_return)
		return 0;
	if (!frames->decoder)
		frames->decoder = instruction_decoder_create();
	for (size_t size = MIN_CALL_SIZE; size <= MAX_CALL_SIZE; size++) {
		uint64_t start = caller->elf_addr + 1 - size;
		struct bytes code = object_code(caller->object, start);
		if (code.size < size)
			continue;
		struct instruction call = instruction_decode(
			frames->decoder, object_arch(caller->object), code,
			start);
		if (call.flow == FLOW_CALL && call.size == size && call.target)
			return call.target;
	}
	return 0;
}

// A public function that ends by jumping to a private one, as pthread_join()
// does, leaves no frame. But its caller's instruction still tells which it was.
// Returns the address of that function in `libc`, or 0.
static uint64_t public_callee(struct stacks *stacks,
			      const struct code_address *caller,
			      uint64_t callee, struct object *libc)
{
	// This makes a reduced copy keep the callee's name.
	stacks_address(stacks, caller->object, callee, false);
	if (!object_is_plt(caller->object, callee))
		return caller->object == libc &&
				       !is_private_callee(libc, callee, caller)
			       ? callee
			       : 0;
	const char *stub = object_plain_function(caller->object, callee)
				   ->names[NAME_MANGLED];
	AUTO_FREE char *name = xstrndup(stub, strcspn(stub, "@"));
	return object_global_address(libc, name);
}

static struct code_address *innermost(struct stacks *stacks, uint32_t stack)
{
	return &stacks->addresses.items[stacks->nodes.items[stack].address];
}

// Goes outwards from a system call to the first public function. It stops at a
// call through a pointer, because the frames beyond that, such as those that
// start a thread, did not ask for the system call.
static uint32_t find_public_stack(struct libc_frames *frames,
				  struct stacks *stacks, uint32_t stack)
{
	struct object *libc = innermost(stacks, stack)->object;
	for (;;) {
		uint32_t parent = stacks->nodes.items[stack].parent;
		struct code_address caller = *innermost(stacks, parent);
		if (!is_private_callee(libc, innermost(stacks, stack)->elf_addr,
				       &caller))
			break;
		uint64_t callee = direct_callee(frames, &caller);
		if (!callee)
			break;
		uint64_t entry = public_callee(stacks, &caller, callee, libc);
		if (entry)
			return stacks_extend(
				stacks, parent,
				stacks_address(stacks, libc, entry, false));
		if (caller.object != libc)
			break;
		stack = parent;
	}
	return stack;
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
		found = find_public_stack(frames, stacks, stack);
		index_map_intern(&frames->public_stacks, stack, found);
		struct code_address *code = innermost(stacks, found);
		code->hides_inlines = is_libc(code->object);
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

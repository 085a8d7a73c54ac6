// Wraps the functions of heap_interfaces.h, in the allocators that have them.
//
// None of these wrappers is exported. Programs test for an allocator by looking
// its functions up, and a plug-in may bring its own operator new, so exporting
// those names would change what programs do. Instead the allocator's symbols
// are redirected to the wrappers, if the program starts with that allocator.
#include "collector/tracers/heap_interfaces.h"

#include <gnu/libc-version.h>
#include <string.h>

#include "collector/preload/redirect/elf_object.h"
#include "collector/tracers/heap.h"

// The arguments all travel in registers, so one type serves every function.
#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e
#define ARGUMENTS a, b, c, d, e
typedef uintptr_t any_fn(WORDS);

#define INDEX(name, does) INDEX_##name,
enum function {
	ALL_FUNCTIONS(INDEX) FUNCTION_COUNT
};

static any_fn *real[FUNCTION_COUNT];

// mimalloc's mi_heap_visit_blocks(), and the function that it calls.
typedef bool visitor_fn(const void *heap, const void *area, const char *block,
			size_t size, void *context);
static bool (*visit_blocks)(uintptr_t heap, bool visits_all,
			    visitor_fn *visitor, void *context);

enum {
	// The one that defines malloc(), and one for each family of functions.
	MAX_ALLOCATORS = 5
};

static struct elf_object allocators[MAX_ALLOCATORS];
static size_t allocator_count;

static size_t copy_size(uintptr_t text, size_t most)
{
	size_t length = 0;
	while (text && length < most && ((const char *)text)[length])
		length++;
	return length + 1;
}

static uintptr_t allocates(WORDS, any_fn *function, size_t size)
{
	if (heap_skips(size) || !heap_begin())
		return function(ARGUMENTS);
	return (uintptr_t)heap_end((void *)function(ARGUMENTS), size);
}

static uintptr_t stores(WORDS, any_fn *function, uintptr_t old, size_t size)
{
	struct heap_move move = heap_begin_move((void *)old, size);
	int failure = (int)function(ARGUMENTS);
	heap_end_move(move, !failure, failure ? NULL : *(void **)a, size);
	return failure;
}

static uintptr_t moves(WORDS, any_fn *function, uintptr_t old, size_t size,
		       bool always_frees)
{
	struct heap_move move = heap_begin_move((void *)old, size);
	uintptr_t moved = function(ARGUMENTS);
	heap_end_move(move, moved || !size || always_frees, (void *)moved,
		      size);
	return moved;
}

static uintptr_t resizes(WORDS, any_fn *function, size_t size, size_t extra)
{
	struct heap_move move = heap_begin_move((void *)a, size);
	size_t got = function(ARGUMENTS);
	heap_end_move(move, got >= size, got >= size ? (void *)a : NULL,
		      size + MIN(excess(got, size), extra));
	return got;
}

static uintptr_t frees(WORDS, any_fn *function)
{
	if (heap_may_know((void *)a))
		heap_forget((void *)a);
	return function(ARGUMENTS);
}

// An aligned allocation starts somewhere inside mimalloc's block, so search the
// block for it.
static bool forget_block(UNUSED const void *heap, UNUSED const void *area,
			 const char *block, size_t size, UNUSED void *context)
{
	uint64_t tag = 0;
	for (size_t at = 0; block && at < size && !tag; at += sizeof(void *))
		tag = heap_may_know(block + at) ? heap_take_tag(block + at) : 0;
	heap_finish_tag(block, tag, true);
	return true;
}

static uintptr_t destroys_heap(WORDS, any_fn *function)
{
	if (a && visit_blocks)
		visit_blocks(a, true, forget_block, NULL);
	return function(ARGUMENTS);
}

#define ALLOCATES(size) allocates(ARGUMENTS, function, size)
#define STORES(size) stores(ARGUMENTS, function, 0, size)
#define MOVES(block, size) moves(ARGUMENTS, function, block, size, false)
#define MOVES_OR_FREES(block, size) \
	moves(ARGUMENTS, function, block, size, true)
#define MOVES_STORED(size) \
	stores(ARGUMENTS, function, a ? *(uintptr_t *)a : 0, size)
#define RESIZES(size, extra) resizes(ARGUMENTS, function, size, extra)
#define FREES frees(ARGUMENTS, function)
#define DESTROYS_HEAP destroys_heap(ARGUMENTS, function)

#define WRAPPER(name, does)                            \
	static uintptr_t wrap_##name(WORDS)            \
	{                                              \
		any_fn *function = real[INDEX_##name]; \
		return does;                           \
	}
ALL_FUNCTIONS(WRAPPER)

struct row {
	const char *name; // NULL ends a list of rows.
	enum function index;
	any_fn *wrapper;
};

#define ROW(name, does) { #name, INDEX_##name, wrap_##name },
#define ROWS(rows) ((const struct row[]){ rows{ .name = NULL } })

// Only the start-up uses this, and the stack may have no room for it.
static struct {
	struct redirect items[FUNCTION_COUNT];
	size_t count;
} pending;

static void add_redirect(const struct row *row, const char *name,
			 void *function, bool is_private)
{
	if (!function || real[row->index])
		return;
	real[row->index] = function;
	pending.items[pending.count++] =
		(struct redirect){ name, function, row->wrapper, is_private };
}

// An allocator builds these functions from one another, and only the outermost
// call must be seen. So its own calls to them are kept private, unless they
// would not reach its own definitions anyway.
static void add_functions(const struct elf_object *allocator,
			  const struct row *rows)
{
	for (const struct row *row = rows; row->name; row++) {
		void *function = elf_object_find(allocator, row->name);
		if (function)
			add_redirect(row, row->name, function,
				     dlsym(RTLD_DEFAULT, row->name) ==
					     function);
	}
}

// An allocator's calls to the operators are not private. It may delete the
// program's objects, or create some for the program.
static void add_operators(const struct elf_object *allocator,
			  const struct row *rows)
{
	for (const struct row *row = rows; row->name; row++)
		add_redirect(row, row->name,
			     elf_object_find(allocator, row->name), false);
}

static void redirect_pending(void)
{
	if (!pending.count)
		return;
	redirect_references(pending.items, pending.count);
	redirect_definitions(pending.items, pending.count);
	pending.count = 0;
}

static const struct elf_object *allocator_at(const void *address)
{
	for (size_t i = 0; i < allocator_count; i++) {
		if (elf_object_holds(&allocators[i], address))
			return &allocators[i];
	}
	return NULL;
}

bool heap_is_allocator_code(const void *address)
{
	return allocator_at(address);
}

// Returns the library that defines this function, or NULL if none does.
static const struct elf_object *add_allocator(const char *name)
{
	void *function = find_next(name);
	if (function && !allocator_at(function) &&
	    elf_object_at(function, &allocators[allocator_count]))
		allocator_count++;
	return allocator_at(function);
}

static void add_family(const char *name, const struct row *rows)
{
	const struct elf_object *allocator = add_allocator(name);
	if (allocator)
		add_functions(allocator, rows);
}

// A plug-in that is loaded with RTLD_DEEPBIND gets libc's malloc() even if the
// program has another. Our exported wrappers call the program's, so libc's
// functions need wrappers of their own.
static void add_hidden_libc(const struct elf_object *libc)
{
	for (const struct row *row = ROWS(C_FUNCTIONS(ROW, libc_)); row->name;
	     row++) {
		const char *name = row->name + strlen("libc_");
		void *function = elf_object_find(libc, name);
		if (function != find_next(name))
			add_redirect(row, name, function, false);
	}
}

// Whether this operator new gets its blocks from a function that is wrapped
// already. If so, that wrapper clears `heap_thread.is_nested`.
static bool is_traced_within(const struct elf_object *allocator,
			     const char *new_name, const char *delete_name)
{
	enum {
		ALIGNMENT = 64
	};
	any_fn *create = elf_object_find(allocator, new_name);
	any_fn *destroy = elf_object_find(allocator, delete_name);
	if (!create || !destroy)
		return false;
	heap_thread.is_nested = true;
	uintptr_t block = create(ALIGNMENT, ALIGNMENT, 0, 0, 0);
	bool is_traced = !heap_thread.is_nested;
	heap_thread.is_nested = false;
	destroy(block, ALIGNMENT, 0, 0, 0);
	return is_traced;
}

// The operators of a C++ library call malloc() and free(), and are traced
// there. Those of an allocator may not.
static void add_all_operators(const struct elf_object *allocator)
{
	if (!is_traced_within(allocator, "_Znwm", "_ZdlPv"))
		add_operators(allocator, ROWS(NEW_OPERATORS(ROW, )));
	if (!is_traced_within(allocator, "_ZnwmSt11align_val_t",
			      "_ZdlPvSt11align_val_t"))
		add_operators(allocator,
			      ROWS(NEW_OPERATORS(ROW, St11align_val_t)));
	add_operators(allocator, ROWS(DELETE_OPERATORS(ROW)));
}

void heap_wrap_interfaces(void)
{
	struct elf_object owner;
	// This string is in libc for certain, which a function may not be.
	if (elf_object_at(gnu_get_libc_version(), &owner) &&
	    !elf_object_holds(&owner, find_next("malloc"))) {
		heap_exercise_allocator();
		add_hidden_libc(&owner);
		add_family("malloc", ROWS(BORROWED_FUNCTIONS(ROW, )));
	}
	if (elf_object_at(find_next("free_sized"), &owner))
		add_functions(&owner, ROWS(C23_FUNCTIONS(ROW, )));
	add_family("sdallocx", ROWS(JEMALLOC_FUNCTIONS(ROW, )));
	add_family("je_malloc", ROWS(PREFIXED_JEMALLOC_FUNCTIONS(ROW)));
	add_family("tc_malloc", ROWS(TCMALLOC_FUNCTIONS(ROW)));
	add_family("mi_malloc", ROWS(MIMALLOC_FUNCTIONS(ROW)));
	if (real[INDEX_mi_heap_destroy])
		visit_blocks = find_next("mi_heap_visit_blocks");
	forget_failed_look_ups();
	// The test of the operators depends on which calls are private, so
	// that must be settled first.
	redirect_pending();
	for (size_t i = 0; i < allocator_count; i++)
		add_all_operators(&allocators[i]);
	redirect_pending();
}

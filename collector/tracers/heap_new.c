// Wraps C++'s operators new and delete, by their mangled names.
//
// The operators of libstdc++ and libc++ call malloc() and free(), and are
// traced there. Those of jemalloc and tcmalloc do not, so they are traced here.
#include <stdlib.h>

#include "collector/tracers/heap.h"

// Every form of an operator takes at most three integers or pointers, all in
// registers, so one function type serves for all the forms.
typedef void *new_fn(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_fn(void *block, uintptr_t second, uintptr_t third);

// Each row has an operator's name, and whether its second argument is an
// alignment.
// clang-format off
#define NEW_OPERATORS(X) \
	X(_Znwm, false) X(_Znam, false) \
	X(_ZnwmRKSt9nothrow_t, false) X(_ZnamRKSt9nothrow_t, false) \
	X(_ZnwmSt11align_val_t, true) X(_ZnamSt11align_val_t, true) \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define DELETE_OPERATORS(X) \
	X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) \
	X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
	X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) \
	X(_ZdlPvmSt11align_val_t) X(_ZdaPvmSt11align_val_t) \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on

#define NEW_MEMBER(name, is_aligned) new_fn *name;
#define DELETE_MEMBER(name) delete_fn *name;
static struct {
	NEW_OPERATORS(NEW_MEMBER)
	DELETE_OPERATORS(DELETE_MEMBER)
} real;

static bool were_looked_up, bypass_malloc;

#define NEW_FIND(name, is_aligned) REAL_FIND(name)

void heap_find_operators(void)
{
	if (were_looked_up)
		return;
	were_looked_up = true;
	// A C program has none of the operators, and each failed look-up
	// allocates an error message. So try one before the rest.
	REAL_FIND(_Znwm)
	if (real._Znwm) {
		NEW_OPERATORS(NEW_FIND)
		DELETE_OPERATORS(REAL_FIND)
	}
	forget_failed_look_ups();
	if (!real._Znwm || !real._ZdlPv)
		return;

	// Find out whether operator new calls malloc(): if it does, our
	// malloc() clears this flag.
	heap_thread.is_nested = true;
	void *block = real._Znwm(1, 0, 0);
	bypass_malloc = heap_thread.is_nested;
	heap_thread.is_nested = false;
	real._ZdlPv(block, 0, 0);
}

// Finds the operator new that `caller` would have reached without us. A C
// program may load C++ code by dlopen(), and then RTLD_NEXT cannot see its C++
// library. We allocate with malloc() in that case, and need the real operator
// only when that fails, to call the new-handler or throw.
static new_fn *operator_of(const void *caller, const char *name)
{
	Dl_info info;
	void *object = dladdr(caller, &info)
			       ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
			       : NULL;
	new_fn *found = object ? dlsym(object, name) : NULL;
	if (object)
		dlclose(object);
	if (!found)
		abort();
	return found;
}

static void *new_by_malloc(size_t size, size_t alignment)
{
	void *block = NULL;
	if (alignment <= sizeof(void *))
		return malloc(size + !size);
	return posix_memalign(&block, alignment, size + !size) ? NULL : block;
}

#define NEW_WRAPPER(name, is_aligned)                                       \
	EXPORT new_fn name;                                                 \
	void *name(size_t size, uintptr_t second, uintptr_t third)          \
	{                                                                   \
		if (!were_looked_up)                                        \
			heap_find_operators();                              \
		if (!real.name) {                                           \
			void *block =                                       \
				new_by_malloc(size, (is_aligned)*second);   \
			return block ? block                                \
				     : operator_of(                         \
					       __builtin_return_address(0), \
					       #name)(size, second, third); \
		}                                                           \
		if (!bypass_malloc || heap_skips(size) || !heap_begin())    \
			return real.name(size, second, third);              \
		return heap_end(real.name(size, second, third), size);      \
	}

#define DELETE_WRAPPER(name)                                      \
	EXPORT delete_fn name;                                    \
	void name(void *block, uintptr_t second, uintptr_t third) \
	{                                                         \
		if (!were_looked_up)                              \
			heap_find_operators();                    \
		if (bypass_malloc && heap_may_know(block))        \
			heap_forget(block);                       \
		if (real.name)                                    \
			real.name(block, second, third);          \
		else                                              \
			free(block);                              \
	}

NEW_OPERATORS(NEW_WRAPPER)
DELETE_OPERATORS(DELETE_WRAPPER)

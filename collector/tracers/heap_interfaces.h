// collector/tracers/heap_interfaces.h: the functions by which allocators hand
// out and take back blocks, besides those that heap_malloc.c exports.
//
// Each row has a function's name and what the function does, in terms of its
// arguments `a` to `e`. All of them take and return only integers and pointers.
//
//   ALLOCATES(size)         Returns a block, or NULL.
//   STORES(size)            Returns 0, having put the block in `*a`.
//   MOVES(block, size)      As realloc() does.
//   MOVES_OR_FREES(block, size)
//                           The same, but it frees the block if it fails.
//   MOVES_STORED(size)      Returns 0, having moved the block in `*a`.
//   RESIZES(size, extra)    Resizes block `a` in place; returns its size.
//   FREES                   Frees block `a`.
//   DESTROYS_HEAP           Frees every block of mimalloc's heap `a`.
#ifndef ERPROF_TRACERS_HEAP_INTERFACES_H
#define ERPROF_TRACERS_HEAP_INTERFACES_H

// clang-format off
#define C_FUNCTIONS(X, prefix) \
	X(prefix##malloc, ALLOCATES(a)) \
	X(prefix##calloc, ALLOCATES(product(a, b))) \
	X(prefix##realloc, MOVES(a, b)) \
	X(prefix##posix_memalign, STORES(c)) \
	X(prefix##aligned_alloc, ALLOCATES(b)) \
	X(prefix##memalign, ALLOCATES(b)) \
	X(prefix##valloc, ALLOCATES(a)) \
	X(prefix##pvalloc, ALLOCATES(a)) \
	X(prefix##free, FREES) \
	C23_FUNCTIONS(X, prefix)

#define C23_FUNCTIONS(X, prefix) \
	X(prefix##free_sized, FREES) \
	X(prefix##free_aligned_sized, FREES)

// Other systems' functions, which some allocators offer under the same names.
#define BORROWED_FUNCTIONS(X, prefix) \
	X(prefix##cfree, FREES) \
	X(prefix##reallocf, MOVES_OR_FREES(a, b)) \
	X(prefix##reallocarr, MOVES_STORED(product(b, c)))

#define JEMALLOC_FUNCTIONS(X, prefix) \
	X(prefix##mallocx, ALLOCATES(a)) \
	X(prefix##rallocx, MOVES(a, b)) \
	X(prefix##xallocx, RESIZES(b, c)) \
	X(prefix##dallocx, FREES) \
	X(prefix##sdallocx, FREES)

// A jemalloc that was configured with its customary prefix.
#define PREFIXED_JEMALLOC_FUNCTIONS(X) \
	C_FUNCTIONS(X, je_) JEMALLOC_FUNCTIONS(X, je_)

#define TCMALLOC_OPERATORS(X, new, delete) \
	X(new, ALLOCATES(a)) X(new##_nothrow, ALLOCATES(a)) \
	X(new##_aligned, ALLOCATES(a)) X(new##_aligned_nothrow, ALLOCATES(a)) \
	X(delete, FREES) X(delete##_nothrow, FREES) X(delete##_sized, FREES) \
	X(delete##_aligned, FREES) X(delete##_aligned_nothrow, FREES) \
	X(delete##_sized_aligned, FREES)

#define TCMALLOC_FUNCTIONS(X) \
	C_FUNCTIONS(X, tc_) \
	X(tc_malloc_skip_new_handler, ALLOCATES(a)) \
	X(tc_cfree, FREES) \
	TCMALLOC_OPERATORS(X, tc_new, tc_delete) \
	TCMALLOC_OPERATORS(X, tc_newarray, tc_deletearray)

// mimalloc has each of these for the default heap and, with one more argument
// in front, for any heap.
#define FOR_ANY_HEAP(X, name, does, does_in_heap) \
	X(mi_##name, does) X(mi_heap_##name, does_in_heap)
#define ALIGNED_FORMS(X, name, does, does_in_heap) \
	FOR_ANY_HEAP(X, name##_aligned, does, does_in_heap) \
	FOR_ANY_HEAP(X, name##_aligned_at, does, does_in_heap)
#define ALL_FORMS(X, name, does, does_in_heap) \
	FOR_ANY_HEAP(X, name, does, does_in_heap) \
	ALIGNED_FORMS(X, name, does, does_in_heap)

#define MIMALLOC_FUNCTIONS(X) \
	ALL_FORMS(X, malloc, ALLOCATES(a), ALLOCATES(b)) \
	ALL_FORMS(X, zalloc, ALLOCATES(a), ALLOCATES(b)) \
	ALL_FORMS(X, calloc, ALLOCATES(product(a, b)), ALLOCATES(product(b, c))) \
	ALL_FORMS(X, realloc, MOVES(a, b), MOVES(b, c)) \
	ALL_FORMS(X, rezalloc, MOVES(a, b), MOVES(b, c)) \
	ALL_FORMS(X, recalloc, MOVES(a, product(b, c)), MOVES(b, product(c, d))) \
	FOR_ANY_HEAP(X, malloc_small, ALLOCATES(a), ALLOCATES(b)) \
	FOR_ANY_HEAP(X, mallocn, ALLOCATES(product(a, b)), ALLOCATES(product(b, c))) \
	FOR_ANY_HEAP(X, reallocn, MOVES(a, product(b, c)), MOVES(b, product(c, d))) \
	FOR_ANY_HEAP(X, strdup, ALLOCATES(copy_size(a, SIZE_MAX)), ALLOCATES(copy_size(b, SIZE_MAX))) \
	FOR_ANY_HEAP(X, strndup, ALLOCATES(copy_size(a, b)), ALLOCATES(copy_size(b, c))) \
	BORROWED_FUNCTIONS(X, mi_) \
	X(mi_heap_reallocf, MOVES_OR_FREES(b, c)) \
	X(mi_zalloc_small, ALLOCATES(a)) \
	X(mi_posix_memalign, STORES(c)) \
	X(mi_aligned_alloc, ALLOCATES(b)) X(mi_memalign, ALLOCATES(b)) \
	X(mi_valloc, ALLOCATES(a)) X(mi_pvalloc, ALLOCATES(a)) \
	X(mi_expand, MOVES(a, b)) \
	X(mi_reallocarray, MOVES(a, product(b, c))) \
	X(mi_aligned_recalloc, MOVES(a, product(b, c))) \
	X(mi_aligned_offset_recalloc, MOVES(a, product(b, c))) \
	X(mi_new, ALLOCATES(a)) X(mi_new_nothrow, ALLOCATES(a)) \
	X(mi_new_aligned, ALLOCATES(a)) X(mi_new_aligned_nothrow, ALLOCATES(a)) \
	X(mi_new_n, ALLOCATES(product(a, b))) \
	X(mi_new_realloc, MOVES(a, b)) \
	X(mi_new_reallocn, MOVES(a, product(b, c))) \
	X(mi_heap_alloc_new, ALLOCATES(b)) \
	X(mi_heap_alloc_new_n, ALLOCATES(product(b, c))) \
	X(mi_free, FREES) X(mi_free_size, FREES) X(mi_free_aligned, FREES) \
	X(mi_free_size_aligned, FREES) \
	X(mi_heap_destroy, DESTROYS_HEAP)

// C++'s operators, by their mangled names.
#define NEW_OPERATORS(X, alignment) \
	X(_Znwm##alignment, ALLOCATES(a)) \
	X(_Znam##alignment, ALLOCATES(a)) \
	X(_Znwm##alignment##RKSt9nothrow_t, ALLOCATES(a)) \
	X(_Znam##alignment##RKSt9nothrow_t, ALLOCATES(a))
#define DELETE_FORMS(X, name) \
	X(name, FREES) X(name##m, FREES) X(name##RKSt9nothrow_t, FREES) \
	X(name##St11align_val_t, FREES) X(name##mSt11align_val_t, FREES) \
	X(name##St11align_val_tRKSt9nothrow_t, FREES)
#define DELETE_OPERATORS(X) DELETE_FORMS(X, _ZdlPv) DELETE_FORMS(X, _ZdaPv)

#define ALL_FUNCTIONS(X) \
	C_FUNCTIONS(X, libc_) C23_FUNCTIONS(X, ) BORROWED_FUNCTIONS(X, ) \
	JEMALLOC_FUNCTIONS(X, ) PREFIXED_JEMALLOC_FUNCTIONS(X) \
	TCMALLOC_FUNCTIONS(X) MIMALLOC_FUNCTIONS(X) \
	NEW_OPERATORS(X, ) NEW_OPERATORS(X, St11align_val_t) DELETE_OPERATORS(X)
// clang-format on

#endif

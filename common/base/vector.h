// common/base/vector.h: typed growable arrays. All zeros is an empty vector.
//
// The macros take a pointer to the vector, and evaluate it more than once.
#ifndef ERPROF_VECTOR_H
#define ERPROF_VECTOR_H

#include "common/base/alloc.h"

// An unnamed vector type, for a member or a local variable.
#define VECTOR(type) struct VECTOR_MEMBERS(type)

// Defines `struct name`.
#define DEFINE_VECTOR(name, type) struct name VECTOR_MEMBERS(type)

#define VECTOR_MEMBERS(type)             \
	{                                \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

static inline void *vector_grown(void *items, size_t *capacity, size_t needed,
				 size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(MAX(needed, 4), *capacity * 2);
	size_t size;
	if (__builtin_mul_overflow(*capacity, item_size, &size))
		xmalloc_failed(*capacity);
	return xrealloc(items, size);
}

// Makes room for `needed` items in all.
#define vector_reserve(vector, needed)                                  \
	((void)((vector)->items = vector_grown(                         \
			(vector)->items, &(vector)->capacity, (needed), \
			sizeof(__typeof__(*(vector)->items)))))

// Appends a copy of the value, which may be one of the vector's own items.
#define vector_push(vector, ...)                                    \
	do {                                                        \
		__typeof__(*(vector)->items) pushed_ = __VA_ARGS__; \
		vector_reserve(vector, (vector)->count + 1);        \
		(vector)->items[(vector)->count++] = pushed_;       \
	} while (0)

#define vector_for_each(item, vector)                              \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                          \
	do {                                                                  \
		if ((vector)->count > 1)                                      \
			qsort((vector)->items, (vector)->count,               \
			      sizeof(__typeof__(*(vector)->items)), compare); \
	} while (0)

#define vector_deinit(vector)                             \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

#endif

// compat/libiberty/fibheap.h: a priority queue.
#ifndef ERPROF_COMPAT_FIBHEAP_H
#define ERPROF_COMPAT_FIBHEAP_H

#include <stddef.h>

// The library allocates it, and keeps private members after this one.
typedef struct fibheap {
	size_t nodes;
} * fibheap_t;

fibheap_t fibheap_new(void);
void fibheap_delete(fibheap_t heap);
struct fibnode *fibheap_insert(fibheap_t heap, long key, void *item);
void *fibheap_extract_min(fibheap_t heap);

#endif

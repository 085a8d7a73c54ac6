// common/base/huge_heap.h: fewer page faults for programs that allocate much.
#ifndef ERPROF_HUGE_HEAP_H
#define ERPROF_HUGE_HEAP_H

// Asks for huge pages under the next tens of megabytes that this thread
// allocates. In a virtual machine, faults can be a quarter of a short report's
// time. It is only advice, and cannot fail.
void huge_heap_prepare(void);

#endif

// compat/libiberty/objalloc.h: memory that is freed all at once.
#ifndef ERPROF_COMPAT_OBJALLOC_H
#define ERPROF_COMPAT_OBJALLOC_H

struct objalloc *objalloc_create(void);
void objalloc_free(struct objalloc *memory);
void *_objalloc_alloc(struct objalloc *memory, unsigned long size);

#define objalloc_alloc _objalloc_alloc

#endif

// collector/tracers/heap_blocks.h: the tag of each live block, by its address.
//
// The tags lie in sparse memory that mirrors the heap. A block has one owner at
// a time, so nothing is locked, and a fork leaves nothing half done.
#ifndef ERPROF_TRACERS_HEAP_BLOCKS_H
#define ERPROF_TRACERS_HEAP_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

// Where the block's tag is kept; 0 means none. NULL if there is no such place
// yet and `create` is false, or if memory ran out.
uint64_t *heap_block_tag(const void *block, bool create);

#endif

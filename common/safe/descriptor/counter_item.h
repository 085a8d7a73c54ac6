// common/safe/descriptor/counter_item.h: the value of a descriptor's `h:` item.
#ifndef ERPROF_COUNTER_ITEM_H
#define ERPROF_COUNTER_ITEM_H

#include "common/safe/descriptor/cursor.h"

bool counter_item_parse(struct cursor *c, struct descriptor *descriptor);
void counter_item_print(const struct descriptor *descriptor,
			struct writer *out);

// What an entry of this type asks for unless it says otherwise.
uint8_t counter_default_precision(uint32_t type);

#endif

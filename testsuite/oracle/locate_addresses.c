// usage: locate-addresses BINARY [FOLDER...] <ADDRESSES
//
// Prints a line for each address: its inline chain, innermost first. Frames are
// separated by tabs, and each is "ID|MANGLED NAME|FILE|LINE". If LONG_NAMES is
// set in the environment, the names are the long ones.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/object/object.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	struct object_set *set = object_set_create();
	for (int i = 2; i < argc; i++)
		object_set_add_path(set, argv[i]);
	struct mapping_record mapping = { .path = argv[1] };
	struct object *object = object_set_add(set, &mapping, NULL);
	enum name_style style = getenv("LONG_NAMES") ? NAME_LONG : NAME_MANGLED;

	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		for (const struct location *at =
			     object_locate(object, strtoumax(line, NULL, 16));
		     at; at = at->caller)
			printf("%p|%s|%s|%u%c", (const void *)at->function,
			       at->function->names[style], at->file ?: "",
			       at->line, at->caller ? '\t' : '\n');
	}
	object_set_destroy(set);
	return 0;
}

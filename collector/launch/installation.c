#include "collector/launch/installation.h"

#include "common/base/alloc.h"

char *installation_find(const char *const *places, const char *name)
{
	AUTO_FREE char *directory = lrealpath("/proc/self/exe");
	directory[lbasename(directory) - directory] = '\0';
	for (; *places; places++) {
		AUTO_FREE char *path = concat(**places == '/' ? "" : directory,
					      *places, name, NULL);
		char *real_path = realpath(path, NULL);
		if (real_path)
			return real_path;
	}
	return NULL;
}

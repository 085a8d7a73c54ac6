// Loads each library in turn, calls its run(), and unloads it.
#include <dlfcn.h>

int main(int argc, char **argv)
{
	if (dlerror())
		return 2;
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		if (!library || ((int (*)(void))dlsym(library, "run"))())
			return 1;
		dlclose(library);
	}
	return 0;
}

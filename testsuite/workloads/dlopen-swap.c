// One plugin is unloaded and another, with a different frame layout, is loaded
// at its address.
//
// build: -ldl
// lib: libplugin_a.so -DPLUGIN_A
// lib: libplugin_b.so -DPLUGIN_B
// expect: main;use_a;plugin_run;apple_work 0.60
// expect: main;use_b;plugin_run;berry_work 0.40
// forbid: use_a;berry_work
// forbid: use_b;apple_work
#include "burn.h"
#include <dlfcn.h>

#if defined PLUGIN_A
FRAME static void apple_work(int ms)
{
	char locals[200];
	BURN(ms);
	KEEP(locals);
}
FRAME void plugin_run(int ms)
{
	apple_work(ms);
	NO_TAIL_CALL();
}
#elif defined PLUGIN_B
FRAME static void berry_work(int ms)
{
	char locals[900];
	BURN(ms);
	KEEP(locals);
}
FRAME void plugin_run(int ms)
{
	berry_work(ms);
	NO_TAIL_CALL();
}
#else
static void run_plugin(const char *path, int ms)
{
	void *plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin != NULL);
	void (*run)(int) = (void (*)(int))dlsym(plugin, "plugin_run");
	CHECK(run != NULL);
	fprintf(stderr, "%s: entry at %p\n", path, (void *)run);
	run(ms);
	CHECK(dlclose(plugin) == 0);
	CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
}

FRAME static void use_a(int ms)
{
	run_plugin("./libplugin_a.so", ms);
	NO_TAIL_CALL();
}
FRAME static void use_b(int ms)
{
	run_plugin("./libplugin_b.so", ms);
	NO_TAIL_CALL();
}

int main(void)
{
	use_a(450);
	use_b(400);
	use_a(150);
	puts("done");
	return 0;
}
#endif

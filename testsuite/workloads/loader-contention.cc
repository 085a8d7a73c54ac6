// Threads live in malloc while another loads a plugin, catches its exceptions
// and unloads it.
//
// build: -pthread -ldl
// lib: libthrower.so -DPLUGIN
// expect: churn_heap 0.60
// expect: main;reload 0.40
// expect: main;reload;plugin_work 0.20
#include "burn.h"
#include <dlfcn.h>
#include <thread>

#ifdef PLUGIN
extern "C" FRAME void plugin_work()
{
	BURN(10);
}
extern "C" FRAME void plugin_throw()
{
	throw 7;
}
#else
FRAME static void churn_heap()
{
	void *blocks[64] = {};
	FOR_CPU_MS(300)
	{
		for (unsigned i = 0; i < 20000; i++) {
			free(blocks[i * 13 % 64]);
			blocks[i * 13 % 64] = malloc(16 + i * 97 % 1900);
			KEEP(blocks);
		}
	}
	for (void *block : blocks)
		free(block);
}

static void call_plugin(const char *name, int times)
{
	void *plugin = dlopen("./libthrower.so", RTLD_NOW);
	CHECK(plugin != nullptr);
	auto function = reinterpret_cast<void (*)()>(dlsym(plugin, name));
	for (int i = 0; i < times; i++) {
		try {
			function();
		} catch (int code) {
			CHECK(code == 7);
		}
	}
	CHECK(dlclose(plugin) == 0);
}

FRAME static void reload()
{
	call_plugin("plugin_work", 1);
	FOR_CPU_MS(9.5)
	call_plugin("plugin_throw", 400);
}

int main()
{
	std::thread one(churn_heap), two(churn_heap);
	for (int round = 0; round < 20; round++)
		reload();
	one.join();
	two.join();
	puts("done");
}
#endif

// Threads, forks, plugins, exceptions and malloc, all together for a moment.
// Built with -DPLUGIN it is the plugin, whose path is the program's argument.
#include "burn.h"

#include <atomic>
#include <csignal>
#include <dlfcn.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#ifdef PLUGIN
extern "C" FRAME void plugin_throw()
{
	SPIN(20000);
	throw std::runtime_error("from the plugin");
}
#else
static std::atomic<bool> done;

static void allocate()
{
	std::vector<std::string> strings(200);
	for (size_t i = 0; i < 4000; i++)
		strings[i % 200].assign(i * 37 % 3000, 'x');
}

static void load_and_catch(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin != nullptr);
	int caught = 0;
	for (int i = 0; i < 5; i++) {
		try {
			reinterpret_cast<void (*)()>(
				dlsym(plugin, "plugin_throw"))();
		} catch (const std::exception &) {
			caught++;
		}
	}
	CHECK(caught == 5 && dlclose(plugin) == 0);
}

static void fork_child(bool exec)
{
	pid_t pid = fork();
	if (pid == 0) {
		SPIN(300000);
		if (exec)
			execl("/bin/true", "true", nullptr);
		_exit(0);
	}
	int status;
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

template <typename Job> static std::thread repeat(Job job)
{
	return std::thread([job] {
		while (!done)
			job();
	});
}

int main(int, char **argv)
{
	std::thread threads[] = {
		repeat(allocate),
		repeat([] { std::thread(allocate).join(); }),
		repeat([argv] { load_and_catch(argv[1]); }),
		repeat([argv] { load_and_catch(argv[1]); }),
		repeat([] { fork_child(true); }),
	};
	for (int i = 0; i < 20; i++) {
		fork_child(false);
		if (i == 10)
			std::signal(SIGURG, [](int) {});
	}
	done = true;
	for (std::thread &thread : threads)
		thread.join();
	puts("survived");
}
#endif

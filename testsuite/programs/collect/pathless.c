// Runs code whose file has no path. With -DPLUGIN it is the plug-in.
//
//   pathless HOW PLUGIN   loads the plug-in and runs it; HOW says what else
//                         happens, and main() lists the choices
//   pathless huge         moves its own text onto anonymous memory
//   pathless huge wait    the same, and then waits for a line before it works
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef PLUGIN

// A copy of the plug-in's memory must not hold what the program stored here.
char plugin_secret[32] = "-";

#ifdef LARGE
const char plugin_constants[3 << 20] = { 1 };
#endif

FRAME void plugin_leaf(void)
{
	for (volatile int i = 0; i < 16; i++)
		plugin_secret[i] = (char)('A' + i);
	KEEP(malloc(1 << 20));
	BURN(120);
	usleep(60000);
	NO_TAIL_CALL();
}

FRAME static void plugin_static(void)
{
	plugin_leaf();
	NO_TAIL_CALL();
}

FRAME void plugin_work(void)
{
	plugin_static();
	NO_TAIL_CALL();
}

#else

enum {
	NOBODY = 65534
};

static uintptr_t text_start, text_end;

static int find_text(struct dl_phdr_info *object, size_t size, void *bias)
{
	(void)size;
	uintptr_t page = getpagesize();
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		text_start = start & -page;
		text_end = (start + segment->p_memsz + page - 1) & -page;
	}
	return object->dlpi_addr == *(uintptr_t *)bias;
}

static void find_text_of(void *handle)
{
	struct link_map *link;
	CHECK(dlinfo(handle, RTLD_DI_LINKMAP, &link) == 0);
	dl_iterate_phdr(find_text, &link->l_addr);
}

static void move_text(void)
{
	find_text_of(dlopen(NULL, RTLD_NOW));
	size_t size = text_end - text_start;
	void *text = (void *)text_start;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, text, size);
	__builtin___clear_cache(copy, (char *)copy + size);
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) ==
	      text);
	CHECK(mprotect(text, size, PROT_READ | PROT_EXEC) == 0);
}

FRAME static void own_work(void)
{
	BURN(200);
	usleep(60000);
	NO_TAIL_CALL();
}

// It refers to nothing, so a copy of it runs anywhere.
FRAME static void count_down(long steps)
{
	SPIN(steps);
}

// Unloads the plug-in, and runs other code where its function was.
static void run_in_its_place(void *plugin)
{
	char *function = dlsym(plugin, "plugin_leaf");
	find_text_of(plugin);
	dlclose(plugin);
	void *text = (void *)text_start;
	CHECK(mmap(text, text_end - text_start,
		   PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == text);
	memcpy(function, (void *)count_down, 128);
	__builtin___clear_cache(function, function + 128);
	FOR_CPU_MS(200)
	((void (*)(long))function)(1000000);
}

static void *load_from_memfd(const char *path, int keeps_it_open)
{
	int in = open(path, O_RDONLY), fd = memfd_create("plugin", 0);
	CHECK(sendfile(fd, in, NULL, 1 << 30) > 0 && unlink(path) == 0);
	close(in);
	char name[32];
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	void *plugin = dlopen(name, RTLD_NOW);
	if (!keeps_it_open)
		close(fd);
	return plugin;
}

// A second copy of libc is out of the wrappers' reach, as a raw call is.
static void forbid_sockets(int is_raw)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 4, steps };
	int (*install)(int, ...) =
		is_raw ? dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW),
			       "prctl")
		       : (void *)prctl;
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	      install(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char **argv)
{
	const char *how = argv[1], *path = argv[argc - 1];
	if (!strcmp(how, "huge")) {
		move_text();
		if (argc > 2) {
			puts("moved");
			fflush(stdout);
			getchar();
		}
		own_work();
		return 0;
	}
	if (strstr(how, "sandbox"))
		forbid_sockets(!strcmp(how, "sandbox-raw"));
	if (!strcmp(how, "sandbox-exec"))
		execl(argv[0], argv[0], "plain", path, NULL);
	if (!strcmp(how, "daemon")) {
		CHECK(chroot(".") == 0 && setuid(NOBODY) == 0);
		if (fork())
			return wait(NULL) < 0;
	}
	void *plugin = strstr(how, "memfd")
			       ? load_from_memfd(path, !strcmp(how, "memfd"))
			       : dlopen(path, RTLD_NOW);
	CHECK(plugin);
	if (!strcmp(how, "deleted"))
		CHECK(unlink(path) == 0);
	if (!strcmp(how, "replaced"))
		CHECK(rename("other.so", path) == 0);
	if (!strcmp(how, "reused"))
		run_in_its_place(plugin);
	else
		((void (*)(void))dlsym(plugin, "plugin_work"))();
	return 0;
}

#endif

// Runs both kinds of code that a memfd can hold. It executes a copy of itself
// from one memfd, and that copy then acts as a JIT with another. It prints the
// path of its JIT symbols.
#include "burn.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

extern const char __start_jit[], __stop_jit[];

// It refers to nothing outside itself, so a copy runs at any address.
__attribute__((section("jit"), used, no_stack_protector)) static void
count_down(long count)
{
	while (count--)
		__asm__ volatile("");
}

FRAME void in_binary(void)
{
	BURN(100);
}

static void in_jit(void)
{
	ssize_t size = __stop_jit - __start_jit;
	int fd = memfd_create("jit", 0);
	CHECK(write(fd, __start_jit, size) == size);
	char *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	CHECK(code != MAP_FAILED);

	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	CHECK(map);
	fprintf(map, "%lx %zx compiled\n", (unsigned long)code, (size_t)size);
	fclose(map);
	puts(path);
	FOR_CPU_MS(100)
	((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		in_binary();
		in_jit();
		return 0;
	}
	int self = open(argv[0], O_RDONLY), copy = memfd_create("app", 0);
	CHECK(sendfile(copy, self, NULL, 1 << 30) > 0);
	fexecve(copy, (char *[]){ argv[0], "copy", NULL }, environ);
	return 1;
}

// Like a daemon, the program closes every descriptor above 2, changes directory
// and reuses them.
//
// expect: main;start_up 0.30
// expect: main;serve 0.70
#include "burn.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FIRST = 3,
	FILES = 40
};

FRAME static void start_up(void)
{
	BURN(300);
}

FRAME static void serve(void)
{
	for (int i = 0; i < 70; i++) {
		BURN(10);
		int fd = open("/dev/null", O_RDONLY);
		CHECK(fd == FIRST + FILES && close(fd) == 0);
	}
}

int main(void)
{
	start_up();
#if __GLIBC_PREREQ(2, 34)
	closefrom(FIRST);
#else
	for (int fd = FIRST; fd < MIN(getdtablesize(), 65536); fd++)
		close(fd);
#endif
	CHECK(chdir("/") == 0);
	printf("next descriptor: %d\n", open("/dev/null", O_RDONLY));
	for (int fd = FIRST + 1; fd < FIRST + FILES; fd++)
		CHECK(memfd_create("private", 0) == fd);
	serve();
	for (int fd = FIRST + 1; fd < FIRST + FILES; fd++) {
		struct stat file;
		CHECK(fstat(fd, &file) == 0 && file.st_size == 0);
	}
	puts("nobody wrote to or closed our files");
	return 0;
}

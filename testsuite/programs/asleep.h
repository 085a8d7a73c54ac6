// Lets one thread know that another is blocked, however busy the machine is.
#ifndef ASLEEP_H
#define ASLEEP_H

#include "burn.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// Returns once the main thread of `pid` has slept for at least this long.
static void let_sleep(pid_t pid, unsigned time_us)
{
	char path[64], text[256] = "";
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, pid);
	while (!strstr(text, ") S ")) {
		usleep(500);
		int fd = open(path, O_RDONLY);
		CHECK(read(fd, text, sizeof(text) - 1) > 0);
		close(fd);
	}
	usleep(time_us);
}

#endif

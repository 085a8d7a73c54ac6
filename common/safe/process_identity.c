#include "common/safe/process_identity.h"

#include <string.h>

#include "common/safe/number.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// The start time is this many fields after the name in /proc/PID/stat.
	START_TIME_FIELD = 20,
};

struct process_identity process_identity_read(const char *folder)
{
	struct process_identity identity = { 0 };
	int folder_fd = raw_open(folder, O_PATH | O_DIRECTORY, 0);
	if (folder_fd < 0)
		return identity;
	struct stat st = { 0 };
	if (raw_syscall(SYS_newfstatat, folder_fd, "ns/pid", &st, 0) == 0)
		identity.pid_namespace = st.st_ino;
	int fd = (int)raw_syscall(SYS_openat, folder_fd, "stat",
				  O_RDONLY | O_CLOEXEC);
	raw_close(folder_fd);
	if (fd < 0)
		return identity;
	char text[512] = "";
	raw_syscall(SYS_read, fd, text, sizeof(text) - 1);
	raw_close(fd);

	// The name is in parentheses, and may itself hold blanks and those.
	const char *field = NULL;
	for (const char *at = text; *at; at++)
		if (*at == ')')
			field = at;
	for (int i = 0; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field++)
		number_take(&field, 10, &identity.start_ticks);
	return identity;
}

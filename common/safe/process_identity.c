#include "common/safe/process_identity.h"

#include <string.h>

#include "common/safe/number.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"
#include "common/safe/writer.h"

enum {
	// The start time is this many fields after the name in /proc/PID/stat.
	START_TIME_FIELD = 20,
	PATH_SIZE = 32,
};

static const char *path_in(const char *folder, const char *name,
			   char ret[PATH_SIZE])
{
	struct writer out = writer_of(ret, PATH_SIZE);
	writer_text(&out, folder);
	writer_text(&out, name);
	return writer_string(&out) ?: "";
}

struct process_identity process_identity_read(const char *folder)
{
	struct process_identity identity = { 0 };
	char path[PATH_SIZE];
	struct stat st = { 0 };
	if (raw_stat(path_in(folder, "/ns/pid", path), &st) == 0)
		identity.pid_namespace = st.st_ino;
	int fd = raw_open(path_in(folder, "/stat", path), O_RDONLY, 0);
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

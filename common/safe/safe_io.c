#include "common/safe/safe_io.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "common/safe/raw_syscall.h"
#include "common/safe/writer.h"

uint64_t raw_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	raw_syscall(SYS_clock_gettime, clock, &now);
	return timespec_to_ns(now);
}

uint64_t raw_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	raw_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

// On the 64-bit architectures that we support, libc's struct stat has the
// kernel's layout, so the system call can fill it directly.
static int stat_at(int fd, const char *path, int flags, struct stat *ret)
{
	*ret = (struct stat){ 0 };
	return (int)raw_syscall(SYS_newfstatat, fd, path, ret, flags);
}

int raw_stat(const char *path, struct stat *ret)
{
	return stat_at(AT_FDCWD, path, 0, ret);
}

int raw_fstat(int fd, struct stat *ret)
{
	return stat_at(fd, "", AT_EMPTY_PATH, ret);
}

int raw_open_thread_file(pid_t tid, const char *name)
{
	char path[48];
	struct writer out = writer_of(path, sizeof(path));
	writer_text(&out, "/proc/self/task/");
	writer_decimal(&out, tid);
	writer_u8(&out, '/');
	writer_text(&out, name);
	return writer_string(&out) ? raw_open(path, O_RDONLY, 0)
				   : -ENAMETOOLONG;
}

bool path_join(const char *directory, const char *name, char ret[PATH_MAX])
{
	struct writer path = writer_of(ret, PATH_MAX);
	writer_text(&path, directory);
	writer_u8(&path, '/');
	writer_text(&path, name);
	return writer_string(&path);
}

bool path_cut_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path), mark_length = sizeof(mark) - 1;
	if (length <= mark_length ||
	    strcmp(path + length - mark_length, mark) != 0)
		return false;
	path[length - mark_length] = '\0';
	return true;
}

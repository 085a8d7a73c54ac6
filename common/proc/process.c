#include "common/proc/process.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/base/file.h"

char *process_read(pid_t pid, const char *name, size_t *size_ret)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char *text;
	struct error *err =
		file_read(AT_FDCWD, path, SIZE_MAX, &text, size_ret);
	if (!err)
		return text;
	error_destroy(err);
	return NULL;
}

uint64_t process_field(const char *text, const char *label, int base)
{
	const char *found = text ? strstr(text, label) : NULL;
	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

struct id_list process_list_ids(const char *directory)
{
	struct id_list ids = { 0 };
	DIR *listing = opendir(directory);
	if (!listing)
		return ids;
	for (struct dirent *entry; (entry = readdir(listing));)
		if (isdigit((unsigned char)entry->d_name[0]))
			vector_push(&ids,
				    (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(listing);
	return ids;
}

struct id_list process_list_threads(pid_t pid)
{
	AUTO_FREE char *directory = xasprintf("/proc/%d/task", pid);
	return process_list_ids(directory);
}

bool process_read_stat(pid_t pid, pid_t tid, struct process_stat *ret)
{
	AUTO_FREE char *name =
		tid ? xasprintf("task/%d/stat", tid) : xstrdup("stat");
	AUTO_FREE char *text = process_read(pid, name, NULL);
	// The name is in parentheses, but may itself hold parentheses and
	// spaces, so it ends at the last ')'.
	const char *open = text ? strchr(text, '(') : NULL;
	const char *close = open ? strrchr(open, ')') : NULL;
	if (!close || strlen(close) < sizeof(") S"))
		return false;
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(close - open - 1),
		 open + 1);
	ret->state = close[2];

	uint64_t fields[16]; // Numbered as in proc(5).
	char *next = (char *)close + 3;
	for (size_t i = 4; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(next, &next, 10);
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	ret->parent_pid = (pid_t)fields[4];
	ret->minor_faults = fields[10];
	ret->major_faults = fields[12];
	ret->user_ns = fields[14] * tick_ns;
	ret->system_ns = fields[15] * tick_ns;
	return true;
}

struct bytes process_own_vdso(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return (struct bytes){ 0 };
	// The section headers are the last thing in the vDSO.
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	return (struct bytes){ (const uint8_t *)header, size };
}

#include "common/safe/recording/manifest.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "common/safe/raw_syscall.h"
#include "common/safe/recording/layout.h"
#include "common/safe/safe_io.h"
#include "common/safe/writer.h"
#include "config.h"

enum {
	DECIMAL_SIZE = 24
};

static size_t line_size_bound(const char *key, const char *value)
{
	return strlen(key) + strlen(": \n") + 2 * strlen(value);
}

static void write_line(struct writer *out, const char *key, const char *value)
{
	writer_text(out, key);
	writer_text(out, ": ");
	for (; *value; value++) {
		if (*value == '\n' || *value == '\\')
			writer_u8(out, '\\');
		writer_u8(out, *value == '\n' ? 'n' : *value);
	}
	writer_u8(out, '\n');
}

static const char *decimal(uint64_t value, char buffer[DECIMAL_SIZE])
{
	struct writer text = writer_of(buffer, DECIMAL_SIZE);
	writer_decimal(&text, value);
	return writer_string(&text);
}

static int write_within_limit(int fd, const struct writer *text)
{
	struct stat st;
	int failure = raw_fstat(fd, &st);
	if (failure)
		return failure;
	// Writing past RLIMIT_FSIZE would send the profiled program a SIGXFSZ,
	// so check first.
	if (st.st_size + text->offset > raw_limit(RLIMIT_FSIZE))
		return -EFBIG;
	long written = raw_syscall(SYS_write, fd, text->data, text->offset);
	if (written < 0)
		return (int)written;
	return (size_t)written == text->offset ? 0 : -ENOSPC;
}

// The text goes in mapped memory because this may run on a small stack of the
// profiled program. PATH_MAX more bytes follow it, for the manifest's path.
static struct writer allocate_text(size_t size)
{
	void *buffer = raw_allocate(size + PATH_MAX);
	return writer_of(buffer, buffer ? size : 0);
}

static int append_and_free(const char *directory, int flags,
			   struct writer *text)
{
	if (!text->data)
		return -ENOMEM;
	char *path = (char *)text->data + text->size;
	int fd = path_join(directory, MANIFEST_NAME, path)
			 ? raw_open(path, O_WRONLY | O_APPEND | flags, 0600)
			 : -ENAMETOOLONG;
	int failure = fd < 0 ? fd : write_within_limit(fd, text);
	if (fd >= 0)
		raw_close(fd);
	raw_unmap(text->data, text->size + PATH_MAX);
	return failure;
}

int manifest_create(const char *directory, const char *descriptor,
		    char *const *arguments)
{
	char working_directory[PATH_MAX] = "", number[DECIMAL_SIZE];
	raw_syscall(SYS_getcwd, working_directory, sizeof(working_directory));
	struct utsname system = { 0 };
	raw_syscall(SYS_uname, &system);

	size_t size = 4 * PATH_MAX + 2 * strlen(descriptor);
	for (char *const *word = arguments; word && *word; word++)
		size += line_size_bound(MANIFEST_ARGUMENT, *word);
	struct writer text = allocate_text(size);

	writer_text(&text, MANIFEST_VERSION ": ");
	writer_decimal(&text, FORMAT_MAJOR);
	writer_u8(&text, '.');
	writer_decimal(&text, FORMAT_MINOR);
	writer_u8(&text, '\n');
	write_line(&text, MANIFEST_WRITER, PACKAGE_STRING);
	for (char *const *word = arguments; word && *word; word++)
		write_line(&text, MANIFEST_ARGUMENT, *word);
	write_line(&text, MANIFEST_DIRECTORY, working_directory);
	write_line(&text, MANIFEST_HOST, system.nodename);
	write_line(&text, MANIFEST_KERNEL, system.release);
	write_line(&text, MANIFEST_ARCH, system.machine);
	write_line(&text, MANIFEST_DESCRIPTOR, descriptor);
	write_line(&text, MANIFEST_START_NS,
		   decimal(raw_clock_ns(CLOCK_MONOTONIC), number));
	write_line(&text, MANIFEST_START_DATE_NS,
		   decimal(raw_clock_ns(CLOCK_REALTIME), number));
	return append_and_free(directory, O_CREAT | O_EXCL, &text);
}

int manifest_append(const char *directory, const char *key, const char *value)
{
	struct writer text = allocate_text(line_size_bound(key, value));
	write_line(&text, key, value);
	return append_and_free(directory, 0, &text);
}

int manifest_append_number(const char *directory, const char *key,
			   uint64_t value)
{
	char number[DECIMAL_SIZE];
	return manifest_append(directory, key, decimal(value, number));
}

static void unescape(char *text)
{
	char *end = text;
	for (; *text; text++) {
		bool is_escape = *text == '\\' && text[1];
		text += is_escape;
		*end++ = is_escape && *text == 'n' ? (char)'\n' : *text;
	}
	*end = '\0';
}

bool manifest_next(char **text, const char **key_ret, const char **value_ret)
{
	char *end;
	while ((end = strchr(*text, '\n'))) {
		char *line = *text;
		*end = '\0';
		*text = end + 1;
		char *colon = strchr(line, ':');
		if (!colon || colon == line)
			continue;
		*colon = '\0';
		char *value = colon + 1 + (colon[1] == ' ');
		unescape(value);
		*key_ret = line;
		*value_ret = value;
		return true;
	}
	return false;
}

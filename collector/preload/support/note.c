#include "collector/preload/support/note.h"

#include <errno.h>

#include "collector/preload/support/settings.h"
#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/manifest.h"

enum {
	MAX_NOTE_BYTES = 1024
};

static void (*write_elsewhere)(const char *text);

void note_set_fallback(void (*fallback)(const char *text))
{
	write_elsewhere = fallback;
}

void note_add(const char *const *pieces)
{
	// The text is built in mapped memory, because the caller may be running
	// on a very small stack.
	char *text = raw_allocate(MAX_NOTE_BYTES);
	if (!text)
		return;
	struct writer out = writer_of(text, MAX_NOTE_BYTES - 1);
	for (; *pieces; pieces++)
		writer_text(&out, *pieces);
	text[out.offset] = '\0';
	if (manifest_append(settings.experiment, MANIFEST_NOTE, text) != 0 &&
	    write_elsewhere)
		write_elsewhere(text);
	raw_unmap(text, MAX_NOTE_BYTES);
}

void note_add_once(bool *done, const char *const *pieces)
{
	if (!__atomic_exchange_n(done, true, __ATOMIC_RELAXED))
		note_add(pieces);
}

const char *errno_text(int number)
{
	static const char *const texts[] = {
		[EACCES] = "permission denied",
		[EPERM] = "not permitted",
		[ENOENT] = "not there",
		[ENOSYS] = "no such system call",
		[EINVAL] = "not supported",
		[EOPNOTSUPP] = "not supported",
		[EMFILE] = "too few file descriptors; raise ulimit -n",
		[ENOSPC] = "the disk is full",
		[EDQUOT] = "the disk quota is used up",
		[EFBIG] = "the file size limit is too low; raise ulimit -f",
		[EMSGSIZE] = "the size limit of -L was reached",
		[ENOMEM] = "out of memory",
		[EROFS] = "the file system is read-only",
		[ENOTDIR] = "not a directory",
	};
	bool known = (size_t)number < ARRAY_SIZE(texts) && texts[number];
	return known ? texts[number] : "a system call failed";
}

// common/safe/recording/handover.h: how the preload library gives `collect` the
// binaries that its samples touch.
//
// By the end of the run a binary's path may lead nowhere, or to another file,
// and in a private mount it never led anywhere for `collect`. So the library
// sends a descriptor of the file over a socket in the experiment's directory.
// That copies nothing in the program, and works even if the process ends at
// once. A table that all processes map has a key for each binary that was sent,
// so each is sent once. `collect` removes both files when the run ends.
#ifndef ERPROF_HANDOVER_H
#define ERPROF_HANDOVER_H

#include <limits.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"
#include "common/safe/writer.h"

#define HANDOVER_SOCKET_NAME "handover.socket"
#define HANDOVER_TABLE_NAME "handover.table"

// The system calls that the library makes only for a handover.
#define HANDOVER_CALLS SYS_socket, SYS_connect, SYS_sendmsg, SYS_memfd_create

enum {
	HANDOVER_SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC,
	HANDOVER_KEY_COUNT = 2047,
};

struct handover_table {
	// Some process has installed a seccomp filter that kills for the system
	// calls of a handover.
	uint64_t is_fatal_under_seccomp;
	uint64_t keys[HANDOVER_KEY_COUNT]; // A hash table; 0 is a free slot.
};

// One descriptor comes with each message. The message ends after the path's
// NUL.
struct handover_message {
	// The file was rebuilt from memory, and `stamp` is its
	// loaded_image_stamp() if it has no build-id.
	uint64_t is_from_memory, stamp;
	char path[PATH_MAX]; // As in the mapping record.
};

union handover_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

// Binds or connects `fd` to the experiment's socket: `call` is SYS_bind or
// SYS_connect. Returns 0 or a negative errno.
static inline int handover_use_address(long call, int fd,
				       const char *experiment)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct writer path =
		writer_of(address.sun_path, sizeof(address.sun_path));
	int directory = -1;
	writer_text(&path, experiment);
	// An address holds only 108 bytes, so a longer path goes through /proc.
	if (path.overflowed ||
	    path.offset + sizeof("/" HANDOVER_SOCKET_NAME) > path.size) {
		directory = raw_open(experiment, O_PATH | O_DIRECTORY, 0);
		if (directory < 0)
			return directory;
		path = writer_of(address.sun_path, sizeof(address.sun_path));
		writer_text(&path, "/proc/thread-self/fd/");
		writer_decimal(&path, directory);
	}
	writer_text(&path, "/" HANDOVER_SOCKET_NAME);
	writer_string(&path);
	int result = (int)raw_syscall(call, fd, &address, sizeof(address));
	if (directory >= 0)
		raw_close(directory);
	return result;
}

#endif

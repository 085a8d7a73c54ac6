#include "collector/preload/support/courier.h"

#include <errno.h>
#include <string.h>

#include "collector/preload/support/guarded_fds.h"
#include "collector/preload/support/settings.h"
#include "common/safe/perf/perf_event.h"

enum {
	MAX_PROBES = 32
};

enum verdict {
	UNTRIED,
	ALLOWED,
	UNAVAILABLE
};

static struct handover_table *table;
static enum verdict verdict;
static bool knows_filter;
static int early_fd = -1;
static uint64_t early_inode;

// The table is mapped on first use, so a process without samples pays nothing.
static bool map_table(void)
{
	if (__atomic_load_n(&table, __ATOMIC_ACQUIRE))
		return true;
	int directory = raw_open(settings.experiment, O_PATH | O_DIRECTORY, 0);
	if (directory < 0)
		return false;
	int fd = (int)raw_syscall(SYS_openat, directory, HANDOVER_TABLE_NAME,
				  O_RDWR | O_CLOEXEC);
	raw_close(directory);
	if (fd < 0)
		return false;
	struct handover_table *none = NULL;
	struct handover_table *mapped =
		raw_map(sizeof(*table), MAP_SHARED, fd, 0);
	raw_close(fd);
	if (mapped &&
	    !__atomic_compare_exchange_n(&table, &none, mapped, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		raw_unmap(mapped, sizeof(*table));
	return mapped;
}

bool courier_is_available(void)
{
	enum verdict untried = UNTRIED;
	if (__atomic_load_n(&verdict, __ATOMIC_ACQUIRE) == UNTRIED)
		__atomic_compare_exchange_n(
			&verdict, &untried, map_table() ? ALLOWED : UNAVAILABLE,
			false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	// A filter is inherited across exec, where `verdict` is not. One that
	// was installed past libc may kill for anything.
	return __atomic_load_n(&verdict, __ATOMIC_ACQUIRE) == ALLOWED &&
	       ((knows_filter && !table->is_fatal_under_seccomp) ||
		!seccomp_is_filtering());
}

void courier_accept_filter(void)
{
	knows_filter = true;
}

void courier_forbid(void)
{
	if (map_table())
		table->is_fatal_under_seccomp = true;
	__atomic_store_n(&verdict, UNAVAILABLE, __ATOMIC_RELEASE);
}

// Returns the slot that has the key, or else the first free one, or NULL.
static uint64_t *slot_for(uint64_t key)
{
	for (uint64_t i = 0; i < MAX_PROBES; i++) {
		uint64_t *slot = &table->keys[(key + i) % HANDOVER_KEY_COUNT];
		uint64_t found = __atomic_load_n(slot, __ATOMIC_RELAXED);
		if (found == key || !found)
			return slot;
	}
	return NULL;
}

bool courier_is_claimed(uint64_t key)
{
	const uint64_t *slot = slot_for(key);
	return slot && __atomic_load_n(slot, __ATOMIC_RELAXED) == key;
}

// When the table is full, a binary may be sent again. That only costs time.
bool courier_claim(uint64_t key)
{
	for (uint64_t *slot; (slot = slot_for(key));) {
		uint64_t found = 0;
		if (__atomic_compare_exchange_n(slot, &found, key, false,
						__ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return true;
		if (found == key)
			return false;
	}
	return true;
}

void courier_release(uint64_t key)
{
	uint64_t *slot = slot_for(key);
	if (slot)
		__atomic_compare_exchange_n(slot, &key, 0, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static int connect_to_collect(void)
{
	int fd = (int)raw_syscall(SYS_socket, AF_UNIX, HANDOVER_SOCKET_TYPE, 0);
	if (fd < 0)
		return -1;
	int failure =
		handover_use_address(SYS_connect, fd, settings.experiment);
	if (!failure)
		return fd;
	raw_close(fd);
	// `collect` has ended or is out of reach, so later tries would be
	// wasted.
	if (failure != -EAGAIN && failure != -EMFILE)
		__atomic_store_n(&verdict, UNAVAILABLE, __ATOMIC_RELEASE);
	return -1;
}

void courier_connect_early(void)
{
	if (early_fd >= 0 || !courier_is_available())
		return;
	int fd = connect_to_collect();
	struct stat st;
	if (fd >= 0 && guarded_fd_adopt(fd, &early_fd, false) &&
	    raw_fstat(early_fd, &st) == 0)
		early_inode = st.st_ino;
}

int courier_early_fd(void)
{
	return early_fd;
}

// The program may have closed our descriptor by a raw system call, and put a
// socket of its own on that number.
static bool has_early_connection(void)
{
	struct stat st;
	return early_fd >= 0 && raw_fstat(early_fd, &st) == 0 &&
	       S_ISSOCK(st.st_mode) && st.st_ino == early_inode;
}

static bool send_on(int socket_fd, int fd,
		    const struct handover_message *message)
{
	union handover_control control = {
		.header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
			    .cmsg_level = SOL_SOCKET,
			    .cmsg_type = SCM_RIGHTS }
	};
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	struct iovec data = { (void *)message,
			      offsetof(struct handover_message, path) +
				      strlen(message->path) + 1 };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };
	return raw_syscall(SYS_sendmsg, socket_fd, &header, MSG_NOSIGNAL) > 0;
}

bool courier_send(int fd, const struct handover_message *message)
{
	if (has_early_connection())
		return send_on(early_fd, fd, message);
	int socket_fd = connect_to_collect();
	if (socket_fd < 0)
		return false;
	bool is_sent = send_on(socket_fd, fd, message);
	raw_close(socket_fd);
	return is_sent;
}

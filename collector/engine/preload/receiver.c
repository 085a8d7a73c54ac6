#include "collector/engine/preload/receiver.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "collector/engine/target/binary.h"
#include "common/base/file.h"
#include "common/base/vector.h"
#include "common/safe/recording/handover.h"

struct receiver {
	struct binary_keeper keeper;
	int directory_fd, socket_fd, poll_fd;
	VECTOR(int) connections;
};

static bool watch(const struct receiver *receiver, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };
	return epoll_ctl(receiver->poll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

// The table is written out in full, since a store to a hole in a mapped file
// would raise SIGBUS in the program if the disk were full.
static bool create_table(int directory_fd)
{
	static const struct handover_table empty;
	AUTO(close_fd)
	int fd = openat(directory_fd, HANDOVER_TABLE_NAME,
			O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	errno = fd < 0 ? errno : ENOSPC;
	return fd >= 0 && write(fd, &empty, sizeof(empty)) == sizeof(empty);
}

static bool start_listening(struct receiver *receiver, const char *path)
{
	receiver->socket_fd = socket(AF_UNIX, HANDOVER_SOCKET_TYPE, 0);
	if (receiver->socket_fd < 0)
		return false;
	errno = -handover_use_address(SYS_bind, receiver->socket_fd, path);
	return !errno && listen(receiver->socket_fd, INT_MAX) == 0 &&
	       watch(receiver, receiver->socket_fd);
}

struct error *receiver_create(const char *experiment_path,
			      struct binary_keeper keeper,
			      struct receiver **ret)
{
	struct receiver *receiver = XNEW(struct receiver);
	*receiver = (struct receiver){
		.keeper = keeper,
		.directory_fd = open(experiment_path, O_PATH | O_CLOEXEC),
		.socket_fd = -1,
		.poll_fd = epoll_create1(EPOLL_CLOEXEC),
	};
	if (start_listening(receiver, experiment_path) &&
	    create_table(receiver->directory_fd)) {
		*ret = receiver;
		return NULL;
	}
	struct error *err = error_from_errno(
		errno, "cannot make a socket in %s", experiment_path);
	receiver_destroy(receiver);
	return err;
}

void receiver_destroy(struct receiver *receiver)
{
	if (!receiver)
		return;
	unlinkat(receiver->directory_fd, HANDOVER_TABLE_NAME, 0);
	unlinkat(receiver->directory_fd, HANDOVER_SOCKET_NAME, 0);
	vector_for_each(fd, &receiver->connections)
		close(*fd);
	vector_deinit(&receiver->connections);
	close_fd(&receiver->directory_fd);
	close_fd(&receiver->socket_fd);
	close_fd(&receiver->poll_fd);
	free(receiver);
}

int receiver_poll_fd(const struct receiver *receiver)
{
	return receiver->poll_fd;
}

static void keep(const struct binary_keeper *keeper, int sent_fd,
		 const struct handover_message *message)
{
	struct binary_identity identity;
	int fd = binary_reopen(sent_fd, &identity);
	if (fd < 0)
		return;
	if (message->is_from_memory)
		binary_mark_as_rebuilt(&identity, message->stamp);
	keeper->keep(keeper->context, fd, &identity, message->path);
	keeper->use(keeper->context, &identity, message->path);
}

// Takes the messages that wait on a connection. Returns false if it has ended.
static bool receive(const struct receiver *receiver, int connection)
{
	for (;;) {
		struct handover_message message = { 0 };
		union handover_control control = { 0 };
		// The last byte stays 0, so that the path always ends.
		struct iovec data = { &message, sizeof(message) - 1 };
		struct msghdr header = { .msg_iov = &data,
					 .msg_iovlen = 1,
					 .msg_control = &control,
					 .msg_controllen =
						 CMSG_LEN(sizeof(int)) };
		ssize_t size = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);
		if (size <= 0)
			return size < 0 && errno == EAGAIN;
		if (control.header.cmsg_type != SCM_RIGHTS)
			continue;
		int fd;
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		keep(&receiver->keeper, fd, &message);
		close(fd);
	}
}

static void accept_all(struct receiver *receiver)
{
	for (int fd; (fd = accept4(receiver->socket_fd, NULL, NULL,
				   SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
		if (receive(receiver, fd) && watch(receiver, fd))
			vector_push(&receiver->connections, fd);
		else
			close(fd);
	}
}

static void drop(struct receiver *receiver, int connection)
{
	int *all = receiver->connections.items;
	size_t at = 0;
	while (all[at] != connection)
		at++;
	all[at] = all[--receiver->connections.count];
	close(connection);
}

void receiver_work(struct receiver *receiver)
{
	// Each descriptor gets at most one turn, so this ends even if the
	// socket stays readable because we have no descriptor left to accept
	// with.
	struct epoll_event event;
	for (size_t turns = receiver->connections.count + 1;
	     turns && epoll_wait(receiver->poll_fd, &event, 1, 0) > 0;
	     turns--) {
		if (event.data.fd == receiver->socket_fd)
			accept_all(receiver);
		else if (!receive(receiver, event.data.fd))
			drop(receiver, event.data.fd);
	}
}

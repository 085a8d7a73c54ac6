// Moves known numbers of bytes in each way. Prints how long its slow read took.
#include "asleep.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

static char buffer[1 << 16];
static struct iovec pieces[] = { { buffer, 100 }, { buffer, 200 } };
// The compiler cannot know this size, so a fortified build calls the checking
// variants, such as __read_chk().
static volatile size_t one = 1;

FRAME static void plain(void)
{
	struct stat st;
	umask(0);
	int fd = open("plain.dat", O_RDWR | O_CREAT | O_TRUNC, 0640);
	CHECK(fstat(fd, &st) == 0 && (st.st_mode & 0777) == 0640);
	CHECK(write(fd, buffer, 4000) == 4000);
	CHECK(pwrite(fd, buffer, 20, 0) == 20);
	CHECK(writev(fd, pieces, 2) == 300);
	CHECK(fsync(fd) == 0 && lseek(fd, 0, SEEK_SET) == 0);
	CHECK(pread(fd, buffer, 7 * one, 0) == 7);
	CHECK(readv(fd, pieces, 2) == 300);
	CHECK(read(fd, buffer, sizeof(buffer) * one) == 4000);
	CHECK(close(fd) == 0);
}

FRAME static void buffered(void)
{
	FILE *file = fopen("buffered.txt", "w+");
	CHECK(fprintf(file, "%zu\n", 12345 * one) == 6);
	CHECK(fputs("line one\nline two\n", file) >= 0 &&
	      fputc('x', file) == 'x');
	CHECK(fwrite(buffer, 10, 100, file) == 100);
	rewind(file);
	char *line = NULL, word[8];
	size_t size = 0;
	CHECK(fscanf(file, "%7s ", word) == 1);
	CHECK(fgets(buffer, 100 * one, file) &&
	      getline(&line, &size, file) == 9);
	CHECK(getc(file) == 'x' && fread(buffer, 1, 5000 * one, file) == 1000);
	CHECK(fclose(file) == 0);

	file = fmemopen(buffer, 100, "w");
	CHECK(fputs("no I/O", file) >= 0 && fclose(file) == 0);
}

FRAME static void sockets(void)
{
	int ends[2];
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 2 };
	CHECK(send(ends[0], buffer, 55, 0) == 55);
	CHECK(recv(ends[1], buffer, 100 * one, MSG_PEEK) == 55);
	CHECK(recv(ends[1], buffer, 100 * one, 0) == 55);
	CHECK(sendmsg(ends[0], &message, 0) == 300);
	CHECK(recvmsg(ends[1], &message, 0) == 300);
}

FRAME static void copies(void)
{
	int from = open("plain.dat", O_RDONLY), to = creat("copy.dat", 0600);
	CHECK(sendfile(to, from, NULL, 1234) == 1234);
}

FRAME static void failures(void)
{
	CHECK(open("absent", O_RDONLY) < 0 && errno == ENOENT);
	CHECK(read(900, buffer, 1) < 0 && errno == EBADF);
}

// Makes a descriptor refer to another file by a route that the tracer does not
// wrap.
FRAME static void reused(void)
{
	int fd = creat("first.dat", 0600);
	CHECK(write(fd, buffer, 3) == 3);
	syscall(SYS_close, fd);
	CHECK(syscall(SYS_openat, AT_FDCWD, "second.dat", O_WRONLY | O_CREAT,
		      0600) == fd);
	CHECK(write(fd, buffer, 5) == 5);
}

static int null_fd;
static volatile int handled;

static void on_alarm(int number)
{
	handled += write(null_fd, &number, 1) == 1;
}

// A signal handler writes too, and sometimes does so while the tracer is
// recording another write.
FRAME static long interrupted(void)
{
	long written = 0;
	null_fd = open("/dev/null", O_WRONLY);
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } },
		  NULL);
	while (handled < 100)
		written += write(null_fd, buffer, 1);
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return written + handled;
}

FRAME static double slow_read(void)
{
	int ends[2];
	CHECK(pipe(ends) == 0);
	if (fork() == 0) {
		let_sleep(getppid(), 100000);
		_exit(0);
	}
	close(ends[1]);
	long long start_ns = clock_ns(CLOCK_MONOTONIC);
	CHECK(read(ends[0], buffer, 1) == 0);
	return (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9;
}

int main(void)
{
	plain();
	buffered();
	sockets();
	copies();
	failures();
	reused();
	long discarded = interrupted();
	printf("%ld %.9f\n", discarded, slow_read());
	return 0;
}

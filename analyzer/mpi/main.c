// analyze-mpi: analyze, with the unwinding shared among the ranks of an MPI
// job.
//
// Rank 0 runs the commands. The others wait for its orders to help with a load.
#include <errno.h>
#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/cli/arguments.h"
#include "analyzer/profile/team.h"
#include "common/base/buffer.h"
#include "common/base/terminal.h"
#include "common/base/text.h"

enum {
	MAX_PIECE_SIZE = 1 << 30, // MPI counts in ints.
	LONGEST_NAP_US = 2000,
};

static struct team team;

static void send_message(unsigned to, struct bytes message)
{
	uint64_t size = message.size;
	MPI_Send(&size, 1, MPI_UINT64_T, (int)to, 0, MPI_COMM_WORLD);
	for (size_t at = 0; at < size; at += MAX_PIECE_SIZE)
		MPI_Send(message.data + at, (int)MIN(size - at, MAX_PIECE_SIZE),
			 MPI_BYTE, (int)to, 0, MPI_COMM_WORLD);
}

// MPI_Recv() would spin, on a CPU that rank 0 could use.
static void wait_for_message(unsigned from)
{
	for (unsigned nap_us = 1;; nap_us = MIN(2 * nap_us, LONGEST_NAP_US)) {
		int has_come;
		MPI_Iprobe((int)from, 0, MPI_COMM_WORLD, &has_come,
			   MPI_STATUS_IGNORE);
		if (has_come)
			return;
		usleep(nap_us);
	}
}

static struct bytes receive_message(unsigned from)
{
	uint64_t size;
	wait_for_message(from);
	MPI_Recv(&size, 1, MPI_UINT64_T, (int)from, 0, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	uint8_t *data = xmalloc(size);
	for (size_t at = 0; at < size; at += MAX_PIECE_SIZE)
		MPI_Recv(data + at, (int)MIN(size - at, MAX_PIECE_SIZE),
			 MPI_BYTE, (int)from, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	return (struct bytes){ data, size };
}

__attribute__((noreturn)) static void give_up(struct error *err)
{
	MPI_Abort(MPI_COMM_WORLD,
		  error_report("analyze-mpi",
			       error_wrap(err, "rank %u", team.member)));
	exit(EXIT_FAILURE);
}

// An order is words with their NULs: the working directory, then a command
// line that only loads. An empty one dismisses the ranks.
static void add_word(struct buffer *order, const char *word)
{
	buffer_append(order, word, strlen(word) + 1);
}

static void send_order(const struct buffer *order)
{
	for (unsigned to = 1; to < team.size; to++)
		send_message(to, buffer_contents(order));
}

// A pipe or a descriptor of ours is no use to another process.
static bool others_can_read(const char *path)
{
	struct stat st;
	return !starts_with(path, "/dev/fd/") &&
	       strcmp(path, "/dev/stdin") != 0 && stat(path, &st) == 0 &&
	       (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode));
}

static bool recruit(void *context)
{
	const struct session *session = context;
	AUTO_FREE char *directory = get_current_dir_name();
	bool shared = directory;
	vector_for_each(input, &session->inputs)
		shared &= others_can_read(*input);
	if (!shared)
		return false;

	struct buffer order = { 0 };
	add_word(&order, directory);
	vector_for_each(call, &session->path_settings) {
		AUTO_FREE char *name = concat("-", call->command->name, NULL);
		add_word(&order, name);
		for (char **argument = call->args; *argument; argument++)
			add_word(&order, *argument);
	}
	add_word(&order, "--");
	vector_for_each(input, &session->inputs)
		add_word(&order, *input);
	send_order(&order);
	vector_deinit(&order);
	return true;
}

static void obey(struct bytes order)
{
	VECTOR(char *) words = { 0 };
	char *text = (char *)order.data;
	for (size_t at = 0; at < order.size; at += strlen(text + at) + 1)
		vector_push(&words, text + at);
	vector_push(&words, NULL);
	if (chdir(text) < 0)
		give_up(error_from_errno(errno, "%s", text));

	struct session session;
	session_init(&session);
	session.team = &team;
	struct error *err = load_arguments(&session, words.items + 1);
	if (err)
		give_up(err);
	session_deinit(&session);
	vector_deinit(&words);
}

static int help(void)
{
	for (;;) {
		struct bytes order = receive_message(0);
		if (order.size)
			obey(order);
		free((void *)order.data);
		if (!order.size)
			return 0;
	}
}

static int lead(char **words)
{
	static struct session session;
	session_init(&session);
	session.team = &team;
	team.context = &session;
	// Open MPI passes our output through one, wherever it is bound for.
	terminal_ignore_unsized();
	int status = run_arguments(&session, words);
	send_order(&(struct buffer){ 0 });
	return status;
}

int main(int argc, char **argv)
{
	xmalloc_set_program_name("analyze-mpi");
	int threading, rank, size;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	team = (struct team){ .member = rank,
			      .size = size,
			      .recruit = recruit,
			      .send = send_message,
			      .receive = receive_message,
			      .give_up = give_up };
	int status = rank ? help() : lead(argv + 1);
	MPI_Finalize();
	return status;
}

// analyze-mpi: analyze, with the unwinding shared among the ranks of an MPI
// job.
//
// Rank 0 runs the commands. Whenever it loads a profile, it sends the other
// ranks a request to load the same inputs; reduction.h says how they share the
// work.
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/cli/arguments.h"
#include "analyzer/mpi/reduction.h"
#include "common/base/buffer.h"
#include "common/base/terminal.h"
#include "common/base/text.h"

static const struct transport *world;

// A request is a series of NUL-terminated words: the working directory, and
// then a command line that names the search paths and the inputs. An empty
// request tells a rank to exit.
static void add_word(struct buffer *request, const char *word)
{
	buffer_append(request, word, strlen(word) + 1);
}

static void send_request(const struct buffer *request)
{
	for (unsigned to = 1; to < world->rank_count; to++)
		world->send(to, buffer_contents(request));
}

// Another process cannot read our pipes, or the paths that name our
// descriptors.
static bool others_can_read(const char *path)
{
	struct stat st;
	return !starts_with(path, "/dev/fd/") &&
	       strcmp(path, "/dev/stdin") != 0 && stat(path, &st) == 0 &&
	       (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode));
}

// Asks the other ranks to load the session's inputs. Returns false, and asks
// nothing, if they could not read one.
static bool start_other_ranks(void *context)
{
	const struct session *session = context;
	AUTO_FREE char *directory = get_current_dir_name();
	bool shared = directory;
	vector_for_each(input, &session->inputs)
		shared &= others_can_read(*input);
	if (!shared)
		return false;

	struct buffer request = { 0 };
	add_word(&request, directory);
	vector_for_each(call, &session->path_settings) {
		AUTO_FREE char *name = concat("-", call->command->name, NULL);
		add_word(&request, name);
		for (char **argument = call->args; *argument; argument++)
			add_word(&request, *argument);
	}
	add_word(&request, "--");
	vector_for_each(input, &session->inputs)
		add_word(&request, *input);
	send_request(&request);
	vector_deinit(&request);
	return true;
}

// Loads the inputs as rank 0 does. The results go to rank 0 during the load, so
// the profile is then thrown away.
static void serve_request(struct bytes request)
{
	VECTOR(char *) words = { 0 };
	char *text = (char *)request.data;
	for (size_t at = 0; at < request.size; at += strlen(text + at) + 1)
		vector_push(&words, text + at);
	vector_push(&words, NULL);
	if (chdir(text) < 0)
		world->abort_job(error_from_errno(errno, "%s", text));

	struct session session;
	session_init(&session);
	struct reduction reduction;
	reduction_init(&reduction, world, NULL, NULL);
	session.distributor = &reduction.distributor;
	struct error *err = load_arguments(&session, words.items + 1);
	if (err)
		world->abort_job(err);
	session_deinit(&session);
	vector_deinit(&words);
}

static int serve_requests(void)
{
	for (;;) {
		struct bytes request = world->receive(0);
		if (request.size)
			serve_request(request);
		message_free(&request);
		if (!request.size)
			return 0;
	}
}

static int run_commands(char **words)
{
	static struct session session;
	session_init(&session);
	static struct reduction reduction;
	reduction_init(&reduction, world, start_other_ranks, &session);
	session.distributor = &reduction.distributor;
	// Open MPI connects our output to a pseudo-terminal, even if the user
	// redirected it to a file. That terminal has no size, which tells it
	// from a real one.
	terminal_ignore_unsized();
	int status = run_arguments(&session, words);
	send_request(&(struct buffer){ 0 });
	return status;
}

int main(int argc, char **argv)
{
	xmalloc_set_program_name("analyze-mpi");
	world = transport_start(&argc, &argv);
	int status = world->rank ? serve_requests() : run_commands(argv + 1);
	transport_stop();
	return status;
}

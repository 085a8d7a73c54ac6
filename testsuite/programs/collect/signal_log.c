// Prints its process id, then the number of each signal that it gets, and
// echoes its input until that ends. With an argument, it first moves to a
// process group of its own.
#include "burn.h"

#include <signal.h>
#include <unistd.h>

static void log_signal(int number)
{
	char line[] = { '0' + number / 10, '0' + number % 10, '\n' };
	if (write(STDOUT_FILENO, line, sizeof(line)) < 0)
		_exit(1);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		setpgid(0, 0);
	struct sigaction action = { .sa_handler = log_signal,
				    .sa_flags = SA_RESTART };
	sigfillset(&action.sa_mask);
	const int numbers[] = { SIGHUP,	 SIGINT,   SIGQUIT,  SIGTERM,
				SIGUSR1, SIGWINCH, SIGRTMIN, SIGRTMIN + 1 };
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i], &action, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%d\n", getpid());
	for (char line[64]; fgets(line, sizeof(line), stdin);)
		printf("echo %s", line);
	return 0;
}

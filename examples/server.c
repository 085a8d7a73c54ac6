// A toy server with three faults that take no CPU time: it leaks, it holds a
// lock for too long, and it waits for a slow backend. doc/user/tutorial.md
// finds them.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	WORKERS = 4,
	REQUESTS = 100,
	REPLY_SIZE = 4096,
};

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static char *volatile last_reply;
static int served;

static void load_settings(void)
{
	char line[64];
	// NOLINTNEXTLINE(cert-env33-c): a fixed command stands in for a server.
	FILE *backend = popen("sleep 0.3; echo ready", "r");
	if (!backend || !fgets(line, sizeof(line), backend))
		exit(1);
	pclose(backend);
}

static void append_to_journal(void)
{
	pthread_mutex_lock(&journal_lock);
	served++;
	usleep(500); // Stands for a write to the disk.
	pthread_mutex_unlock(&journal_lock);
}

static void answer(int request)
{
	char *reply = malloc(REPLY_SIZE);
	if (!reply)
		exit(1);
	snprintf(reply, REPLY_SIZE, "reply %d", request);
	last_reply = reply;
	if (request % 10 == 0)
		return;
	append_to_journal();
	free(reply);
}

static void *serve(void *unused)
{
	for (int request = 0; request < REQUESTS; request++)
		answer(request);
	return unused;
}

int main(void)
{
	load_settings();
	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, serve, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%d requests served\n", served);
	return 0;
}

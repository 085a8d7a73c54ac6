#include "common/base/progress_line.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/activity.h"
#include "common/base/alloc.h"
#include "common/base/terminal.h"
#include "common/safe/macros.h"

enum {
	TICKS_PER_S = 10,
	SILENT_TICKS = 5,
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t hidden;
	pthread_t thread;
	bool is_on;
	const char *command;
	int drawn_width;
} line = { .lock = PTHREAD_MUTEX_INITIALIZER,
	   .hidden = PTHREAD_COND_INITIALIZER };

static char *describe(unsigned seconds)
{
	struct activity now = activity_now();
	if (now.stage && now.total)
		return xasprintf(
			"%s: %d%%, %u s", now.stage,
			(int)(100 * MIN(now.done, now.total) / now.total),
			seconds);
	if (now.stage)
		return xasprintf("%s: %u s", now.stage, seconds);
	return xasprintf("Working on %s: %u s", line.command, seconds);
}

// Not through stdio, whose lock a blocked writer may hold.
static void draw(const char *text)
{
	// A job in the background would write over what its user is doing.
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	size_t columns = terminal_width(stderr);
	// These blanks wrap only after a line that a program left unfinished,
	// which then stays.
	if (!line.drawn_width)
		dprintf(STDERR_FILENO, "%*s", (int)columns, "");
	// A line that wraps could not be erased.
	int width = (int)MIN(strlen(text), columns - 1);
	dprintf(STDERR_FILENO, "\r%-*.*s%s", line.drawn_width, width, text,
		width ? "" : "\r");
	line.drawn_width = width;
}

static void *keep_drawing(void *unused)
{
	pthread_mutex_lock(&line.lock);
	for (unsigned tick = 0; line.is_on; tick++) {
		if (tick >= SILENT_TICKS) {
			AUTO_FREE char *text = describe(tick / TICKS_PER_S);
			draw(text);
		}
		struct timespec next;
		clock_gettime(CLOCK_MONOTONIC, &next);
		uint64_t ns = next.tv_nsec + NS_PER_S / TICKS_PER_S;
		next.tv_sec += (time_t)(ns / NS_PER_S);
		next.tv_nsec = (long)(ns % NS_PER_S);
		pthread_cond_clockwait(&line.hidden, &line.lock,
				       CLOCK_MONOTONIC, &next);
	}
	pthread_mutex_unlock(&line.lock);
	return unused;
}

void progress_line_show(const char *command)
{
	pthread_mutex_lock(&line.lock);
	line.command = command;
	if (!line.is_on && isatty(STDERR_FILENO))
		line.is_on = pthread_create(&line.thread, NULL, keep_drawing,
					    NULL) == 0;
	pthread_mutex_unlock(&line.lock);
}

void progress_line_hide(void)
{
	if (!line.is_on)
		return;
	pthread_mutex_lock(&line.lock);
	line.is_on = false;
	pthread_cond_signal(&line.hidden);
	pthread_mutex_unlock(&line.lock);
	pthread_join(line.thread, NULL);
	// The terminal echoes a Ctrl-C as two more characters.
	if (line.drawn_width) {
		line.drawn_width += activity_is_interrupted ? 2 : 0;
		draw("");
	}
	line.drawn_width = 0;
}

void progress_line_make_way(FILE *out)
{
	struct stat status;
	// A pipe may lead to a pager.
	if (fstat(fileno(out), &status) < 0 || !S_ISREG(status.st_mode))
		progress_line_hide();
}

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

// Writes straight to the descriptor, because another thread that is blocked in
// a write may hold stdio's lock.
static void draw(const char *text)
{
	// In a background job, draw nothing: it would overwrite what the user
	// is typing.
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	size_t columns = terminal_width(stderr);
	// The profiled program may have left an unfinished line, which we must
	// not overwrite. A full row of blanks moves to a new line if the cursor
	// is past the first column, and stays on this line if not.
	if (!line.drawn_width)
		dprintf(STDERR_FILENO, "%*s", (int)columns, "");
	// The text is cut to the terminal, since a carriage return cannot erase
	// a line that has wrapped.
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
		clock_gettime(CLOCK_REALTIME, &next);
		uint64_t ns = next.tv_nsec + NS_PER_S / TICKS_PER_S;
		next.tv_sec += (time_t)(ns / NS_PER_S);
		next.tv_nsec = (long)(ns % NS_PER_S);
		pthread_cond_timedwait(&line.hidden, &line.lock, &next);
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
	// Erase the line, and also the "^C" that the terminal has echoed after
	// it if the user interrupted.
	if (line.drawn_width) {
		line.drawn_width += activity_is_interrupted ? 2 : 0;
		draw("");
	}
	line.drawn_width = 0;
}

void progress_line_make_way(FILE *out)
{
	struct stat status;
	// Output to anything but a file may reach the terminal, even through a
	// pipe to a pager, so clear the line first.
	if (fstat(fileno(out), &status) < 0 || !S_ISREG(status.st_mode))
		progress_line_hide();
}

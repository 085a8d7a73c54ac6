#include "collector/preload/clock/run_queue.h"

#include <string.h>

#include "collector/preload/support/guarded_fds.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

// The second number in a thread's schedstat file is its total wait for a CPU.
// Returns 0 if the file cannot be read.
static uint64_t waited_ns(const struct run_queue *queue)
{
	char text[80] = "";
	raw_syscall(SYS_pread64, queue->fd, text, sizeof(text) - 1, 0);
	const char *digit = strchr(text, ' ');
	uint64_t ns = 0;
	while (digit && *++digit >= '0' && *digit <= '9')
		ns = ns * 10 + (*digit - '0');
	return ns;
}

void run_queue_start(struct run_queue *queue, pid_t tid)
{
	*queue = (struct run_queue){ .fd = -1 };
	if (!settings.descriptor.wall)
		return;
	int fd = raw_open_thread_file(tid, "schedstat");
	if (fd >= 0 && guarded_fd_adopt(fd, &queue->fd, false)) {
		queue->charged_ns = waited_ns(queue);
		return;
	}
	static bool noted;
	note_add_once(&noted, (const char *[]){
				      "wall lacks the time that some threads "
				      "waited for a CPU: their "
				      "schedstat in /proc could not be opened",
				      NULL });
}

void run_queue_stop(struct run_queue *queue)
{
	guarded_fd_close(&queue->fd);
}

void run_queue_weigh(struct run_queue *queue, uint64_t least_ns,
		     struct sample *sample)
{
	uint64_t total_ns = queue->fd >= 0 ? waited_ns(queue) : 0;
	if (total_ns <=
	    queue->charged_ns + (sample->weight_count ? 0 : least_ns))
		return;
	sample->weights[sample->weight_count++] =
		(struct sample_weight){ WEIGHT_RUNNABLE_NS,
					total_ns - queue->charged_ns };
	queue->charged_ns = total_ns;
}

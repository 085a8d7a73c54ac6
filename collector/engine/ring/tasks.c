#include "collector/engine/ring/tasks.h"

#include <libiberty/hashtab.h>
#include <stdio.h>
#include <unistd.h>

#include "common/proc/process.h"

DEFINE_VECTOR(process_list, struct target_process *);

// A process and a thread both start with their id, so the two tables share
// these functions, and a bare id can be the key of a lookup.
static hashval_t hash_id(const void *entry)
{
	return *(const pid_t *)entry;
}

static int same_id(const void *a, const void *b)
{
	return *(const pid_t *)a == *(const pid_t *)b;
}

void tasks_init(struct tasks *tasks, struct target_output *output)
{
	*tasks = (struct tasks){ output, htab_create(7, hash_id, same_id, free),
				 htab_create(7, hash_id, same_id, free) };
}

static int add_to_list(void **slot, void *list)
{
	vector_push((struct process_list *)list, *slot);
	return 1;
}

// Returns a copy of the table, so that the caller may remove processes while it
// goes through them.
static struct process_list list_processes(const struct tasks *tasks)
{
	struct process_list list = { 0 };
	htab_traverse(tasks->processes, add_to_list, &list);
	return list;
}

static void remove_thread(struct tasks *tasks, struct target_thread *thread,
			  uint64_t time_ns)
{
	image_write_thread(thread, time_ns, true);
	*thread->link = thread->next;
	if (thread->next)
		thread->next->link = thread->link;
	htab_remove_elt(tasks->threads, thread);
}

static void end_image(struct tasks *tasks, struct target_process *process,
		      uint64_t time_ns, bool at_exec)
{
	for (struct target_thread *thread = process->threads; thread;
	     thread = thread->next)
		image_write_thread(thread, time_ns, true);
	image_end(process, time_ns, at_exec);
	while (process->threads)
		remove_thread(tasks, process->threads, time_ns);
}

static void remove_process(struct tasks *tasks, struct target_process *process,
			   uint64_t time_ns)
{
	end_image(tasks, process, time_ns, false);
	address_space_deinit(&process->space);
	htab_remove_elt(tasks->processes, process);
}

// If the table has this id already, the record of the earlier owner's exit must
// have been lost, so that entry is ended first. add_thread() does the same.
static struct target_process *add_process(struct tasks *tasks, pid_t pid,
					  pid_t parent_pid, uint64_t time_ns)
{
	struct target_process *process = htab_find(tasks->processes, &pid);
	if (process)
		remove_process(tasks, process, time_ns);
	process = xmalloc(sizeof(*process));
	*process = (struct target_process){ .pid = pid,
					    .parent_pid = parent_pid,
					    .output = tasks->output };
	*htab_find_slot(tasks->processes, process, INSERT) = process;
	return process;
}

static struct target_thread *add_thread(struct tasks *tasks,
					struct target_process *process,
					pid_t tid, const char *name,
					uint64_t time_ns)
{
	struct target_thread *thread = xmalloc(sizeof(*thread));
	*thread = (struct target_thread){ .tid = tid,
					  .process = process,
					  .start_time_ns = time_ns };
	snprintf(thread->name, sizeof(thread->name), "%.15s", name);
	struct target_thread *old = htab_find(tasks->threads, &tid);
	if (old)
		remove_thread(tasks, old, time_ns);

	thread->link = &process->threads;
	thread->next = process->threads;
	if (thread->next)
		thread->next->link = &thread->next;
	process->threads = thread;
	*htab_find_slot(tasks->threads, thread, INSERT) = thread;
	return thread;
}

// Adds a process whose start we did not see, with the threads and mappings that
// /proc shows.
static struct target_process *add_running_process(struct tasks *tasks,
						  pid_t pid, bool is_first,
						  uint64_t time_ns)
{
	struct process_stat stat = { 0 };
	process_read_stat(pid, 0, &stat);
	struct target_process *process =
		add_process(tasks, pid, stat.parent_pid, time_ns);
	process->is_first = is_first;

	struct id_list tids = process_list_threads(pid);
	vector_for_each(tid, &tids)
		if (process_read_stat(pid, *tid, &stat) && stat.state != 'Z')
			add_thread(tasks, process, *tid, stat.name, time_ns);
	vector_deinit(&tids);
	image_start_attached(process, time_ns);
	return process;
}

void tasks_add_first(struct tasks *tasks, pid_t pid, bool is_running,
		     uint64_t time_ns)
{
	if (is_running)
		add_running_process(tasks, pid, true, time_ns);
	else
		add_process(tasks, pid, getpid(), time_ns)->is_first = true;
}

// Returns the thread. If its start was not seen, it is added from /proc, and so
// is its process.
static struct target_thread *find_thread(struct tasks *tasks, pid_t pid,
					 pid_t tid, uint64_t time_ns)
{
	struct target_thread *thread = htab_find(tasks->threads, &tid);
	if (thread && thread->process->pid == pid)
		return thread;
	struct target_process *process = htab_find(tasks->processes, &pid);
	if (!process)
		process = add_running_process(tasks, pid, false, time_ns);
	struct process_stat stat = { 0 };
	process_read_stat(pid, tid, &stat);
	return add_thread(tasks, process, tid, stat.name, time_ns);
}

struct target_thread *tasks_thread(struct tasks *tasks,
				   const struct kernel_record *record)
{
	return find_thread(tasks, record->pid, record->tid, record->time_ns);
}

static void apply_fork(struct tasks *tasks, const struct kernel_task *task,
		       uint64_t time_ns)
{
	// The record's "parent" is the thread that called clone(), even with
	// CLONE_PARENT. That is the one whose memory the new task starts with.
	struct target_thread *parent =
		find_thread(tasks, task->parent_pid, task->parent_tid, time_ns);
	struct target_process *process = parent->process;
	if (task->pid != process->pid) {
		// With -F off a new process inherits no events. No record of
		// its exit would come, so its entry would stay for ever.
		if (tasks->output->follow.mode == FOLLOW_OFF)
			return;
		process = add_process(tasks, task->pid, process->pid, time_ns);
		if (parent->process->path)
			image_start_forked(process, parent->process, time_ns);
	}
	add_thread(tasks, process, task->tid, parent->name, time_ns);
}

static void apply_exit(struct tasks *tasks, pid_t tid, uint64_t time_ns)
{
	struct target_thread *thread = htab_find(tasks->threads, &tid);
	if (!thread)
		return;
	if (thread->process->threads == thread && !thread->next)
		remove_process(tasks, thread->process, time_ns);
	else
		remove_thread(tasks, thread, time_ns);
}

// The kernel reports both a renamed thread and an exec as PERF_RECORD_COMM. An
// exec ends the image and every thread. The thread that called it starts
// afresh, but the kernel's counts of its context switches go on.
static void apply_name(struct tasks *tasks, const struct kernel_record *record,
		       pid_t tid, const char *name)
{
	uint64_t time_ns = record->time_ns;
	if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		struct target_thread *thread =
			find_thread(tasks, record->pid, tid, time_ns);
		snprintf(thread->name, sizeof(thread->name), "%.15s", name);
		image_write_thread(thread, time_ns, false);
		return;
	}
	struct target_process *process =
		htab_find(tasks->processes, &record->pid);
	if (!process)
		process = add_process(tasks, record->pid, 0, time_ns);
	const struct target_thread *old = htab_find(tasks->threads, &tid);
	struct switch_counts switches =
		old ? old->switches : (struct switch_counts){ 0 };
	end_image(tasks, process, time_ns, true);
	add_thread(tasks, process, tid, name, time_ns)->switches = switches;
}

void tasks_apply(struct tasks *tasks, const struct kernel_record *record)
{
	struct kernel_task task;
	struct kernel_mapping mapping;
	struct kernel_comm comm;
	switch (record->type) {
	case PERF_RECORD_FORK:
		if (kernel_record_task(record, &task))
			apply_fork(tasks, &task, record->time_ns);
		break;
	case PERF_RECORD_EXIT:
		if (kernel_record_task(record, &task))
			apply_exit(tasks, task.tid, record->time_ns);
		break;
	case PERF_RECORD_COMM:
		if (kernel_record_comm(record, &comm))
			apply_name(tasks, record, comm.tid, comm.name);
		break;
	case PERF_RECORD_MMAP2:
		if (kernel_record_mapping(record, &mapping))
			image_add_mapping(tasks_thread(tasks, record)->process,
					  &mapping, record->time_ns);
		break;
	default:
		break;
	}
}

void tasks_write_usage(struct tasks *tasks, enum usage_reason reason,
		       uint64_t time_ns)
{
	struct process_list list = list_processes(tasks);
	vector_for_each(process, &list)
		if ((*process)->followed &&
		    ((*process)->active || reason != USAGE_PROGRESS))
			image_write_usage(*process, reason, time_ns);
	vector_deinit(&list);
}

void tasks_reread(struct tasks *tasks, uint64_t time_ns)
{
	struct process_list list = list_processes(tasks);
	vector_for_each(process, &list)
		if ((*process)->followed)
			image_reread_mappings(*process, time_ns);
	vector_deinit(&list);
}

size_t tasks_deinit(struct tasks *tasks, uint64_t time_ns)
{
	size_t running = 0;
	struct process_list list = list_processes(tasks);
	vector_for_each(process, &list) {
		struct process_stat stat;
		running += (*process)->followed &&
			   process_read_stat((*process)->pid, 0, &stat) &&
			   stat.state != 'Z';
		remove_process(tasks, *process, time_ns);
	}
	vector_deinit(&list);
	htab_delete(tasks->processes);
	htab_delete(tasks->threads);
	return running;
}

#include "collector/engine/target/image.h"

#include <stdio.h>
#include <unistd.h>

#include "collector/engine/target/mappings.h"
#include "collector/engine/target/stack.h"
#include "common/arch/host.h"
#include "common/perf/mapping_kind.h"
#include "common/proc/process.h"
#include "common/safe/program_kind.h"
#include "common/safe/safe_io.h"

enum {
	MAX_ARGUMENT_BYTES = 2048
};

struct error *target_output_start(struct target_output *output,
				  const struct engine_context *context)
{
	const struct descriptor *descriptor = &context->settings->descriptor;
	int result =
		recording_create(&output->recording, context->experiment_path,
				 descriptor->size_limit_mb << 20);
	if (result < 0)
		return error_from_errno(-result, "cannot record in %s",
					context->experiment_path);
	follow_rule_init(&output->follow, descriptor->follow,
			 context->settings->follow_pattern);
	output->unfiltered = descriptor->unfiltered;
	output->keeper = context->keeper;
	return NULL;
}

void target_output_deinit(struct target_output *output)
{
	follow_rule_deinit(&output->follow);
}

static void write_meta(struct target_process *process,
		       struct meta_record record)
{
	if (process->followed)
		stream_write_meta(&process->meta, &record);
}

static void write_usage(struct target_process *process,
			enum usage_reason reason, uint64_t time_ns)
{
	if (process->output->is_off_cpu)
		return;
	process->usage.time_ns = time_ns;
	process->usage.reason = reason;
	process->usage.paused = process->output->paused;
	write_meta(process, (struct meta_record){ .type = RECORD_USAGE,
						  .usage = process->usage });
	process->sampled_user_ns = process->sampled_system_ns = 0;
	process->active = false;
}

// Updates the process's CPU times and faults. With `in_full` it also reads the
// memory, the I/O and each thread's context switches, which is slower.
static bool read_usage(struct target_process *process, bool in_full)
{
	if (process->output->is_off_cpu ||
	    !usage_read_times(process->pid, &process->usage))
		return false;
	if (!in_full)
		return true;
	usage_read_memory_and_io(process->pid, &process->usage);
	for (struct target_thread *thread = process->threads; thread;
	     thread = thread->next)
		usage_add_switches(process->pid, thread->tid, &thread->switches,
				   &process->usage);
	return true;
}

bool image_write_usage(struct target_process *process, enum usage_reason reason,
		       uint64_t time_ns)
{
	if (!read_usage(process, reason != USAGE_PROGRESS))
		return false;
	write_usage(process, reason, time_ns);
	return true;
}

static void start_image(struct target_process *process,
			enum image_origin origin, uint64_t time_ns)
{
	process->followed =
		process->is_first ||
		follow_rule_allows(&process->output->follow, process->path);
	process->generation++;
	if (!process->followed)
		return;
	struct recording *recording = &process->output->recording;
	process->meta =
		(struct stream){ .recording = recording,
				 .image = recording_new_image(recording) };
	struct image_record image = {
		.time_ns = time_ns,
		.pid = process->own_pid ?: process->pid,
		.identity = process->identity,
		.parent_pid = process->parent_pid,
		.origin = process->output->is_off_cpu ? IMAGE_WATCHED : origin,
		.arch = ARCH_HOST,
		.signature_mask = arch_host_signature_mask(),
		.path = process->path,
		.arguments = process->arguments,
	};
	write_meta(process, (struct meta_record){ .type = RECORD_IMAGE,
						  .image = image });
	// Only an attach reads the process's clock before its first record.
	if (origin != IMAGE_ATTACHED)
		process->usage.time_source = TIME_SOURCE_ESTIMATE;
	write_usage(process, USAGE_START, time_ns);
}

static char *without_deleted_suffix(const char *path)
{
	char *copy = xstrdup(path);
	path_cut_deleted_mark(copy);
	return copy;
}

// Returns NULL once the process has ended.
static char *read_executable_path(const char *link)
{
	char path[PATH_MAX] = "";
	return readlink(link, path, sizeof(path) - 1) > 0
		       ? without_deleted_suffix(path)
		       : NULL;
}

// Sets the image's path and arguments. `path` is the program that the kernel
// reported at an exec, or NULL to ask /proc. The process may have called exec
// again since, so the arguments in /proc are used only if it still runs `path`.
static void describe_program(struct target_process *process, const char *path)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", process->pid);
	AUTO_FREE char *current = read_executable_path(link);
	bool is_current = current && (!path || strcmp(current, path) == 0);
	process->path = xstrdup(path ? path : is_current ? current : "");
	process->is_go = program_kind_of(is_current ? link : process->path) ==
			 PROGRAM_GO;

	size_t size = 0;
	char *words = is_current ? process_read(process->pid, "cmdline", &size)
				 : NULL;
	if (!size) {
		free(words);
		words = xstrdup(process->path);
		size = strlen(words) + 1;
	}
	size = MIN(size, MAX_ARGUMENT_BYTES);
	words[size - 1] = '\0';
	process->arguments = (struct bytes){ (uint8_t *)words, size };
}

bool image_runs_another_program(const struct target_process *process)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", process->pid);
	AUTO_FREE char *current = read_executable_path(link);
	return current && strcmp(current, process->path) != 0;
}

void image_start_forked(struct target_process *process,
			const struct target_process *parent, uint64_t time_ns)
{
	size_t size = parent->arguments.size;
	process->path = xstrdup(parent->path);
	process->arguments =
		(struct bytes){ xmemdup(parent->arguments.data, size, size),
				size };
	process->is_go = parent->is_go;
	process->space = address_space_copy(&parent->space);
	start_image(process, IMAGE_FORKED, time_ns);
}

void image_start_attached(struct target_process *process, uint64_t time_ns)
{
	describe_program(process, NULL);
	read_usage(process, true);
	start_image(process, IMAGE_ATTACHED, time_ns);
	image_reread_mappings(process, time_ns);
}

// Estimates the CPU time at which an image ended. We read the record of an exec
// some time after it, when the kernel's figure includes the next program's
// time. So the estimate is the last reading plus what was sampled since. An
// error only moves time between the two images, since the total is the
// kernel's.
static void estimate_usage_at_exec(struct target_process *process)
{
	struct usage_record *usage = &process->usage, now = *usage;
	if (!usage_read_times(process->pid, &now))
		now.user_ns = now.system_ns = UINT64_MAX;
	usage->user_ns =
		MIN(usage->user_ns + process->sampled_user_ns, now.user_ns);
	usage->system_ns = MIN(usage->system_ns + process->sampled_system_ns,
			       now.system_ns);
	usage->time_source = TIME_SOURCE_ESTIMATE;
}

void image_end(struct target_process *process, uint64_t time_ns, bool at_exec)
{
	if (!process->path)
		return;
	if (at_exec)
		estimate_usage_at_exec(process);
	if (at_exec || read_usage(process, true))
		write_usage(process, USAGE_END, time_ns);
	stream_close(&process->meta);
	address_space_deinit(&process->space);
	free(TAKE(process->path));
	free((void *)TAKE(process->arguments.data));
	process->followed = false;
}

void image_add_mapping(struct target_process *process,
		       const struct kernel_mapping *mapping, uint64_t time_ns)
{
	// After an exec, the first file to be mapped is the program.
	if (!process->path) {
		AUTO_FREE char *path = without_deleted_suffix(mapping->path);
		struct kernel_mapping named = *mapping;
		named.path = path;
		enum mapping_kind kind = mapping_kind_of(&named);
		if (kind == MAPPED_FILE || kind == MAPPED_MEMFD) {
			describe_program(process, path);
			start_image(process, IMAGE_EXECUTED, time_ns);
		}
	}
	mappings_add(process, mapping, time_ns);
}

bool image_write_sample(struct target_thread *thread, struct sample *sample,
			const struct kernel_sample *taken)
{
	struct target_process *process = thread->process;
	struct word_filter filter = {
		.is_code = mappings_is_code,
		.context = process,
		.signature_mask = arch_host_signature_mask(),
	};
	if (taken && !stack_describe(taken, &filter, process->is_go, sample))
		return false;
	// Only the kernel's copies stop at a hole. The off-CPU watcher makes
	// its own, and its threads' ids may be those of another PID namespace.
	if (taken && !process->is_go && !process->output->is_off_cpu)
		stack_fill_holes(thread->tid, taken, &thread->holes);
	if (process->written_generation != process->generation)
		mappings_write_new(process);
	// This settles whose code the PC is in, if that is in doubt.
	if (taken)
		mappings_is_code(process, sample->regs.values[HOST_PC]);
	if (!thread->sampled) {
		thread->sampled = true;
		thread->samples =
			(struct stream){ .recording = process->meta.recording,
					 .image = process->meta.image };
		image_write_thread(thread, sample->time_ns, false);
	}
	// A stack word that was filtered out may point into code that has been
	// mapped since, so the next stack must be stored whole and not as a
	// delta.
	if (thread->encoded_generation != process->generation)
		sample_encoder_forget_stacks(&thread->encoder);
	thread->encoded_generation = process->generation;
	stream_write_sample(&thread->samples, &thread->encoder, sample,
			    process->output->unfiltered ? NULL : &filter);

	process->active = true;
	if (sample->weights[0].source == WEIGHT_USER_NS)
		process->sampled_user_ns += sample->weights[0].value;
	else if (sample->weights[0].source == WEIGHT_SYSTEM_NS)
		process->sampled_system_ns += sample->weights[0].value;
	return true;
}

void image_write_thread(struct target_thread *thread, uint64_t time_ns,
			bool ended)
{
	if (!thread->sampled)
		return;
	struct thread_record record = { .time_ns = time_ns,
					.tid = thread->tid,
					.start_time_ns = thread->start_time_ns,
					.flags = ended ? THREAD_ENDED : 0,
					.name = thread->name };
	write_meta(thread->process, (struct meta_record){ .type = RECORD_THREAD,
							  .thread = record });
	if (ended) {
		stream_close(&thread->samples);
		sample_encoder_deinit(&thread->encoder);
		thread->sampled = false;
	}
}

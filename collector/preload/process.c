#include "collector/preload/process.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "collector/preload/control.h"
#include "collector/preload/loaded_object.h"
#include "collector/preload/redirect/redirect.h"
#include "collector/preload/support/courier.h"
#include "collector/preload/support/guarded_fds.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/arch/host.h"
#include "common/safe/number.h"
#include "common/safe/perf/perf_event.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

enum {
	MAX_ARGUMENT_BYTES = 1024
};

static struct {
	// The pid that is being recorded, or 0. It is in a MADV_WIPEONFORK
	// page, so a child that was forked without libc finds 0, and does not
	// write into its parent's chunks.
	pid_t *active_pid;
	uint32_t image_number;
	struct image_record image;
	bool has_started, has_image_record;
	bool follow_forks;
	bool withdrawn;
	uint8_t arguments[MAX_ARGUMENT_BYTES];
	struct recording recording;
} process;

struct heap_order process_heap_order;

bool process_is_active(void)
{
	return process.active_pid && *process.active_pid;
}

bool process_is_ours(void)
{
	return process_is_active() &&
	       *process.active_pid == raw_syscall(SYS_getpid);
}

bool process_has_withdrawn(void)
{
	return process.withdrawn;
}

bool process_has_image_record(void)
{
	return __atomic_load_n(&process.has_image_record, __ATOMIC_RELAXED);
}

struct stream process_new_stream(void)
{
	return (struct stream){ .recording = &process.recording,
				.image = process.image_number };
}

// The image record is written just before the first other record, and not at a
// fork. Most forked children call exec at once, and so need no records at all.
void process_write(struct thread *thread, const struct meta_record *record)
{
	if (!process_has_image_record() &&
	    !__atomic_exchange_n(&process.has_image_record, true,
				 __ATOMIC_RELAXED)) {
		process.image.identity = process_identity_read("/proc/self");
		stream_write_meta(
			&thread->meta,
			&(struct meta_record){ RECORD_IMAGE,
					       .image = process.image });
		control_record_start(thread);
	}
	stream_write_meta(&thread->meta, record);
}

// The recording stays open when the experiment's directory is out of reach, as
// after a chroot, so a note that cannot go into the manifest goes there.
static void record_note(const char *text)
{
	struct thread *thread = thread_current();
	if (!thread)
		return;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	process_write(thread,
		      &(struct meta_record){
			      RECORD_NOTE, .note = { monotonic_ns(), text } });
}

// Called when the recording needs a new chunk and its descriptor is no longer
// the right file, because the program closed it by a raw system call.
static int reopen_recording(struct recording *recording)
{
	static bool busy;
	while (__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE))
		raw_syscall(SYS_sched_yield);
	struct stat st;
	if (raw_fstat(recording->fd, &st) < 0 ||
	    st.st_ino != recording->inode) {
		guarded_fd_forget(&recording->fd);
		int fd = raw_open(recording->path, O_RDWR, 0);
		if (fd >= 0)
			guarded_fd_adopt(fd, &recording->fd, true);
	}
	__atomic_store_n(&busy, false, __ATOMIC_RELEASE);
	return recording->fd;
}

static void describe_executable(void)
{
	char **arguments = initial_arguments();
	struct writer out = writer_of(process.arguments, MAX_ARGUMENT_BYTES);
	for (; *arguments && !out.overflowed; arguments++)
		writer_bytes(&out, *arguments, strlen(*arguments) + 1);
	process.image = (struct image_record){
		.arch = ARCH_HOST,
		.signature_mask = arch_host_signature_mask(),
		.path = settings.executable,
		.arguments = { process.arguments, out.offset },
	};
}

static void begin_image(enum image_origin origin)
{
	process.image_number = recording_new_image(&process.recording);
	process.image.time_ns = monotonic_ns();
	process.image.pid = raw_syscall(SYS_getpid);
	process.image.parent_pid = raw_syscall(SYS_getppid);
	process.image.origin = origin;
	process.has_image_record = false;
	*process.active_pid = (pid_t)process.image.pid;
	control_begin_image(process.image.time_ns);
}

// Whether this is the program that collect started, and not a descendant: it
// finds no recording in the experiment. With -F off, a program that the first
// process executes counts too, and is known by the pid in a recording's name.
static bool is_first_process(void)
{
	// opendir() would call the program's malloc().
	int fd = raw_open(settings.experiment, O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return true;
	bool others = false, own = false;
	_Alignas(struct dirent64) char entries[2048] = "";
	long size;
	while ((size = raw_syscall(SYS_getdents64, fd, entries,
				   sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry =
				(const void *)(entries + at);
			at += entry->d_reclen;
			if (!strstr(entry->d_name, RECORDING_SUFFIX))
				continue;
			others = true;
			const char *name = entry->d_name;
			uint64_t pid;
			own |= number_take(&name, 10, &pid) &&
			       pid == (uint64_t)getpid();
		}
	}
	raw_close(fd);
	return !others || (own && settings.descriptor.follow == FOLLOW_OFF);
}

// Creates this process's recording. If the library was preloaded by hand,
// without collect, it first creates the experiment.
static int open_recording(void)
{
	char manifest[PATH_MAX];
	struct stat st;
	if (!path_join(settings.experiment, MANIFEST_NAME, manifest) ||
	    raw_stat(manifest, &st) == -ENOENT) {
		raw_syscall(SYS_mkdirat, AT_FDCWD, settings.experiment, 0700);
		int failure = manifest_create(settings.experiment,
					      settings.descriptor_text,
					      initial_arguments());
		if (failure && failure != -EEXIST) {
			complain((const char *[]){
				"cannot make ", settings.experiment, ": ",
				errno_text(-failure), NULL });
			return failure;
		}
	}

	struct recording *recording = &process.recording;
	int failure = recording_create(recording, settings.experiment,
				       settings.descriptor.size_limit_mb << 20);
	if (failure)
		return failure;
	recording->reopen = reopen_recording;
	return guarded_fd_adopt(recording->fd, &recording->fd, true) ? 0
								     : -EMFILE;
}

void process_after_fork(void)
{
	if (!process.active_pid || process.withdrawn)
		return;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	*process.active_pid = 0;
	signals_after_fork();
	if (process.follow_forks)
		guarded_fds_close_all_but(process.recording.fd,
					  courier_early_fd());
	else
		guarded_fds_close_all_but(-1, -1);
	if (process.follow_forks) {
		begin_image(IMAGE_FORKED);
		process_heap_order.next = 0;
		threads_restart_after_fork(&mask);
	} else {
		process.recording.fd = -1;
		recording_close(&process.recording);
		signals_withdraw(thread_before_fork(), &mask);
		process.active_pid = NULL;
	}
}

enum perf_verdict {
	PERF_UNTRIED,
	PERF_HARMLESS,
	PERF_FATAL
};

// A seccomp filter that we inherited may kill for perf_event_open(). The first
// process of the experiment tests that and shares the verdict with the others.
// If the call is fatal, only the timer samples. The calls of a handover are
// tested at the same time.
static void try_inherited_seccomp_filter(void)
{
	if (!seccomp_is_filtering())
		return;
	uint64_t own = PERF_UNTRIED, *verdict = &own;
	recording_map_shared_word(settings.experiment, SECCOMP_NAME, &verdict);
	if (*verdict == PERF_UNTRIED) {
		static const int calls[] = { HANDOVER_CALLS };
		if (seccomp_kills_for(calls, ARRAY_SIZE(calls)))
			courier_forbid();
		*verdict =
			perf_event_open_is_fatal() ? PERF_FATAL : PERF_HARMLESS;
	}
	courier_accept_filter();
	if (*verdict == PERF_FATAL)
		perf_event_forbid();
}

static bool is_old_or_absent(const char *name)
{
	return !next_is_newer(name) || next_is_absent(name);
}

static void start(void)
{
	next_init();
	if (!settings_load())
		return;
	describe_executable();
	process.follow_forks = settings_follow(settings.executable);
	if (!process.follow_forks && !is_first_process())
		return;
	// Go's runtime sets up its signals without libc, so our wrappers could
	// not keep our handler in place.
	if (loaded_program_is_go())
		return;
	// Valgrind would report every sample as the program's error.
	const char *preload = environment_value(environ, "LD_PRELOAD");
	if (preload && strstr(preload, "/vgpreload_core-"))
		return;

	int failure = open_recording();
	pid_t *page = failure ? NULL : raw_allocate(sizeof(pid_t));
	if (!page) {
		note_add((const char *[]){
			"some processes were not recorded: ",
			errno_text(failure ? -failure : ENOMEM), NULL });
		return;
	}
	raw_syscall(SYS_madvise, page, sizeof(pid_t), MADV_WIPEONFORK);
	process.active_pid = page;
	note_set_fallback(record_note);
	pthread_atfork(NULL, NULL, process_after_fork);
	try_inherited_seccomp_filter();
	code_map_init();
	signals_init();
	control_init();
	// A plug-in that is loaded with RTLD_DEEPBIND must reach our wrappers
	// too, or it would take our signal for its own. Most small programs
	// load nothing, and are spared the cost.
	if (program_may_load_plug_ins())
		redirect_exports_except(next_is_absent);
	else if (program_may_ask_for(next_is_newer))
		redirect_exports_except(is_old_or_absent);

	AUTO(signals_restore) uint64_t mask = signals_block_all();
	begin_image(IMAGE_EXECUTED);
	struct thread *thread = threads_start_first(&mask);
	if (thread)
		thread_record_totals(thread, thread, 0);
}

__attribute__((constructor)) void process_start(void)
{
	static bool started;
	if (started || !environ)
		return;
	started = true;
	int saved_errno = errno;
	start();
	errno = saved_errno;
	process.has_started = true;
}

bool process_has_started(void)
{
	return process.has_started;
}

// Nothing is unmapped or stopped here, because other threads may still be
// taking samples while the process exits.
__attribute__((destructor)) void process_record_end(void)
{
	if (!process_is_ours())
		return;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	struct thread *thread = thread_current_or_adopt(&mask);
	if (thread) {
		threads_record_all(thread);
		control_record_usage(thread, USAGE_END, NULL);
	}
}

void process_withdraw(void)
{
	process_record_end();
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	// A child of vfork() shares our state with its parent, which must go on
	// recording.
	if (process_is_active() && !process_is_ours())
		return;
	process.withdrawn = true;
	// Blank the experiment's variable in `environ` itself. system() and
	// popen() pass that environment on, and their children must not be
	// profiled.
	for (char **entry = environ; entry && *entry; entry++) {
		if (entry_value(*entry, ENV_EXPERIMENT))
			*entry = (char *)ENV_EXPERIMENT "=";
	}
	if (!process_is_active())
		return;
	struct thread *thread = thread_current();
	*process.active_pid = 0;
	threads_silence_all();
	if (thread) {
		signals_discard_pending(&thread->signals);
		mask = signals_program_mask(&thread->signals, mask);
	}
}

// Wraps the functions that run another program, to pass the library on to it.
// Each needs a wrapper of its own, because libc's calls from one to another are
// not interposed.
//
// The caller may be a child of vfork(), and memory that it mapped would stay
// behind in the parent after the exec. So the new environment is built on the
// stack. Other buffers are mapped and freed before the exec, because crash
// handlers and children of clone() may have only a page or two of stack.
#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "collector/preload/wrap/child_environment.h"
#include "common/arch/host.h"
#include "common/safe/program_kind.h"
#include "common/safe/raw_syscall.h"

EXPORT_SINCE(execveat, "2.34");
EXPORT_SINCE(pidfd_spawn, "2.39");
EXPORT_SINCE(pidfd_spawnp, "2.39");

// Evaluates to the environment for the new program. It is a macro so that
// alloca() takes the memory from the caller's frame.
#define ENVIRONMENT_FOR(given, takes_library)                                 \
	({                                                                    \
		process_start();                                              \
		bool with_library =                                           \
			child_may_be_profiled(given) && (takes_library);      \
		size_t room =                                                 \
			settings.loaded                                       \
				? child_environment_room(given, with_library) \
				: 0;                                          \
		room ? child_environment(given, with_library,                 \
					 alloca(room * sizeof(char *)))       \
		     : (given);                                               \
	})

static void free_path(char *const *path)
{
	raw_unmap(*path, PATH_MAX);
}

static bool found_takes_library(const char *name)
{
	AUTO(free_path) char *path = raw_allocate(PATH_MAX);
	return !path ||
	       !program_find(name, environment_value(environ, "PATH"), path) ||
	       child_takes_library(path);
}

static bool opened_takes_library(int fd, const char *name)
{
	if (fd == AT_FDCWD || name[0] == '/')
		return child_takes_library(name);
	AUTO(free_path) char *path = raw_allocate(PATH_MAX);
	struct writer out = writer_of(path, path ? PATH_MAX : 0);
	writer_text(&out, "/proc/self/fd/");
	writer_decimal(&out, fd);
	writer_text(&out, *name ? "/" : "");
	writer_text(&out, name);
	return !writer_string(&out) || child_takes_library(path);
}

// A new program inherits the real signal mask. So really block the signals that
// this program only believes to be blocked, and return them.
static uint64_t block_hidden_signals(void)
{
	uint64_t hidden = signals_hidden_mask();
	if (hidden)
		raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &hidden, NULL,
			    sizeof(hidden));
	return hidden;
}

static void unblock_hidden_signals(const uint64_t *hidden)
{
	if (*hidden)
		raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, hidden, NULL,
			    sizeof(*hidden));
}

// Records the totals, and stops our signals: the new program has no handler for
// them at first.
static uint64_t before_exec(void)
{
	struct thread *thread = process_is_ours() ? thread_current() : NULL;
	if (thread) {
		if (process_has_image_record() || thread->counters.count)
			process_record_end();
		AUTO(signals_restore) uint64_t mask = signals_block_all();
		thread_enable_events(thread, false);
		signals_discard_pending(&thread->signals);
	}
	signals_really_ignore();
	return block_hidden_signals();
}

static void after_failed_exec(const uint64_t *hidden)
{
	unblock_hidden_signals(hidden);
	if (!process_is_ours())
		return;
	signals_intercept_again();
	if (thread_current())
		thread_enable_events(thread_current(), true);
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	char *const *environment =
		ENVIRONMENT_FOR(envp, child_takes_library(path));
	AUTO(after_failed_exec) uint64_t hidden = before_exec();
	return NEXT(execve)(path, argv, environment);
}

EXPORT int execvpe(const char *name, char *const argv[], char *const envp[])
{
	char *const *environment =
		ENVIRONMENT_FOR(envp, found_takes_library(name));
	AUTO(after_failed_exec) uint64_t hidden = before_exec();
	return NEXT(execvpe)(name, argv, environment);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	char *const *environment =
		ENVIRONMENT_FOR(envp, opened_takes_library(fd, ""));
	AUTO(after_failed_exec) uint64_t hidden = before_exec();
	return NEXT(fexecve)(fd, argv, environment);
}

EXPORT int execveat(int dir_fd, const char *path, char *const argv[],
		    char *const envp[], int flags)
{
	char *const *environment =
		ENVIRONMENT_FOR(envp, opened_takes_library(dir_fd, path));
	AUTO(after_failed_exec) uint64_t hidden = before_exec();
	return NEXT(execveat)(dir_fd, path, argv, environment, flags);
}

EXPORT int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

EXPORT int execvp(const char *name, char *const argv[])
{
	return execvpe(name, argv, environ);
}

static int exec_list(__typeof__(&execve) exec, const char *file,
		     const char *first, va_list rest, bool has_environment)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 1;
	for (const char *word = first; word; word = va_arg(counted, char *))
		count++;
	va_end(counted);

	char **argv = alloca(count * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(file, argv,
		    has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                        \
	EXPORT int name(const char *file, const char *first, ...)            \
	{                                                                    \
		va_list rest;                                                \
		va_start(rest, first);                                       \
		int result =                                                 \
			exec_list(exec, file, first, rest, has_environment); \
		va_end(rest);                                                \
		return result;                                               \
	}

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)

// The first parameter receives a pid or a pidfd, and both are an int.
#define DEFINE_SPAWN(name, next, takes_library)                             \
	EXPORT __typeof__(posix_spawn) name;                                \
	EXPORT int name(int *restrict child, const char *restrict file,     \
			const posix_spawn_file_actions_t *restrict actions, \
			const posix_spawnattr_t *restrict attributes,       \
			char *const argv[restrict],                         \
			char *const envp[restrict])                         \
	{                                                                   \
		char *const *environment =                                  \
			ENVIRONMENT_FOR(envp, takes_library(file));         \
		AUTO(unblock_hidden_signals)                                \
		uint64_t hidden = block_hidden_signals();                   \
		__typeof__(&posix_spawn) spawn = next_find(NEXT_##next);    \
		return spawn(child, file, actions, attributes, argv,        \
			     environment);                                  \
	}

// Where glibc has two versions, each caller must reach the one that it was
// linked with.
#ifdef HOST_NEW_SPAWN_GLIBC
#define VERSIONS_OF(name, takes_library)                           \
	DEFINE_SPAWN(erprof_new_##name, name, takes_library)       \
	DEFINE_SPAWN(erprof_old_##name, old_##name, takes_library) \
	__asm__(".symver erprof_new_" #name ", " #name             \
		"@@" HOST_NEW_SPAWN_GLIBC "\n"                     \
		".symver erprof_old_" #name ", " #name "@" HOST_FIRST_GLIBC);
#else
#define VERSIONS_OF(name, takes_library) DEFINE_SPAWN(name, name, takes_library)
#endif

// NOLINTBEGIN(readability-redundant-declaration)
VERSIONS_OF(posix_spawn, child_takes_library)
VERSIONS_OF(posix_spawnp, found_takes_library)
DEFINE_SPAWN(pidfd_spawn, pidfd_spawn, child_takes_library)
DEFINE_SPAWN(pidfd_spawnp, pidfd_spawnp, found_takes_library)
// NOLINTEND(readability-redundant-declaration)

static void write_quoted(struct writer *out, const char *text)
{
	writer_text(out, " '");
	for (; *text; text++) {
		if (*text == '\'')
			writer_text(out, "'\\''");
		else
			writer_u8(out, *text);
	}
	writer_u8(out, '\'');
}

// system() and popen() pass on `environ`, which we cannot change while other
// threads may be reading it. If it lacks our variables, this returns a command
// that exports them and then runs the original one in a second shell. Otherwise
// it returns an empty writer.
static struct writer command_with_variables(const char *command)
{
	char *const *environment =
		ENVIRONMENT_FOR(environ, child_takes_library("/bin/sh"));
	if (!command || environment == environ || process_has_withdrawn())
		return (struct writer){ 0 };

	size_t size = 64 + 4 * strlen(command);
	for (char *const *entry = environment; *entry; entry++)
		size += 16 + 4 * strlen(*entry);
	void *buffer = raw_allocate(size);
	struct writer out = writer_of(buffer, buffer ? size : 0);
	for (char *const *entry = environment; *entry; entry++) {
		char *const *same = environ;
		while (same && *same && *same != *entry)
			same++;
		if (same && *same)
			continue;
		writer_text(&out, "export");
		write_quoted(&out, *entry);
		writer_text(&out, "; ");
	}
	writer_text(&out, "exec /bin/sh -c");
	write_quoted(&out, command);
	writer_text(&out, " sh");
	return out;
}

static void free_command(const struct writer *command)
{
	raw_unmap(command->data, command->size);
}

// The changed command if there is one, or else the original.
static const char *either(struct writer *changed, const char *command)
{
	return changed->data && writer_string(changed) ? writer_string(changed)
						       : command;
}

EXPORT int system(const char *command)
{
	AUTO(free_command)
	struct writer changed = command_with_variables(command);
	AUTO(unblock_hidden_signals) uint64_t hidden = block_hidden_signals();
	return NEXT(system)(either(&changed, command));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
	AUTO(free_command)
	struct writer changed = command_with_variables(command);
	AUTO(unblock_hidden_signals) uint64_t hidden = block_hidden_signals();
	return NEXT(popen)(either(&changed, command), mode);
}

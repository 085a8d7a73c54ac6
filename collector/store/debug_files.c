#include "collector/store/debug_files.h"

#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/launch/installation.h"
#include "common/base/alloc.h"
#include "common/base/text.h"

static bool implies_debug_file(const char *name)
{
	// The first names a separate debug file, and the second a dwz file.
	// Compilers write the third with -gsplit-dwarf, so it implies .dwo
	// files.
	static const char *const names[] = { ".gnu_debuglink",
					     ".gnu_debugaltlink",
					     ".debug_gnu_pubnames" };
	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

bool debug_files_are_separate(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	bool found = false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		found |= gelf_getshdr(section, &header) &&
			 implies_debug_file(
				 elf_strptr(elf, names, header.sh_name));
	}
	elf_end(elf);
	return found;
}

// Returns a new array of our environment variables. Unless the user asked for
// more than the default, the end of a run must not wait for a debuginfod
// server.
static char **environment_for(const char *mode)
{
	bool may_download =
		strcmp(mode, "on") != 0 && strcmp(mode, "system") != 0;
	char **variables = XCNEWVEC(char *, countargv(environ) + 1);
	size_t count = 0;
	for (char **variable = environ; *variable; variable++)
		if (may_download || !starts_with(*variable, "DEBUGINFOD_URLS="))
			variables[count++] = *variable;
	return variables;
}

struct error *debug_files_archive(const char *experiment_path, const char *mode)
{
	static const char *const places[] = { "", NULL };
	AUTO_FREE char *analyze = installation_find(places, "analyze");
	if (!analyze)
		return error_new("analyze is not beside collect");

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null",
						 O_RDWR, 0);
	const char *words[] = { analyze, experiment_path, "-archive", mode,
				NULL };
	AUTO_FREE char **variables = environment_for(mode);
	pid_t pid;
	int number = posix_spawn(&pid, analyze, &actions, NULL, (char **)words,
				 variables);
	posix_spawn_file_actions_destroy(&actions);
	if (number)
		return error_from_errno(number, "cannot run %s", analyze);
	int status = -1;
	waitpid(pid, &status, 0);
	return status ? error_new("`analyze -archive %s` failed; run it to see "
				  "why",
				  mode)
		      : NULL;
}

#include "collector/preload/support/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/safe/policy.h"
#include "common/safe/program_kind.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/layout.h"

// Where the kernel left argc, with the arguments after it.
extern void *__libc_stack_end;

struct settings settings;

const char *last_path_part(const char *path)
{
	for (const char *slash; (slash = strchr(path, '/'));)
		path = slash + 1;
	return path;
}

const char *entry_value(const char *entry, const char *name)
{
	size_t length = strlen(name);
	if (strncmp(entry, name, length) != 0 || entry[length] != '=')
		return NULL;
	return entry + length + 1;
}

const char *environment_value(char *const *environment, const char *name)
{
	for (; environment && *environment; environment++) {
		const char *value = entry_value(*environment, name);
		if (value)
			return value;
	}
	return NULL;
}

void preload_select(const char *list, bool ours, struct writer *out)
{
	while (list && *list) {
		const char *end = list, *name = list;
		for (; *end && *end != ':' && *end != ' '; end++) {
			if (*end == '/')
				name = end + 1;
		}
		bool is_ours = strncmp(name, COLLECTOR_PREFIX,
				       strlen(COLLECTOR_PREFIX)) == 0;
		if (end > list && is_ours == ours) {
			if (out->offset && out->data[out->offset - 1] != '=')
				writer_u8(out, ':');
			writer_bytes(out, list, end - list);
		}
		list = end + (*end != '\0');
	}
}

void complain(const char *const *pieces)
{
	char line[PATH_MAX + 256];
	struct writer out = writer_of(line, sizeof(line));
	writer_text(&out, "erprof: ");
	for (; *pieces; pieces++)
		writer_text(&out, *pieces);
	writer_text(&out, "; the program runs unprofiled\n");
	raw_syscall(SYS_write, STDERR_FILENO, line, out.offset);
}

// Stores "NAME=" followed by `prefix` and `value` as settings.entries[index],
// and returns the part after the "=".
static const char *save_entry(struct writer *store, size_t index,
			      const char *name, const char *prefix,
			      const char *value)
{
	const char *entry = (const char *)store->data + store->offset;
	writer_text(store, name);
	writer_u8(store, '=');
	writer_text(store, prefix);
	writer_bytes(store, value, strlen(value) + 1);
	settings.entries[index] = entry;
	return entry + strlen(name) + 1;
}

// Remembers which items of LD_PRELOAD are ours, to pass on to child programs.
// If none has our usual name, it takes this library's own path.
static void save_libraries(struct writer *store)
{
	struct writer out = writer_of(store->data + store->offset, PATH_MAX);
	preload_select(environment_value(environ, "LD_PRELOAD"), true, &out);
	Dl_info self;
	if (!out.offset && dladdr(&settings, &self))
		writer_text(&out, self.dli_fname);
	settings.libraries = (const char *)out.data;
	store->offset += out.offset + 1;
}

static bool save_entries(const char *descriptor, const char *experiment)
{
	static char text[MAX_DESCRIPTOR_SIZE + 3 * PATH_MAX];
	struct writer store = writer_of(text, sizeof(text));
	save_libraries(&store);
	char prefix[PATH_MAX] = "";
	if (experiment[0] != '/' &&
	    raw_syscall(SYS_getcwd, prefix, sizeof(prefix) - 1) > 0)
		prefix[strlen(prefix)] = '/';

	settings.experiment =
		save_entry(&store, 0, ENV_EXPERIMENT, prefix, experiment);
	settings.descriptor_text =
		save_entry(&store, 1, ENV_DESCRIPTOR, "", descriptor);
	const char *pattern = environment_value(environ, ENV_FOLLOW_PATTERN);
	if (pattern)
		settings.follow_pattern =
			save_entry(&store, 2, ENV_FOLLOW_PATTERN, "", pattern);
	if (store.overflowed)
		return false;

	// If the experiment's path was relative, put the absolute one in the
	// environment, so that descendants find it from any directory.
	for (char **entry = environ; prefix[0] && *entry; entry++) {
		if (entry_value(*entry, ENV_EXPERIMENT))
			*entry = (char *)settings.entries[0];
	}
	return true;
}

// Whether `words` starts with the program's name, and follows its own length.
static bool is_argv(char *const *words)
{
	size_t count = 0;
	while (words[0] == program_invocation_name && words[count])
		count++;
	return count && (size_t)words[-1] == count;
}

char **initial_arguments(void)
{
	char **first = (char **)__libc_stack_end + 1;
	if (getauxval(AT_BASE))
		return first;
	// The loader was run as a command. Before glibc 2.36, it then pops its
	// own arguments off the stack, and later calls overwrite them.
	for (char **words = first;
	     (uintptr_t)(words + 1) < (uintptr_t)program_invocation_name;
	     words++) {
		if (is_argv(words))
			return words;
	}
	// The name is not known yet, or was changed. Settle for an empty list.
	while (*first)
		first++;
	return first;
}

// Where /proc is not mounted, it looks for argv[0] as a shell would.
static const char *find_executable(void)
{
	static char path[PATH_MAX];
	const char *name = initial_arguments()[0];
	if (raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path,
			sizeof(path) - 1) < 0 &&
	    name)
		program_find(name, environment_value(environ, "PATH"), path);
	return path;
}

bool settings_load(void)
{
	const char *descriptor = environment_value(environ, ENV_DESCRIPTOR);
	const char *experiment = environment_value(environ, ENV_EXPERIMENT);
	if (!descriptor || !experiment || !*experiment)
		return false;

	struct descriptor_fault fault;
	if (!descriptor_fill(descriptor, &settings.descriptor, &fault)) {
		char digits[24];
		struct writer position = writer_of(digits, sizeof(digits));
		writer_decimal(&position, fault.position + 1);
		complain((const char *[]){ ENV_DESCRIPTOR, ": position ",
					   writer_string(&position), ": ",
					   fault.reason, NULL });
		return false;
	}
	if (!save_entries(descriptor, experiment)) {
		complain((const char *[]){
			"the SP_COLLECTOR variables are too long", NULL });
		return false;
	}
	settings.executable = find_executable();
	settings.loaded = true;
	return true;
}

bool settings_follow(const char *path)
{
	struct follow_rule rule;
	follow_rule_init(&rule, settings.descriptor.follow,
			 settings.follow_pattern);
	bool is_followed = follow_rule_allows(&rule, path);
	follow_rule_deinit(&rule);
	return is_followed;
}

#include "collector/preload/wrap/child_environment.h"

#include <alloca.h>
#include <string.h>
#include <unistd.h>

#include "collector/preload/process.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/macros.h"
#include "common/safe/program_kind.h"
#include "common/safe/raw_syscall.h"

#define PRELOAD "LD_PRELOAD"
#define ASAN "ASAN_OPTIONS"
// Without this option, a program built with gcc's AddressSanitizer refuses to
// start when another library is preloaded.
#define ASAN_OPTION "verify_asan_link_order=0"

enum {
	MAX_ADDED_ENTRIES = ARRAY_SIZE(settings.entries) + 2
};

// Whether a new program could open our library and write to the experiment.
// After a chroot or a change of user it may not.
static bool files_are_in_reach(void)
{
	const char *colon = strchr(settings.libraries, ':');
	size_t length = colon ? (size_t)(colon - settings.libraries)
			      : strlen(settings.libraries);
	char *first = alloca(length + 1);
	memcpy(first, settings.libraries, length);
	first[length] = '\0';
	return (!strchr(first, '/') ||
		raw_syscall(SYS_faccessat, AT_FDCWD, first, R_OK) == 0) &&
	       raw_syscall(SYS_faccessat, AT_FDCWD, settings.experiment,
			   W_OK | X_OK) == 0;
}

bool child_may_be_profiled(char *const *given)
{
	// ldd sets this variable. It must not list our library, since scripts
	// use its output to decide which libraries to copy.
	return settings.loaded && !process_has_withdrawn() &&
	       !environment_value(given, "LD_TRACE_LOADED_OBJECTS");
}

bool child_takes_library(const char *path)
{
	enum program_kind kind = program_kind_of(path);
	bool noted = settings.descriptor.follow == FOLLOW_ON;
	if (kind != PROGRAM_UNKNOWN && !files_are_in_reach()) {
		if (noted)
			note_add(
				(const char *[]){ last_path_part(path),
						  " was not profiled: after a "
						  "change of user or root "
						  "directory it could not open "
						  "the experiment; try "
						  "--engine ring",
						  NULL });
		return false;
	}
	if (noted && kind != PROGRAM_UNKNOWN && kind != PROGRAM_DYNAMIC) {
		bool ring_helps = kind != PROGRAM_OTHER_ARCH &&
				  kind != PROGRAM_PRIVILEGED;
		note_add((const char *[]){
			last_path_part(path), " was not profiled: it is ",
			program_kind_phrase(kind),
			ring_helps ? "; --engine ring can profile it" : "",
			NULL });
	}
	// The loader of another architecture or libc would complain of our
	// library. Other programs that we cannot sample, such as static ones,
	// just ignore the variables, and pass them on to children that we can.
	return kind != PROGRAM_OTHER_ARCH && kind != PROGRAM_OTHER_LIBC;
}

static size_t count_entries(char *const *environment)
{
	size_t count = 0;
	while (environment && environment[count])
		count++;
	return count;
}

static size_t text_size(char *const *given)
{
	const char *preload = environment_value(given, PRELOAD);
	const char *asan = environment_value(given, ASAN);
	return sizeof(PRELOAD "=:" ASAN "=:" ASAN_OPTION) + 1 +
	       strlen(settings.libraries) + (preload ? strlen(preload) : 0) +
	       (asan ? strlen(asan) : 0);
}

static bool contains(const char *text, const char *part)
{
	for (size_t length = strlen(part); text && *text; text++) {
		if (strncmp(text, part, length) == 0)
			return true;
	}
	return false;
}

// Whether the environment can be passed on as it is.
static bool is_complete(char *const *given)
{
	const char *experiment = environment_value(given, ENV_EXPERIMENT);
	// A different experiment means that the profiled program is itself a
	// collect. Leave its settings for its own child alone.
	if (experiment && strcmp(experiment, settings.experiment) != 0)
		return true;
	return experiment && environment_value(given, ENV_DESCRIPTOR) &&
	       contains(environment_value(given, PRELOAD),
			settings.libraries) &&
	       contains(environment_value(given, ASAN), ASAN_OPTION);
}

size_t child_environment_room(char *const *given, bool with_library)
{
	if (with_library && is_complete(given))
		return 0;
	return count_entries(given) + MAX_ADDED_ENTRIES + 1 +
	       text_size(given) / sizeof(char *) + 1;
}

static bool is_replaced(const char *entry, bool with_library)
{
	return entry_value(entry, PRELOAD) ||
	       entry_value(entry, ENV_EXPERIMENT) ||
	       entry_value(entry, ENV_DESCRIPTOR) ||
	       entry_value(entry, ENV_FOLLOW_PATTERN) ||
	       (with_library && entry_value(entry, ASAN));
}

static char *end_entry(struct writer *text, size_t start)
{
	writer_u8(text, '\0');
	return (char *)text->data + start;
}

char *const *child_environment(char *const *given, bool with_library,
			       char **room)
{
	size_t count = count_entries(given);
	struct writer text = writer_of(room + count + MAX_ADDED_ENTRIES + 1,
				       text_size(given));
	char **next = room;
	for (size_t i = 0; i < count; i++) {
		if (!is_replaced(given[i], with_library))
			*next++ = given[i];
	}

	writer_text(&text, PRELOAD "=");
	writer_text(&text, with_library ? settings.libraries : "");
	preload_select(environment_value(given, PRELOAD), false, &text);
	if (text.offset > strlen(PRELOAD "="))
		*next++ = end_entry(&text, 0);

	if (with_library) {
		size_t start = text.offset;
		const char *asan = environment_value(given, ASAN);
		writer_text(&text, ASAN "=");
		writer_text(&text, asan ? asan : "");
		if (!contains(asan, ASAN_OPTION))
			writer_text(&text,
				    asan ? ":" ASAN_OPTION : ASAN_OPTION);
		*next++ = end_entry(&text, start);
		for (size_t i = 0; i < ARRAY_SIZE(settings.entries); i++) {
			if (settings.entries[i])
				*next++ = (char *)settings.entries[i];
		}
	}
	*next = NULL;
	return room;
}

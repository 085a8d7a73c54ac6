#include "analyzer/export/redaction.h"

#include <ctype.h>

#include "analyzer/object/object.h"
#include "common/safe/recording/manifest.h"

enum {
	// A shorter argument would match by chance, as "2" does in "worker 2".
	MIN_ARGUMENT_LENGTH = 4,
	KERNEL_NAME_LENGTH = 15, // The kernel cuts a thread's name here.
};

// In "env X=1 app", the argument "app" names a binary that the export shows
// anyway. Hiding it would only take the name from the program's threads.
static bool names_an_object(const struct profile *profile, const char *word)
{
	for (size_t i = 0; i < object_set_count(profile->objects); i++)
		if (strcmp(object_name(object_set_at(profile->objects, i)),
			   word) == 0)
			return true;
	return false;
}

// Adds the argument, and also its value if it is like "--user=NAME".
static void add_argument(struct redaction *redaction,
			 const struct profile *profile, const char *word)
{
	const char *equals = strchr(word, '=');
	const char *parts[] = { word, equals ? equals + 1 : "" };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strlen(parts[i]) >= MIN_ARGUMENT_LENGTH &&
		    !names_an_object(profile, parts[i]))
			string_table_intern(&redaction->arguments, parts[i]);
}

// One word can hold a whole command line: the argument of "sh -c", or the first
// word of a process that has rewritten its own. This adds the options in it.
static void add_inner_options(struct redaction *redaction,
			      const struct profile *profile, const char *word)
{
	if (!strchr(word, ' '))
		return;
	char *rest = xstrdup(word);
	vector_push(&redaction->copies, rest);
	for (const char *piece; (piece = strsep(&rest, " "));)
		if (*piece == '-' || strchr(piece, '='))
			add_argument(redaction, profile, piece);
}

void redaction_init(struct redaction *redaction, const struct profile *profile)
{
	vector_for_each(run, &profile->runs) {
		size_t word_count = 0;
		vector_for_each(fact, &run->experiment->facts) {
			if (strcmp(fact->key, MANIFEST_HOST) == 0)
				string_table_intern(&redaction->hosts,
						    fact->value);
			if (strcmp(fact->key, MANIFEST_ARGUMENT) != 0)
				continue;
			if (word_count++)
				add_argument(redaction, profile, fact->value);
			add_inner_options(redaction, profile, fact->value);
		}
	}
}

void redaction_deinit(struct redaction *redaction)
{
	string_table_deinit(&redaction->hosts);
	string_table_deinit(&redaction->arguments);
	vector_for_each(copy, &redaction->copies)
		free(*copy);
	vector_deinit(&redaction->copies);
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character);
}

// Whether `at`, a place in `text`, lies between two letters or digits.
static bool is_inside_word(const char *text, const char *at)
{
	return at > text && is_word_character(at[-1]) && is_word_character(*at);
}

// Returns `length` if that many bytes of `word` are at `at`, and no more of the
// same word follows. Otherwise returns 0.
static size_t match(const char *at, const char *word, size_t length)
{
	return strncmp(at, word, length) == 0 &&
			       !is_inside_word(at, at + length)
		       ? length
		       : 0;
}

// Returns the length of the host's name at `at`, with or without its domain.
static size_t match_host(const char *at, const char *host)
{
	return match(at, host, strlen(host))
		       ?: match(at, host, strcspn(host, "."));
}

static bool is_plain_word(const char *word)
{
	while (is_word_character(*word))
		word++;
	return !*word;
}

// Returns the length of the longest argument at `at`. If `may_be_cut`, the text
// may end in the middle of one.
static size_t match_argument(const struct redaction *redaction,
			     enum text_kind kind, const char *at,
			     bool may_be_cut)
{
	size_t longest = 0;
	vector_for_each(word, &redaction->arguments.strings) {
		if (**word != *at ||
		    (kind == TEXT_NOTE && is_plain_word(*word)))
			continue;
		size_t length = strlen(*word);
		if (may_be_cut && strlen(at) >= MIN_ARGUMENT_LENGTH)
			length = MIN(length, strlen(at));
		longest = MAX(longest, match(at, *word, length));
	}
	return longest;
}

// If something to hide starts at `at`, writes its stand-in and returns its
// length. Several hosts are numbered, so that their runs can be told apart.
static size_t hide(const struct redaction *redaction, enum text_kind kind,
		   const char *text, const char *at, FILE *out)
{
	if (is_inside_word(text, at))
		return 0;
	bool may_be_cut =
		kind == TEXT_NAME &&
		strnlen(text, KERNEL_NAME_LENGTH + 1) == KERNEL_NAME_LENGTH;
	size_t length =
		kind == TEXT_INPUT_NAME
			? 0
			: match_argument(redaction, kind, at, may_be_cut);
	if (length)
		fputs("<argument>", out);
	size_t host_count = redaction->hosts.strings.count;
	for (size_t i = 0; !length && i < host_count; i++) {
		const char *host = redaction->hosts.strings.items[i];
		length = *host == *at ? match_host(at, host) : 0;
		if (length && host_count > 1)
			fprintf(out, "<host %zu>", i + 1);
		else if (length)
			fputs("<host>", out);
	}
	return length;
}

char *redact(const struct redaction *redaction, enum text_kind kind,
	     const char *text)
{
	char *copy;
	size_t size;
	FILE *out = open_memstream(&copy, &size);
	if (!out)
		xmalloc_failed(BUFSIZ);
	for (const char *at = text; *at;) {
		size_t hidden = hide(redaction, kind, text, at, out);
		if (hidden)
			at += hidden;
		else
			putc(*at++, out);
	}
	fclose(out);
	return copy;
}

// A running process may have rewritten its command line, as servers do to show
// whom they serve, and then the first word can hold anything. So for a process
// that was attached to, the name of its executable is used.
const char *run_program(const struct profile *profile, const struct run *run)
{
	const struct experiment *experiment = run->experiment;
	bool was_running = false;
	vector_for_each(image, &experiment->images)
		was_running |= image->record.origin == IMAGE_ATTACHED;
	if (was_running && run->process_count)
		return profile->processes.items[run->first_process].name;
	vector_for_each(fact, &experiment->facts)
		if (strcmp(fact->key, MANIFEST_ARGUMENT) == 0)
			return fact->value;
	return "";
}

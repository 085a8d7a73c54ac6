#include "analyzer/input/experiment.h"

#include <stdarg.h>
#include <sys/wait.h>

#include "common/safe/number.h"
#include "common/safe/recording/manifest.h"

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	if (notes->count > MAX_NOTES)
		return;
	vector_for_each(note, notes)
		if (strcmp(*note, text) == 0)
			return;
	vector_push(notes, notes->count < MAX_NOTES
				   ? TAKE(text)
				   : xstrdup("Further notes are left out."));
}

void notes_deinit(struct notes *notes)
{
	vector_for_each(note, notes)
		free(*note);
	vector_deinit(notes);
}

struct experiment *experiment_create(const char *path)
{
	struct experiment *experiment = xcalloc(1, sizeof(*experiment));
	experiment->path = xstrdup(path);
	experiment->rank = -1;
	return experiment;
}

static void traced_deinit(struct traced *traced)
{
	vector_for_each(heap, &traced->heaps)
		vector_deinit(&heap->sizes);
	vector_deinit(&traced->heaps);
	vector_deinit(&traced->locks);
	vector_deinit(&traced->files);
}

void experiment_destroy(struct experiment *experiment)
{
	if (!experiment)
		return;
	if (experiment->format_state)
		experiment->format->close(experiment->format_state);
	vector_for_each(image, &experiment->images) {
		vector_deinit(&image->mappings);
		vector_deinit(&image->threads);
		vector_deinit(&image->usage);
		vector_deinit(&image->counters);
	}
	vector_for_each(memory, &experiment->owned)
		free(*memory);
	vector_deinit(&experiment->owned);
	vector_deinit(&experiment->images);
	vector_deinit(&experiment->channels);
	vector_deinit(&experiment->facts);
	notes_deinit(&experiment->notes);
	traced_deinit(&experiment->traced);
	counts_deinit(&experiment->counts);
	free(experiment->archive_path);
	free(experiment->binaries_path);
	free(experiment->path);
	free(experiment);
}

void experiment_add_clock(struct experiment *experiment, bool with_system)
{
	vector_push(&experiment->channels,
		    (struct channel){ .source = WEIGHT_USER_NS,
				      .name = "user",
				      .title = "User CPU Time",
				      .unit = UNIT_NS });
	if (with_system)
		vector_push(&experiment->channels,
			    (struct channel){ .source = WEIGHT_SYSTEM_NS,
					      .name = "system",
					      .title = "System CPU Time",
					      .unit = UNIT_NS });
}

const char *experiment_fact(const struct experiment *experiment,
			    const char *key)
{
	for (size_t i = experiment->facts.count; i-- > 0;)
		if (strcmp(experiment->facts.items[i].key, key) == 0)
			return experiment->facts.items[i].value;
	return NULL;
}

bool experiment_number(const struct experiment *experiment, const char *key,
		       uint64_t *ret)
{
	const char *text = experiment_fact(experiment, key);
	return text && number_parse(text, ret);
}

// Quotes the word if a shell would split or expand it. A single quote cannot be
// escaped within single quotes, so it is written as '\''.
static void print_shell_word(FILE *out, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]#~!{}")) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", out);
		fputc(*word, out);
	}
	fputc('\'', out);
}

bool experiment_wait_status(const struct experiment *experiment, int *ret)
{
	uint64_t status;
	if (!experiment_number(experiment, MANIFEST_WAIT_STATUS, &status))
		return false;
	*ret = (int)status;
	return true;
}

char *experiment_ending(const struct experiment *experiment)
{
	int status = 0;
	experiment_wait_status(experiment, &status);
	if (WIFSIGNALED(status))
		return xasprintf("was ended by signal %d (%s)",
				 WTERMSIG(status), strsignal(WTERMSIG(status)));
	if (experiment->shortcoming)
		return xstrdup(experiment->shortcoming);
	return status ? xasprintf("exited with status %d", WEXITSTATUS(status))
		      : NULL;
}

char *experiment_command(const struct experiment *experiment)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(BUFSIZ);
	vector_for_each(fact, &experiment->facts) {
		if (strcmp(fact->key, MANIFEST_ARGUMENT) != 0)
			continue;
		if (ftell(out) > 0)
			fputc(' ', out);
		print_shell_word(out, fact->value);
	}
	fclose(out);
	return text;
}

void *experiment_own(struct experiment *experiment, void *memory)
{
	vector_push(&experiment->owned, memory);
	return memory;
}

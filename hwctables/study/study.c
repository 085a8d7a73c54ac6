#include "hwctables/study/study.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"
#include "common/safe/suggest.h"
#include "hwctables/lookup/catalog.h"

// On a hybrid CPU, this ends the name of a study of the small cores.
#define SMALL_CORE_SUFFIX "_atom"
#define IDENTIFIER_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	// How many names one formula may expand. This also stops formulas that
	// refer to each other in a circle.
	MAX_EXPANSIONS = 200,
	// A formula can use the previous one several times, so sizes could grow
	// exponentially without this limit.
	MAX_EXPANDED_SIZE = 64 << 10,
	MAX_GROUP_DEPTH = 8,
	LINE_WIDTH = 78,
};

// Where the names in a formula are looked up.
struct scope {
	const struct study_list *list; // May be NULL.
	const struct catalog *catalog; // May be NULL.
	size_t kind;
	unsigned expansions, group_depth;
};

static void study_deinit(struct study *study)
{
	free(study->name);
	free(study->expression);
	free(study->explanation);
	formula_destroy(study->formula);
	*study = (struct study){ 0 };
}

void study_list_deinit(struct study_list *list)
{
	vector_for_each(study, list)
		study_deinit(study);
	vector_deinit(list);
}

const struct study *study_list_find(const struct study_list *list,
				    const char *name)
{
	vector_for_each(study, list) {
		if (strcasecmp(study->name, name) == 0)
			return study;
	}
	return NULL;
}

// The formula that `name` stands for, or NULL for an event.
static const char *find_shorthand(const struct scope *scope, const char *name)
{
	if (!scope->catalog ||
	    catalog_find(scope->catalog, scope->kind, true, name))
		return NULL;
	const struct study *study =
		scope->list ? study_list_find(scope->list, name) : NULL;
	if (study)
		return study->expression;
	const struct item *item =
		catalog_find(scope->catalog, scope->kind, false, name);
	return item && item->kind != ITEM_GROUP ? item->text : NULL;
}

// The length of the name, number, braced name or sign that starts `text`.
static size_t token_length(const char *text)
{
	if (*text == '{')
		return strcspn(text, "}");
	size_t length = formula_name_length(text);
	return length ? length : MAX(strspn(text, IDENTIFIER_LETTERS "."), 1);
}

static bool expand(struct scope *scope, const char *text, FILE *out)
{
	for (size_t length; *text; text += length) {
		length = token_length(text);
		AUTO_FREE char *token = xstrndup(text, length);
		const char *meaning = formula_name_length(text)
					      ? find_shorthand(scope, token)
					      : NULL;
		if (!meaning) {
			fputs(token, out);
			continue;
		}
		bool is_one_token =
			!meaning[0] || !meaning[token_length(meaning)];
		fputs(is_one_token ? "" : "(", out);
		if (++scope->expansions > MAX_EXPANSIONS ||
		    !expand(scope, meaning, out) ||
		    ftell(out) > MAX_EXPANDED_SIZE)
			return false;
		fputs(is_one_token ? "" : ")", out);
	}
	return true;
}

static struct error *set_formula(struct study *study, struct scope scope,
				 const char *text)
{
	// Parse the text before it is expanded, so that a syntax error points
	// at a column of what the user typed.
	struct formula *typed;
	struct error *err = formula_parse(text, &typed);
	if (err)
		return err;
	formula_destroy(typed);

	size_t size;
	FILE *out = open_memstream(&study->expression, &size);
	if (!out)
		xmalloc_failed(BUFSIZ);
	bool ends = expand(&scope, text, out);
	fclose(out);
	if (size > MAX_EXPANDED_SIZE)
		return error_usage("'%.200s' is longer than %d KB once its "
				   "names are written out",
				   text, MAX_EXPANDED_SIZE >> 10);
	if (!ends)
		return error_usage("'%.200s' is defined in terms of itself, or "
				   "uses other formulas over %d times",
				   text, MAX_EXPANSIONS);
	return formula_parse(study->expression, &study->formula);
}

static struct error *set_threshold(struct study *study, const char *text)
{
	study->threshold = NAN;
	if (!text)
		return NULL;
	size_t length = 1 + (text[1] == '=');
	memcpy(study->comparison, text, length);
	char *end;
	study->threshold = strtod(text + length, &end);
	if (end == text + length || end[strspn(end, " \t")] ||
	    !isfinite(study->threshold))
		return error_usage("'%s' is not a threshold such as >=0.2",
				   text);
	return NULL;
}

// Takes over the name and explanation of `study`.
static struct error *add_study(struct study_list *list, struct scope scope,
			       struct study study, const char *expression,
			       const char *threshold)
{
	struct error *err = set_formula(&study, scope, expression);
	if (!err)
		err = set_threshold(&study, threshold);
	struct study *old = (struct study *)study_list_find(list, study.name);
	if (err) {
		study_deinit(&study);
	} else if (old) {
		study_deinit(old);
		*old = study;
	} else {
		vector_push(list, study);
	}
	return err;
}

static bool is_of_small_cores(const struct catalog *catalog, size_t kind,
			      const struct item *item)
{
	return kind > 0 && item != catalog_find(catalog, 0, false, item->name);
}

static struct error *add_item(struct study_list *list, struct scope scope,
			      const struct item *item)
{
	if (item->kind != ITEM_GROUP) {
		bool small = is_of_small_cores(scope.catalog, scope.kind, item);
		struct study study = {
			.name = concat(item->name,
				       small ? SMALL_CORE_SUFFIX : "", NULL),
			.explanation = xstrdup(item->description),
		};
		return add_study(list, scope, study, item->text,
				 item->threshold);
	}
	if (++scope.group_depth > MAX_GROUP_DEPTH)
		return error_new("the group %s contains itself", item->name);
	AUTO_FREE char *names = xstrdup(item->text);
	struct error *err = NULL;
	for (char *rest = names, *name; !err && (name = strsep(&rest, ","));) {
		const struct item *member =
			catalog_find(scope.catalog, scope.kind, false, name);
		err = member ? add_item(list, scope, member)
			     : error_new("unknown study '%s'", name);
	}
	return err;
}

struct error *study_list_add_item(struct study_list *list,
				  const struct catalog *catalog, size_t kind,
				  const struct item *item)
{
	return add_item(
		list, (struct scope){ .catalog = catalog, .kind = kind }, item);
}

static struct error *add_all(struct study_list *list,
			     const struct catalog *catalog)
{
	struct catalog_walk walk = { 0 };
	struct error *err = NULL;
	for (const struct item *item;
	     !err && (item = catalog_next(catalog, &walk));) {
		if (item->kind == ITEM_STUDY &&
		    (walk.kind == 0 ||
		     is_of_small_cores(catalog, walk.kind, item)))
			err = study_list_add_item(list, catalog, walk.kind,
						  item);
		if (err)
			err = error_wrap(err, "%s:%u", item->file, item->line);
	}
	return err;
}

static struct error *add_named(struct study_list *list,
			       const struct catalog *catalog, const char *name)
{
	if (strcasecmp(name, "all") == 0)
		return add_all(list, catalog);
	struct suggestion nearest = { .typed = name };
	struct catalog_walk walk = { 0 };
	for (const struct item *item; (item = catalog_next(catalog, &walk));) {
		if (item->kind != ITEM_STUDY && item->kind != ITEM_GROUP)
			continue;
		size_t length = strlen(item->name);
		const char *suffix = is_of_small_cores(catalog, walk.kind, item)
					     ? SMALL_CORE_SUFFIX
					     : "";
		if (strncasecmp(name, item->name, length) == 0 &&
		    strcasecmp(name + length, suffix) == 0)
			return study_list_add_item(list, catalog, walk.kind,
						   item);
		suggestion_offer(&nearest, item->name);
	}
	if (nearest.best)
		return error_usage("%s has no study '%s'; did you mean '%s'?",
				   catalog_cpu(catalog), name, nearest.best);
	return error_usage("%s has no study '%s'; 'hwctable studies --cpu %s' "
			   "lists those it has",
			   catalog_cpu(catalog), name, catalog_cpu(catalog));
}

struct error *study_list_add_canned(struct study_list *list,
				    const struct catalog *catalog,
				    const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);
	struct error *err = NULL;
	for (char *rest = copy, *name; !err && (name = strsep(&rest, ","));)
		err = add_named(list, catalog, name + strspn(name, " "));
	return err;
}

// Takes "NAME=" off the start of `*text`.
static char *take_name(const char **text)
{
	*text += strspn(*text, " \t");
	const char *start = *text;
	size_t length = strspn(start, IDENTIFIER_LETTERS "-.");
	const char *sign = start + length + strspn(start + length, " \t");
	if (!length || *sign != '=')
		return xstrdup("formula");
	*text = sign + 1 + strspn(sign + 1, " \t");
	return xstrndup(start, length);
}

struct error *study_list_add_formula(struct study_list *list,
				     const struct catalog *catalog,
				     const char *definition)
{
	struct study study = { .name = take_name(&definition) };
	const char *end = strchrnul(definition, '\n');
	study.explanation = xstrdup(end + (*end == '\n'));
	const char *sign = definition;
	while (sign < end && *sign != '<' && *sign != '>')
		sign += token_length(sign);
	AUTO_FREE char *threshold =
		sign < end ? xstrndup(sign, end - sign) : NULL;
	for (end = MIN(sign, end);
	     end > definition && isspace((unsigned char)end[-1]);)
		end--;
	AUTO_FREE char *expression = xstrndup(definition, end - definition);
	return add_study(list,
			 (struct scope){ .list = list, .catalog = catalog },
			 study, expression, threshold);
}

struct error *study_list_add_copy(struct study_list *list,
				  const struct study *study)
{
	AUTO_FREE char *definition = study_definition(study);
	return study_list_add_formula(list, NULL, definition);
}

char *study_name_in(const char *definition)
{
	return take_name(&definition);
}

char *study_definition(const struct study *study)
{
	if (!study->comparison[0])
		return xasprintf("%s=%s\n%s", study->name, study->expression,
				 study->explanation);
	return xasprintf("%s=%s %s%.15g\n%s", study->name, study->expression,
			 study->comparison, study->threshold,
			 study->explanation);
}

bool study_flags(const struct study *study, double value)
{
	if (value == study->threshold)
		return study->comparison[1] == '=';
	return study->comparison[0] == '<' ? value < study->threshold
					   : value > study->threshold;
}

// Prints the text indented, and wrapped between words.
static void print_paragraph(const char *text, FILE *out)
{
	static const char indent[] = "     ";
	AUTO_FREE char *shown = text_printable(text);
	size_t column = 0;
	for (char *rest = shown, *word; (word = strsep(&rest, " "));) {
		if (column && column + 1 + strlen(word) > LINE_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%s %s", column ? "" : indent, word);
	}
	fputc('\n', out);
}

void study_explain(const struct study *study, const char *mark, FILE *out)
{
	fprintf(out, "%s %s", mark, study->name);
	if (study->comparison[0])
		fprintf(out, " (worth a look if %s %g)", study->comparison,
			study->threshold);
	fputc('\n', out);
	if (study->explanation[0])
		print_paragraph(study->explanation, out);
	AUTO_FREE char *formula = concat("= ", study->expression, NULL);
	print_paragraph(formula, out);
}

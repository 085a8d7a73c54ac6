#include "analyzer/object/names.h"

#include <ctype.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

#include <libiberty/demangle.h>

#include "analyzer/object/manglings.h"

static bool is_d_symbol(const char *symbol)
{
	return starts_with(symbol, "_D") && isdigit((unsigned char)symbol[2]);
}

bool name_is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R") ||
	       is_d_symbol(symbol);
}

// Returns whether the word after this dot is one that compilers add to the name
// of a part or a specialised copy of a function.
static bool is_clone_ending(const char *dot)
{
	static const char *const endings[] = {
		"cold",	    "part",    "isra",	  "constprop",	"clone",
		"lto_priv", "llvm",    "__uniq",  "localalias", "specialized",
		"__part",   "argprom", "retelim",
	};
	size_t length = strcspn(dot + 1, ".");
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		if (strlen(endings[i]) == length &&
		    starts_with(dot + 1, endings[i]))
			return true;
	}
	return false;
}

char *name_of_whole_function(const char *symbol)
{
	AUTO_FREE char *name = xstrndup(symbol, strcspn(symbol, "@"));
	char *dot = name;
	while (*dot && (dot = strchr(dot + 1, '.'))) {
		if (is_clone_ending(dot))
			*dot = '\0';
	}
	return coroutine_of_part(name) ?: TAKE(name);
}

size_t name_stem_length(const char *symbol)
{
	static const char closure[] = "closure$u7d$$u7d$17h";
	size_t length = strlen(symbol), hash = strlen("0123456789abcdefE");
	if (length > hash + strlen(closure) &&
	    starts_with(symbol + length - hash - strlen(closure), closure))
		return length - hash;

	const char *dot = strchr(symbol, '.');
	bool is_numbered =
		dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
	return is_numbered ? dot - symbol : 0;
}

// Returns NULL if the symbol is not mangled.
static char *demangle_function(const char *symbol, int options)
{
	if (!name_is_mangled(symbol))
		return demangle_fortran(symbol);
	options |= DMGL_ANSI | (is_d_symbol(symbol) ? DMGL_DLANG : DMGL_AUTO);
	return cplus_demangle(symbol, options);
}

bool name_is_version_of(const char *symbol, const char *name)
{
	return starts_with(symbol, name) &&
	       strcspn(symbol, "@") == strlen(name);
}

static char *demangle(const char *symbol, int options)
{
	size_t length = strcspn(symbol, "@"), host_length;
	AUTO_FREE char *bare = xstrndup(symbol, length);
	AUTO_FREE char *region = demangle_openmp_region(bare, &host_length);
	if (region)
		bare[host_length] = '\0';
	AUTO_FREE char *name = demangle_function(bare, options);
	return concat(name ?: bare, region && *bare ? "::" : "", region ?: "",
		      symbol + length, NULL);
}

char *name_demangled(const char *symbol)
{
	return demangle(symbol, DMGL_PARAMS);
}

// The length of the "operator<<" or the like that starts `text`, or 0.
static size_t operator_length(const char *text)
{
	if (!starts_with(text, "operator"))
		return 0;
	size_t length = strlen("operator");
	if (starts_with(text + length, "()") ||
	    starts_with(text + length, "[]"))
		return length + 2;
	if (text[length] == '<') // Template arguments may follow at once.
		return length + (starts_with(text + length, "<=>")
					 ? 3
					 : strspn(text + length, "<="));
	return length + strspn(text + length, "=>-+*/%^&|~!,");
}

// `text` starts with an opening bracket. Returns the position after the
// matching closing one; or the position of `stop`, if that occurs first and
// outside any nested bracket. The angle brackets of "->" and of operator names
// do not count.
static const char *group_end(const char *text, const char *stop)
{
	for (size_t depth = 0; *text; text++) {
		size_t skipped =
			starts_with(text, "->") ? 2 : operator_length(text);
		if (skipped)
			text += skipped - 1;
		else if (depth == 1 && stop && starts_with(text, stop))
			break;
		else if (strchr("<([", *text))
			depth++;
		else if (strchr(">)]", *text) && --depth == 0)
			return text + 1;
	}
	return text;
}

// Rust writes a method's type as "<Type as Trait>" or "<impl Trait for Type>".
// Returns where the type starts, and gives its end.
static const char *rust_self_type(const char *group, const char **end_ret)
{
	const char *end = group_end(group, NULL);
	const char *as = group_end(group, " as ");
	const char *for_ = group_end(group, " for ");
	*end_ret = as < end ? as : end - (end[-1] == '>');
	if (for_ < *end_ret)
		return MIN(for_ + strlen(" for "), *end_ret);
	return group + (starts_with(group, "<impl ") ? strlen("<impl ") : 1);
}

// Returns whether `at` opens something that a short name leaves out: template
// arguments, parameters or an ABI tag.
static bool is_dropped_group(const char *name, const char *at)
{
	if (*at == '[')
		return starts_with(at, "[abi:");
	if (at == name || starts_with(at, "(anonymous namespace)"))
		return false;
	return *at == '<' || *at == '(';
}

// Copies [at, end) without template arguments and parameters.
static char *copy_outline(char *out, const char *at, const char *end)
{
	for (const char *name = at; at < end;) {
		size_t length = operator_length(at);
		if (is_dropped_group(name, at)) {
			out -= at > name && at[-1] == ' ' && *at == '<';
			at = group_end(at, NULL);
			if (starts_with(at, " const"))
				at += strlen(" const");
		} else if (starts_with(at, "::<")) {
			// Rust writes generic arguments in this way.
			at = group_end(at + 2, NULL);
		} else {
			length = MIN(length ?: 1, (size_t)(end - at));
			out = mempcpy(out, at, length);
			at += length;
		}
	}
	return out;
}

char *name_outline(const char *name)
{
	char *outline = xmalloc(strlen(name) + 1), *out = outline;
	const char *rest = name, *impl = strstr(name, "::<impl ");
	const char *group = *name == '<' ? name : impl ? impl + 2 : NULL;
	if (group && starts_with(group_end(group, NULL), "::")) {
		const char *end, *type = rust_self_type(group, &end);
		out = copy_outline(out, type, end);
		rest = group_end(group, NULL);
	}
	*copy_outline(out, rest, rest + strlen(rest)) = '\0';
	return outline;
}

char *name_shortened(const char *symbol)
{
	AUTO_FREE char *name = demangle(symbol, 0);
	if (!name_is_mangled(symbol) && !strstr(name, "::") &&
	    !strchr(name, '<'))
		return TAKE(name);
	return name_outline(name);
}

// Returns whether `name` starts with `part`, ignoring blanks and any bracketed
// groups of `name` that `part` leaves out.
static bool starts_like(const char *name, const char *part)
{
	for (;;) {
		name += strspn(name, " ");
		part += strspn(part, " ");
		if (!*part)
			return true;
		if (*name == *part) {
			name++;
			part++;
		} else if (*name && strchr("<([", *name)) {
			name = group_end(name, NULL);
		} else {
			return false;
		}
	}
}

bool name_has_part(const char *name, const char *part)
{
	for (const char *at = name; *at;) {
		if (starts_like(at, part))
			return true;
		size_t length = operator_length(at);
		at = *at == '<' || *at == '(' ? group_end(at, NULL)
					      : at + (length ?: 1);
	}
	return false;
}

#include "analyzer/object/manglings.h"

#include <ctype.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

#include <libiberty/demangle.h>

#define DIGITS "0123456789"
// Fortran ignores case, so compilers write its names in lower case and keep the
// capitals for their own marks.
#define FORTRAN_LETTERS "abcdefghijklmnopqrstuvwxyz_$" DIGITS

// Returns `path` followed by "::" and one more name. Consumes `path`, which is
// NULL at first.
static char *add_scope(char *path, const char *name, size_t length)
{
	char *longer = xasprintf("%s%s%.*s", path ?: "", path ? "::" : "",
				 (int)length, name);
	free(path);
	return longer;
}

// Reads "module" or "module.submodule", which must fill [text, end).
static char *module_path(const char *text, const char *end)
{
	AUTO_FREE char *path = NULL;
	while (islower((unsigned char)*text)) {
		size_t length = MIN(strspn(text, FORTRAN_LETTERS),
				    (size_t)(end - text));
		path = add_scope(path, text, length);
		text += length;
		if (text == end)
			return TAKE(path);
		if (*text++ != '.')
			break;
	}
	return NULL;
}

// "__solver_MOD_smooth"
static char *demangle_gfortran(const char *symbol)
{
	const char *mark = strstr(symbol + 2, "_MOD_");
	char *path = mark && mark[5] ? module_path(symbol + 2, mark) : NULL;
	return path ? add_scope(path, mark + 5, strlen(mark + 5)) : NULL;
}

// "_QMsolverFsmoothPinner". A capital says what kind of name follows: a module,
// a submodule, a host procedure, and last the procedure itself. The main
// program is a host without a name.
static char *demangle_flang(const char *symbol)
{
	AUTO_FREE char *path = NULL;
	for (const char *at = symbol + 2; *at && strchr("MSFP", *at);) {
		char kind = *at++;
		size_t length = strspn(at, FORTRAN_LETTERS);
		if (length)
			path = add_scope(path, at, length);
		at += length;
		if (kind == 'P')
			return length && !*at ? TAKE(path) : NULL;
	}
	return NULL;
}

// "solver_mp_smooth_", and "host_IP_inner_" for a contained procedure.
static char *demangle_intel_fortran(const char *symbol)
{
	const char *end = symbol + strlen(symbol) - 1;
	const char *module = strstr(symbol, "_mp_");
	const char *host = strstr(module ? module + 4 : symbol, "_IP_");
	if (!module && !host)
		return NULL;
	const char *marks[] = { module, host, end };
	AUTO_FREE char *path = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (!marks[i])
			continue;
		AUTO_FREE char *part = symbol < marks[i]
					       ? module_path(symbol, marks[i])
					       : NULL;
		if (!part)
			return NULL;
		path = add_scope(path, part, strlen(part));
		if (marks[i] != end)
			symbol = marks[i] + 4;
	}
	return TAKE(path);
}

// gfortran puts the code of a procedure with ENTRY statements in a function
// such as "master.0.solve_", which each of the entries calls.
static char *demangle_fortran_entries(const char *symbol)
{
	const char *number = symbol + strlen("master.");
	const char *name = number + strspn(number, DIGITS);
	if (name == number || *name++ != '.' ||
	    name[strspn(name, FORTRAN_LETTERS)])
		return NULL;
	return xasprintf("%.*s::{entries}",
			 (int)strlen(name) - ends_with(name, "_"), name);
}

char *demangle_fortran(const char *symbol)
{
	if (starts_with(symbol, "__"))
		return demangle_gfortran(symbol);
	if (starts_with(symbol, "_Q"))
		return demangle_flang(symbol);
	if (starts_with(symbol, "master."))
		return demangle_fortran_entries(symbol);
	return ends_with(symbol, "_") ? demangle_intel_fortran(symbol) : NULL;
}

char *demangle_ada(const char *symbol)
{
	// libiberty leaves room for one stream attribute, such as "SO" for
	// 'Output. No compiler writes two, but a damaged file may have them.
	if (strchr(symbol, 'S') != strrchr(symbol, 'S'))
		return NULL;
	AUTO_FREE char *name = ada_demangle(symbol, 0);
	if (*name == '<')
		return NULL;
	// Overloads end in "__2", "__3" and so on, which libiberty drops.
	const char *last = strrchr(symbol, '_');
	if (last && last > symbol && last[-1] == '_' &&
	    isdigit((unsigned char)last[1]))
		return xasprintf("%s#%.*s", name, (int)strspn(last + 1, DIGITS),
				 last + 1);
	return TAKE(name);
}

char *demangle_openmp_region(const char *symbol, size_t *host_length_ret)
{
	// With debug information, Clang puts a region's statements in a second
	// function, which it calls "debug".
	static const char *const kinds[][2] = {
		{ "._omp_fn", "omp" },
		{ "._omp_cpyfn", "omp_copy" },
		{ ".omp_outlined._debug__", "omp_body" },
		{ ".omp_outlined_debug__", "omp_body" },
		{ ".omp_outlined", "omp" },
		{ ".omp_task_entry", "omp_task" },
		{ "..omp_par", "omp" },
	};
	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			if (!starts_with(dot, kinds[i][0]))
				continue;
			const char *number = dot + strlen(kinds[i][0]);
			number += strspn(number, ".");
			if (number[strspn(number, DIGITS)])
				continue;
			*host_length_ret = dot - symbol;
			return xasprintf("{%s#%s}", kinds[i][1],
					 *number ? number : "0");
		}
	}
	return NULL;
}

char *coroutine_of_frame_type(const char *type)
{
	return ends_with(type, ".Frame") || ends_with(type, ".frame")
		       ? xstrndup(type, strlen(type) - strlen(".Frame"))
		       : NULL;
}

// From version 11, GCC mangles a part as a function whose one parameter points
// to the frame, as in "_Z3genP13_Z3genv.Frame". The name of that type, which
// follows its length, holds the coroutine's own symbol.
static char *coroutine_of_parameter(const char *symbol)
{
	size_t size = strlen(symbol);
	for (const char *at = symbol; *(at += strcspn(at, DIGITS)); at++) {
		char *type;
		size_t length = strtoul(at, &type, 10);
		if (length == size - (type - symbol))
			return coroutine_of_frame_type(type);
	}
	return NULL;
}

char *coroutine_of_part(const char *symbol)
{
	static const char *const endings[] = { ".actor", ".resume", ".destroy",
					       ".cleanup" };
	const char *dot =
		starts_with(symbol, "_Z") ? strrchr(symbol, '.') : NULL;
	for (size_t i = 0; dot && i < ARRAY_SIZE(endings); i++) {
		if (strcmp(dot, endings[i]) != 0)
			continue;
		AUTO_FREE char *stem = xstrndup(symbol, dot - symbol);
		return coroutine_of_parameter(stem) ?: TAKE(stem);
	}
	return NULL;
}

#include "collector/preload/redirect/redirect.h"

#include <errno.h>
#include <string.h>

#include "collector/preload/redirect/elf_object.h"
#include "common/safe/affix.h"
#include "common/safe/macros.h"
#include "common/safe/symbol_versions.h"

enum {
	MAX_EXPORTS = 256,
	MAX_NEWER_EXPORTS = 32,
	FILTER_SIZE = 1024,
};

static struct redirect exports[MAX_EXPORTS];
static size_t export_count;
// Those of them that glibc 2.28 lacks.
static struct redirect newer_exports[MAX_NEWER_EXPORTS];
static size_t newer_count;

struct redirects {
	const struct redirect *items;
	size_t count;
};

static void note_refusal(void)
{
	static bool noted;
	erprof_tracing.note_once(
		&noted, "the system forbids changing a library's symbol table, "
			"so calls from plug-ins loaded with RTLD_DEEPBIND, and "
			"to an allocator's own functions, were not seen");
}

static bool defines_any(const struct elf_object *object,
			const struct redirects *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (elf_object_holds(object, list->items[i].from))
			return true;
	}
	return false;
}

// The address tells the versions of a function apart, and the name tells its
// aliases apart. So both must match.
static const struct redirect *find_redirect(const struct redirects *list,
					    const void *function,
					    const char *name)
{
	for (size_t i = 0; function && i < list->count; i++) {
		const struct redirect *redirect = &list->items[i];
		if (redirect->from == function &&
		    strcmp(redirect->name, name) == 0)
			return redirect;
	}
	return NULL;
}

static size_t filter_slot(const void *function)
{
	return ((uintptr_t)function >> 4) % FILTER_SIZE;
}

static int change_definitions(struct dl_phdr_info *info, UNUSED size_t size,
			      void *context)
{
	const struct redirects *list = context;
	struct elf_object object;
	if (!elf_object_init(&object, info) || !defines_any(&object, list))
		return 0;
	size_t count = elf_object_symbol_count(&object);
	size_t bytes = count * sizeof(*object.symbols);
	if (!elf_object_set_writable(&object, object.symbols, bytes, true)) {
		note_refusal();
		return 0;
	}
	// libc has thousands of symbols, and this dismisses nearly all at once.
	bool may_match[FILTER_SIZE] = { 0 };
	for (size_t i = 0; i < list->count; i++)
		may_match[filter_slot(list->items[i].from)] = true;
	for (size_t i = 0; i < count; i++) {
		Elf64_Sym *symbol = &object.symbols[i];
		const void *function = elf_object_function(&object, symbol);
		if (!may_match[filter_slot(function)])
			continue;
		const struct redirect *redirect = find_redirect(
			list, function, object.names + symbol->st_name);
		// The loader adds the bias again, so it does not matter if the
		// difference wraps around.
		if (redirect)
			symbol->st_value =
				(uintptr_t)redirect->to - object.bias;
	}
	elf_object_set_writable(&object, object.symbols, bytes, false);
	return 0;
}

void redirect_definitions(const struct redirect *redirects, size_t count)
{
	dl_iterate_phdr(change_definitions,
			&(struct redirects){ redirects, count });
}

// Whether to change the word that a relocation has filled in, and to what. A
// reference that is bound lazily may not hold the function's address yet. It
// will find the wrapper, so a private one has to be bound here.
static void *new_target(const struct elf_object *object,
			const struct redirects *list,
			const Elf64_Rela *relocation, bool is_lazy)
{
	const Elf64_Sym *symbol =
		&object->symbols[ELF64_R_SYM(relocation->r_info)];
	const char *name = object->names + symbol->st_name;
	const struct redirect *own =
		find_redirect(list, elf_object_function(object, symbol), name);
	void *target;
	__builtin_memcpy(&target, (void *)(object->bias + relocation->r_offset),
			 sizeof(target));
	if (own && own->is_private)
		return is_lazy && target != own->from ? own->from : NULL;
	const struct redirect *redirect = find_redirect(list, target, name);
	return redirect ? redirect->to : NULL;
}

static void change_relocations(const struct elf_object *object,
			       const struct redirects *list, bool is_lazy)
{
	const Elf64_Rela *table =
		elf_object_table(object, is_lazy ? DT_JMPREL : DT_RELA);
	size_t count =
		elf_object_number(object, is_lazy ? DT_PLTRELSZ : DT_RELASZ) /
		sizeof(*table);
	// Those that name no symbol come first, and are by far the most.
	size_t first = is_lazy ? 0 : elf_object_number(object, DT_RELACOUNT);
	for (size_t i = first; table && i < count; i++) {
		void *place = (void *)(object->bias + table[i].r_offset);
		void *target =
			ELF64_R_SYM(table[i].r_info)
				? new_target(object, list, &table[i], is_lazy)
				: NULL;
		if (!target)
			continue;
		if (!elf_object_set_writable(object, place, sizeof(target),
					     true)) {
			note_refusal();
			continue;
		}
		__builtin_memcpy(place, &target, sizeof(target));
		elf_object_set_writable(object, place, sizeof(target), false);
	}
}

static int change_references(struct dl_phdr_info *info, UNUSED size_t size,
			     void *list)
{
	struct elf_object object;
	if (elf_object_init(&object, info)) {
		change_relocations(&object, list, false);
		change_relocations(&object, list, true);
	}
	return 0;
}

void redirect_references(const struct redirect *redirects, size_t count)
{
	dl_iterate_phdr(change_references,
			&(struct redirects){ redirects, count });
}

static bool is_newer_export(const char *name)
{
	for (size_t i = 0; i < newer_count; i++) {
		if (strcmp(newer_exports[i].name, name) == 0)
			return true;
	}
	return false;
}

// The loader has bound a reference without a version past EXPORT_SINCE().
static int change_unversioned_references(struct dl_phdr_info *info, size_t size,
					 void *list)
{
	struct elf_object object;
	if (elf_object_init(&object, info) &&
	    elf_object_imports_unversioned(&object, is_newer_export))
		change_references(info, size, list);
	return 0;
}

static bool is_beyond_libc(const char *version)
{
	return version && !libc_is_at_least(version + strlen("GLIBC_"));
}

// The loader passes over a symbol whose value is 0.
static void hide_exports_beyond_libc(const struct elf_object *self)
{
	size_t count = elf_object_symbol_count(self);
	size_t bytes = count * sizeof(*self->symbols);
	bool is_writable = false;
	for (size_t i = 0; i < count; i++) {
		if (!elf_object_function(self, &self->symbols[i]) ||
		    !is_beyond_libc(elf_object_version(self, i)))
			continue;
		if (!is_writable &&
		    !elf_object_set_writable(self, self->symbols, bytes, true))
			return;
		is_writable = true;
		self->symbols[i].st_value = 0;
	}
	if (is_writable)
		elf_object_set_writable(self, self->symbols, bytes, false);
}

// The function that our export number `index` stands in front of, or NULL.
static void *wrapped_by(const struct elf_object *self, size_t index)
{
	const char *name = self->names + self->symbols[index].st_name;
	const char *version = elf_object_version(self, index);
	if (is_beyond_libc(version))
		return NULL;
	void *next = dlsym(RTLD_NEXT, name);
	if (!next || !version)
		return next;
	// dlvsym() passes over another library's wrapper that has no version.
	// Ours calls that wrapper, which must not be led back to ours.
	void *exact = dlvsym(RTLD_NEXT, name, version);
	struct elf_object owner;
	return elf_object_at(next, &owner) && elf_object_holds(&owner, exact)
		       ? exact
		       : NULL;
}

// Our wrapper for this version of a function, if the next definition has been
// redirected to it; or NULL.
static void *wrapper_for(const struct elf_object *self, const char *name,
			 const char *version)
{
	for (size_t i = 0; version && i < export_count; i++) {
		if (strcmp(exports[i].name, name) == 0) {
			void *next = dlvsym(RTLD_NEXT, name, version);
			return next && elf_object_holds(self, next) ? next
								    : NULL;
		}
	}
	return NULL;
}

static int find_libpthread(struct dl_phdr_info *info, UNUSED size_t size,
			   void *ret)
{
	return ends_with(info->dlpi_name, "/libpthread.so.0") &&
	       elf_object_init(ret, info);
}

// Before glibc 2.34, libpthread has its own definitions of some functions of
// libc. If the program was not linked with it, our wrappers stand in front of
// libc's, but a plug-in would find these. They do the same work, so they lead
// to the same wrappers.
static void redirect_libpthread(const struct elf_object *self)
{
	struct elf_object object;
	if (!dl_iterate_phdr(find_libpthread, &object))
		return;
	size_t count = elf_object_symbol_count(&object);
	size_t bytes = count * sizeof(*object.symbols);
	if (!elf_object_set_writable(&object, object.symbols, bytes, true))
		return;
	for (size_t i = 0; i < count; i++) {
		Elf64_Sym *symbol = &object.symbols[i];
		void *function = elf_object_function(&object, symbol);
		void *wrapper =
			function && elf_object_holds(&object, function)
				? wrapper_for(self,
					      object.names + symbol->st_name,
					      elf_object_version(&object, i))
				: NULL;
		if (wrapper)
			symbol->st_value = (uintptr_t)wrapper - object.bias;
	}
	elf_object_set_writable(&object, object.symbols, bytes, false);
}

void redirect_exports_except(bool (*skips)(const char *name))
{
	struct elf_object self;
	if (export_count || !elf_object_at(exports, &self))
		return;
	int saved_errno = errno;
	AUTO(end_look_ups) bool was_hiding = begin_look_ups();
	size_t count = elf_object_symbol_count(&self);
	for (size_t i = 0; i < count && export_count < MAX_EXPORTS; i++) {
		if (skips && skips(self.names + self.symbols[i].st_name))
			continue;
		void *wrapper = elf_object_function(&self, &self.symbols[i]);
		void *next = wrapper ? wrapped_by(&self, i) : NULL;
		if (!next)
			continue;
		exports[export_count++] = (struct redirect){
			.name = self.names + self.symbols[i].st_name,
			.from = next,
			.to = wrapper,
		};
		const char *version = elf_object_version(&self, i);
		if (version && strverscmp(version, "GLIBC_2.28") > 0 &&
		    newer_count < MAX_NEWER_EXPORTS)
			newer_exports[newer_count++] =
				exports[export_count - 1];
	}
	hide_exports_beyond_libc(&self);
	if (newer_count)
		dl_iterate_phdr(
			change_unversioned_references,
			&(struct redirects){ newer_exports, newer_count });
	redirect_definitions(exports, export_count);
	redirect_libpthread(&self);
	forget_failed_look_ups();
	errno = saved_errno;
}

void redirect_exports(void)
{
	redirect_exports_except(NULL);
}

static int imports_dlopen(struct dl_phdr_info *info, UNUSED size_t size,
			  UNUSED void *context)
{
	struct elf_object object;
	return elf_object_init(&object, info) &&
	       !elf_object_holds(&object, exports) &&
	       (elf_object_imports(&object, "dlopen") ||
		elf_object_imports(&object, "dlmopen"));
}

bool program_may_load_plug_ins(void)
{
	return dl_iterate_phdr(imports_dlopen, NULL);
}

static int asks_for(struct dl_phdr_info *info, UNUSED size_t size,
		    void *matches)
{
	struct elf_object object;
	return elf_object_init(&object, info) &&
	       !elf_object_holds(&object, exports) &&
	       (elf_object_imports(&object, "dlsym") ||
		elf_object_imports(&object, "dlvsym") ||
		elf_object_imports_unversioned(&object, matches));
}

bool program_may_ask_for(bool (*matches)(const char *name))
{
	return dl_iterate_phdr(asks_for, matches);
}

void *find_next(const char *name)
{
	AUTO(end_look_ups) bool was_hiding = begin_look_ups();
	void *found = dlsym(RTLD_NEXT, name);
	for (size_t i = 0; i < export_count; i++) {
		if (exports[i].to == found &&
		    strcmp(exports[i].name, name) == 0)
			return exports[i].from;
	}
	return found;
}

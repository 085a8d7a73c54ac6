// collector/preload/redirect/elf_object.h: the dynamic symbols of a loaded
// object, and writing to the parts of it that are read-only.
#ifndef ERPROF_ELF_OBJECT_H
#define ERPROF_ELF_OBJECT_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct elf_object {
	uintptr_t bias;
	uintptr_t start, end; // Of all its segments.
	const Elf64_Phdr *segments;
	size_t segment_count;
	const Elf64_Dyn *dynamic;
	Elf64_Sym *symbols;
	const char *names;
};

// False if the object has no dynamic symbols.
bool elf_object_init(struct elf_object *object,
		     const struct dl_phdr_info *info);
// The same for the object that holds `address`. It takes the loader's lock.
bool elf_object_at(const void *address, struct elf_object *ret);

static inline bool elf_object_holds(const struct elf_object *object,
				    const void *address)
{
	return (uintptr_t)address - object->start < object->end - object->start;
}

// An entry of the dynamic section; 0 or NULL if there is none.
uint64_t elf_object_number(const struct elf_object *object, int64_t tag);
void *elf_object_table(const struct elf_object *object, int64_t tag);

size_t elf_object_symbol_count(const struct elf_object *object);

// NULL unless the symbol is a plain function that this object defines.
static inline void *elf_object_function(const struct elf_object *object,
					const Elf64_Sym *symbol)
{
	return symbol->st_shndx != SHN_UNDEF &&
			       ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
		       ? (void *)(object->bias + symbol->st_value)
		       : NULL;
}

// The function that it defines under this name, or NULL.
void *elf_object_find(const struct elf_object *object, const char *name);

// Whether it uses a symbol of this name that it does not define.
bool elf_object_imports(const struct elf_object *object, const char *name);

// Whether it uses, without naming a version, a symbol that `matches` accepts.
bool elf_object_imports_unversioned(const struct elf_object *object,
				    bool (*matches)(const char *name));

// The name of a defined symbol's version, or NULL if it has none.
const char *elf_object_version(const struct elf_object *object, size_t index);

// Makes a part of one segment writable, or gives it back the protection that
// the loader gave it. False if the system refuses.
bool elf_object_set_writable(const struct elf_object *object, const void *place,
			     size_t size, bool is_writable);

#pragma GCC visibility pop

#endif

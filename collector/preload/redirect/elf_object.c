#include "collector/preload/redirect/elf_object.h"

#include <string.h>
#include <sys/auxv.h>

#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"

uint64_t elf_object_number(const struct elf_object *object, int64_t tag)
{
	for (const Elf64_Dyn *entry = object->dynamic;
	     entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

void *elf_object_table(const struct elf_object *object, int64_t tag)
{
	// The loader adds the bias to some of the entries, and not to others.
	uintptr_t address = elf_object_number(object, tag);
	if (address && !elf_object_holds(object, (void *)address))
		address += object->bias;
	return (void *)address;
}

bool elf_object_init(struct elf_object *object, const struct dl_phdr_info *info)
{
	*object = (struct elf_object){ .bias = info->dlpi_addr,
				       .start = UINTPTR_MAX,
				       .segments = info->dlpi_phdr,
				       .segment_count = info->dlpi_phnum };
	for (size_t i = 0; i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		uintptr_t start = object->bias + segment->p_vaddr;
		if (segment->p_type == PT_DYNAMIC)
			object->dynamic = (const Elf64_Dyn *)start;
		if (segment->p_type != PT_LOAD)
			continue;
		object->start = MIN(object->start, start);
		object->end = MAX(object->end, start + segment->p_memsz);
	}
	object->symbols = elf_object_table(object, DT_SYMTAB);
	object->names = elf_object_table(object, DT_STRTAB);
	return object->symbols && object->names;
}

struct search {
	const void *address;
	struct elf_object found;
};

static int is_wanted(struct dl_phdr_info *info, UNUSED size_t size,
		     void *context)
{
	struct search *search = context;
	return elf_object_init(&search->found, info) &&
	       elf_object_holds(&search->found, search->address);
}

bool elf_object_at(const void *address, struct elf_object *ret)
{
	struct search search = { .address = address };
	if (!dl_iterate_phdr(is_wanted, &search))
		return false;
	*ret = search.found;
	return true;
}

// The classic hash table states the count. GNU's does not, but the chain of its
// highest bucket ends with the last symbol.
size_t elf_object_symbol_count(const struct elf_object *object)
{
	const uint32_t *table = elf_object_table(object, DT_HASH);
	if (table)
		return table[1];
	table = elf_object_table(object, DT_GNU_HASH);
	if (!table)
		return 0;
	size_t bucket_count = table[0], first = table[1], last = 0;
	const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
	const uint32_t *chains = buckets + bucket_count;
	for (size_t i = 0; i < bucket_count; i++)
		last = MAX(last, buckets[i]);
	if (last < first)
		return first;
	while (!(chains[last - first] & 1))
		last++;
	return last + 1;
}

void *elf_object_find(const struct elf_object *object, const char *name)
{
	size_t count = elf_object_symbol_count(object);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym *symbol = &object->symbols[i];
		void *function = elf_object_function(object, symbol);
		if (function &&
		    strcmp(object->names + symbol->st_name, name) == 0)
			return function;
	}
	return NULL;
}

// How many symbols must be read to see all the imports.
static size_t end_of_imports(const struct elf_object *object)
{
	// GNU's hash table says where the defined symbols begin. An executable
	// can have imports among those too: the functions whose address it
	// takes.
	const uint32_t *table = elf_object_table(object, DT_GNU_HASH);
	bool is_executable =
		elf_object_holds(object, (void *)getauxval(AT_PHDR));
	return table && !is_executable ? table[1]
				       : elf_object_symbol_count(object);
}

bool elf_object_imports_unversioned(const struct elf_object *object,
				    bool (*matches)(const char *name))
{
	const Elf64_Half *versions = elf_object_table(object, DT_VERSYM);
	size_t count = end_of_imports(object);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym *symbol = &object->symbols[i];
		if (symbol->st_shndx == SHN_UNDEF &&
		    (!versions || versions[i] <= VER_NDX_GLOBAL) &&
		    matches(object->names + symbol->st_name))
			return true;
	}
	return false;
}

bool elf_object_imports(const struct elf_object *object, const char *name)
{
	size_t count = end_of_imports(object);
	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym *symbol = &object->symbols[i];
		if (symbol->st_shndx == SHN_UNDEF &&
		    strcmp(object->names + symbol->st_name, name) == 0)
			return true;
	}
	return false;
}

const char *elf_object_version(const struct elf_object *object, size_t index)
{
	enum {
		VERSION_MASK = 0x7fff // The top bit marks an old version.
	};
	const Elf64_Half *numbers = elf_object_table(object, DT_VERSYM);
	const char *at = elf_object_table(object, DT_VERDEF);
	while (numbers && at) {
		const Elf64_Verdef *version = (const void *)at;
		const Elf64_Verdaux *name =
			(const void *)(at + version->vd_aux);
		if (version->vd_ndx == (numbers[index] & VERSION_MASK) &&
		    !(version->vd_flags & VER_FLG_BASE))
			return object->names + name->vda_name;
		at = version->vd_next ? at + version->vd_next : NULL;
	}
	return NULL;
}

static int protection_at(const struct elf_object *object, uintptr_t address,
			 uintptr_t page_size)
{
	int protection = PROT_READ;
	for (size_t i = 0; i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		uintptr_t start = object->bias + segment->p_vaddr;
		uintptr_t end = start + segment->p_memsz;
		// The loader protects this range in whole pages, and rounds
		// both of its ends down.
		if (segment->p_type == PT_GNU_RELRO &&
		    address >= ALIGN_DOWN(start, page_size) &&
		    address < ALIGN_DOWN(end, page_size))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && address >= start &&
		    address < end)
			protection |=
				(segment->p_flags & PF_W ? PROT_WRITE : 0) |
				(segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

bool elf_object_set_writable(const struct elf_object *object, const void *place,
			     size_t size, bool is_writable)
{
	uintptr_t page_size = getauxval(AT_PAGESZ), address = (uintptr_t)place;
	uintptr_t start = ALIGN_DOWN(address, page_size);
	int protection = protection_at(object, address, page_size);
	return (protection & PROT_WRITE) ||
	       !raw_syscall(SYS_mprotect, start, address + size - start,
			    protection | (is_writable ? PROT_WRITE : 0));
}

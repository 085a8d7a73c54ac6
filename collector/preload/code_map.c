#include "collector/preload/code_map.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "collector/preload/loaded_object.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"

// glibc's struct dl_find_object, which headers before 2.35 lack.
struct found_object {
	uint64_t flags;
	uint64_t start, end;
	uint64_t link_map;
	uint64_t rest[12];
};

// A PC outside every loaded object is taken for JIT code. A JIT keeps its code
// together, so the whole aligned 16 MB around that PC then counts as code.
enum {
	JIT_REGION_BITS = 24
};

static int (*find_object)(void *address, struct found_object *ret);

// Grows whenever an object may have been unloaded.
static uint64_t generation;

// _dl_find_object() may not know the vDSO, so we look for it ourselves. Stacks
// need it: on AArch64, signal handlers return to code in the vDSO.
static struct found_object vdso;

static void find_vdso(void)
{
	const Elf64_Ehdr *header =
		(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	uint64_t start = (uint64_t)header;
	for (struct link_map *link = _r_debug.r_map; header && link;
	     link = link->l_next) {
		if ((uint64_t)link->l_ld - start < header->e_shoff)
			vdso = (struct found_object){
				.start = start,
				.end = start + header->e_shoff,
				.link_map = (uint64_t)link
			};
	}
}

static inline bool find_loaded(uint64_t address, struct found_object *ret)
{
	if (address < vdso.start || address >= vdso.end)
		return find_object((void *)address, ret) == 0;
	*ret = vdso;
	return true;
}

void code_map_init(void)
{
	loaded_object_init();
	find_vdso();
	if (libc_is_at_least("2.35") &&
	    !environment_value(environ, "SP_COLLECTOR_WALK_LINK_MAPS"))
		find_object = dlsym(RTLD_NEXT, "_dl_find_object");
}

void code_map_invalidate_all(void)
{
	__atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
}

void code_map_clear(struct code_map *map)
{
	map->generation = __atomic_load_n(&generation, __ATOMIC_RELAXED);
	map->count = map->jit_count = 0;
	map->last_link_map = 0;
}

// The index of the first object that ends above `address`. This binary search
// has no branch on the comparison, unlike PARTITION_POINT(), because the words
// of a stack come in no order and such a branch would often be mispredicted.
static size_t position_of(const struct code_map *map, uint64_t address)
{
	size_t low = 0;
	for (size_t left = map->count; left; left /= 2) {
		size_t is_above = map->objects[low + left / 2].end <= address;
		low += -is_above & (left - left / 2);
	}
	return low;
}

static inline const struct known_object *known_at(const struct code_map *map,
						  uint64_t address)
{
	size_t at = position_of(map, address);
	const struct known_object *object = &map->objects[at];
	bool is_inside = (at < map->count) & (object->start <= address);
	return is_inside ? object : NULL;
}

// Inserts the part in address order, in place of any that it overlaps, since
// those must have been unloaded. If the map is full, it is emptied first.
static void insert(struct code_map *map, const struct known_object *part)
{
	if (map->count == MAX_KNOWN_OBJECTS)
		map->count = 0;
	size_t at = position_of(map, part->start), after = at;
	while (after < map->count && map->objects[after].start < part->end)
		after++;
	memmove(&map->objects[at + 1], &map->objects[after],
		(map->count - after) * sizeof(*part));
	map->objects[at] = *part;
	map->count = at + 1 + map->count - after;
}

static void record(struct thread *thread, uint64_t link_map, uint64_t start)
{
	struct loaded_object object;
	if (!loaded_object_record(thread, link_map, start, &object))
		return;
	struct known_object part = object.whole;
	for (size_t i = 0; i < object.hole_count; i++) {
		part.end = object.holes[i].start;
		insert(&thread->code, &part);
		part.start = object.holes[i].end;
	}
	part.end = object.whole.end;
	insert(&thread->code, &part);
}

static const struct known_object *record_found(struct thread *thread,
					       const struct found_object *found,
					       uint64_t address)
{
	// Some versions of _dl_find_object() count the loader's holes as its
	// own.
	const struct known_object *first =
		known_at(&thread->code, found->start);
	if (first && first->has_holes)
		return NULL;
	record(thread, found->link_map, found->start);
	return known_at(&thread->code, address);
}

static inline const struct known_object *object_at(struct thread *thread,
						   uint64_t address)
{
	const struct known_object *known = known_at(&thread->code, address);
	struct found_object found;
	if (known || !find_object || !find_loaded(address, &found))
		return known;
	return record_found(thread, &found, address);
}

static bool in_jit_region(const struct code_map *map, uint64_t address)
{
	for (size_t i = 0; i < MIN(map->jit_count, MAX_JIT_REGIONS); i++) {
		if (map->jit_regions[i] == address >> JIT_REGION_BITS)
			return true;
	}
	return false;
}

bool code_map_is_code(void *context, uint64_t address)
{
	struct thread *thread = context;
	const struct known_object *object = object_at(thread, address);
	if (!object)
		return in_jit_region(&thread->code, address);
	// The end is included: if the last instruction is a call, its return
	// address is just past the code.
	return address >= object->code_start && address <= object->code_end;
}

// Records the objects that the loader has added to its list of link maps since
// the last walk. Returns whether there were any.
static bool walk_link_maps(struct thread *thread)
{
	struct code_map *map = &thread->code;
	struct link_map link = { .l_next = _r_debug.r_map };
	if (map->last_link_map)
		memory_read(map->last_link_map, &link, sizeof(link));

	bool grew = false;
	for (int i = 0; i < MAX_KNOWN_OBJECTS && link.l_next; i++) {
		uint64_t address = (uint64_t)link.l_next;
		if (memory_read(address, &link, sizeof(link)) != sizeof(link) ||
		    !link.l_ld)
			break;
		if (!known_at(map, (uint64_t)link.l_ld))
			record(thread, address, link.l_addr);
		map->last_link_map = address;
		grew = true;
	}
	return grew;
}

// Whether the object at `pc` is no longer the one that we recorded there. Our
// dlclose() wrapper does not catch every case: glibc unloads some of its own
// modules directly, and another thread's dlclose() may not have returned yet.
static bool was_replaced(const struct code_map *map, uint64_t pc)
{
	const struct known_object *known = known_at(map, pc);
	struct found_object found;
	if (!known || !known->fingerprint_address || !find_object)
		return false;
	// The thread is running this object's code, so its link map and first
	// page are safe to read. Compare the load bias and not `found.start`,
	// which is the start of just one segment if the object has gaps between
	// its segments.
	if (!find_loaded(pc, &found) ||
	    ((const struct link_map *)found.link_map)->l_addr != known->bias)
		return true;
	uint64_t fingerprint;
	memcpy(&fingerprint, (void *)known->fingerprint_address,
	       sizeof(fingerprint));
	return fingerprint != known->fingerprint;
}

bool code_map_refresh(struct thread *thread, uint64_t pc)
{
	struct code_map *map = &thread->code;
	bool changed = map->generation !=
			       __atomic_load_n(&generation, __ATOMIC_RELAXED) ||
		       was_replaced(map, pc);
	if (changed)
		code_map_clear(map);
	if (!find_object)
		changed |= walk_link_maps(thread);
	if (object_at(thread, pc) || in_jit_region(map, pc))
		return changed;

	// Before taking the PC for JIT code, try the list of link maps. An
	// object's IFUNC resolvers run before _dl_find_object() knows the
	// object.
	walk_link_maps(thread);
	if (!known_at(map, pc))
		map->jit_regions[map->jit_count++ % MAX_JIT_REGIONS] =
			pc >> JIT_REGION_BITS;
	return true;
}

const struct known_object *code_map_object(struct thread *thread, uint64_t pc)
{
	if (code_map_refresh(thread, pc))
		sample_encoder_forget_stacks(&thread->encoder);
	return known_at(&thread->code, pc);
}

uint64_t code_map_generation(void)
{
	return __atomic_load_n(&generation, __ATOMIC_RELAXED);
}

// The set of all objects, in which each distinct binary is entered once,
// however many processes mapped it.
#include <assert.h>
#include <stddef.h>

#include <libiberty/hashtab.h>

#include "analyzer/object/internal.h"

struct object_set {
	pthread_mutex_t lock;
	struct search_paths paths;
	VECTOR(struct object *) objects;
	htab_t by_key;
};

static hashval_t hash_object(const void *object)
{
	return htab_hash_string(((const struct object *)object)->key);
}

static int object_has_key(const void *object, const void *key)
{
	return strcmp(((const struct object *)object)->key, key) == 0;
}

struct object_set *object_set_create(void)
{
	struct object_set *set = XCNEW(struct object_set);
	pthread_mutex_init(&set->lock, NULL);
	set->by_key = htab_create(64, hash_object, object_has_key, NULL);
	set->paths.archives = archive_set_create();
	return set;
}

void object_set_destroy(struct object_set *set)
{
	if (!set)
		return;
	vector_for_each(object, &set->objects)
		object_destroy(*object);
	vector_deinit(&set->objects);
	htab_delete(set->by_key);
	search_paths_deinit(&set->paths);
	free(set);
}

void object_set_add_path(struct object_set *set, const char *directory)
{
	vector_for_each(known, &set->paths.directories) {
		if (strcmp(*known, directory) == 0)
			return;
	}
	path_list_add(&set->paths.directories, xstrdup(directory));
}

void object_set_map_path(struct object_set *set, const char *old_prefix,
			 const char *new_prefix)
{
	path_list_add(&set->paths.old_prefixes, xstrdup(old_prefix));
	path_list_add(&set->paths.new_prefixes, xstrdup(new_prefix));
}

void object_set_clear_paths(struct object_set *set)
{
	path_list_deinit(&set->paths.directories);
}

// Finds the object with this key, or makes one. The caller recognises a new
// object by its NULL path, and fills in its identity.
static struct object *intern(struct object_set *set, enum object_kind kind,
			     const char *key)
{
	void **slot = htab_find_slot_with_hash(set->by_key, key,
					       htab_hash_string(key), INSERT);
	if (*slot)
		return *slot;

	struct object *object = XCNEW(struct object);
	object->paths = &set->paths;
	object->index = set->objects.count;
	object->kind = kind;
	object->key = xstrdup(key);
	pthread_mutex_init(&object->files_lock, NULL);
	pthread_mutex_init(&object->frames_lock, NULL);
	pthread_mutex_init(&object->symbols_lock, NULL);
	vector_push(&set->objects, object);
	return *slot = object;
}

struct object *object_set_add(struct object_set *set,
			      const struct mapping_record *mapping,
			      const char *archive)
{
	LOCK_SCOPE(&set->lock);
	if (archive)
		archive_set_add_folder(set->paths.archives, archive);

	struct bytes id = mapping->build_id;
	struct file_identity identity = file_identity_of(mapping);
	AUTO_FREE char *name = archive_name_of_binary(&identity);
	AUTO_FREE char *key =
		concat(name, " ", id.size ? "" : identity.path, NULL);
	struct object *object = intern(set, OBJECT_ELF, key);
	if (!object->identity.path) {
		identity.path = xstrdup(identity.path);
		identity.build_id.data =
			id.size ? xmemdup(id.data, id.size, id.size) : NULL;
		object->identity = identity;
	}
	if (mapping->contents.size && !object->binary &&
	    !object->binary_searched)
		object->binary = elf_file_of_bytes(mapping->contents);
	return object;
}

// Adds an object that has no ELF file, and whose symbols are in a text file.
static struct object *add_listed(struct object_set *set, enum object_kind kind,
				 const char *name, const char *list_path)
{
	LOCK_SCOPE(&set->lock);
	struct object *object = intern(set, kind, list_path ?: name);
	if (!object->identity.path) {
		object->identity.path = xstrdup(name);
		object->symbol_list_path =
			list_path ? xstrdup(list_path) : NULL;
	}
	return object;
}

struct object *object_set_add_jit(struct object_set *set, uint64_t pid,
				  const char *archive)
{
	AUTO_FREE char *name = archive_name_of_jit_map(pid);
	AUTO_FREE char *path = concat(archive ?: "/tmp", "/", name, NULL);
	return add_listed(set, OBJECT_JIT, "[jit]", path);
}

struct object *object_set_add_kernel(struct object_set *set,
				     const char *archive)
{
	AUTO_FREE char *path =
		archive ? concat(archive, "/" ARCHIVE_KERNEL_SYMBOLS, NULL)
			: NULL;
	return add_listed(set, OBJECT_KERNEL, "[kernel]", path);
}

const char *object_set_damaged_copy(struct object_set *set, size_t index)
{
	return archive_set_damaged_file(set->paths.archives, index);
}

size_t object_set_count(struct object_set *set)
{
	LOCK_SCOPE(&set->lock);
	return set->objects.count;
}

struct object *object_set_at(struct object_set *set, size_t index)
{
	LOCK_SCOPE(&set->lock);
	assert(index < set->objects.count);
	return set->objects.items[index];
}

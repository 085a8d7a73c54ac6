// compat/libiberty/hashtab.h: hash tables of pointers.
#ifndef ERPROF_COMPAT_HASHTAB_H
#define ERPROF_COMPAT_HASHTAB_H

#include <stddef.h>

typedef struct htab *htab_t;
typedef unsigned hashval_t;

enum insert_option {
	NO_INSERT,
	INSERT
};

htab_t htab_create(size_t size, hashval_t (*hash)(const void *),
		   int (*equal)(const void *, const void *),
		   void (*destroy)(void *));
void htab_delete(htab_t table);
void *htab_find(htab_t table, const void *key);
void **htab_find_slot(htab_t table, const void *key, enum insert_option how);
void **htab_find_slot_with_hash(htab_t table, const void *key, hashval_t hash,
				enum insert_option how);
void htab_remove_elt(htab_t table, const void *key);
void htab_clear_slot(htab_t table, void **slot);
void htab_traverse(htab_t table, int (*visit)(void **, void *), void *context);
void htab_traverse_noresize(htab_t table, int (*visit)(void **, void *),
			    void *context);

hashval_t htab_hash_string(const void *text);
hashval_t iterative_hash(const void *data, size_t size, hashval_t start);

#endif

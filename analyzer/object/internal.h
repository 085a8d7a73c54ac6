// analyzer/object/internal.h: what the files of this folder share.
#ifndef ERPROF_OBJECT_INTERNAL_H
#define ERPROF_OBJECT_INTERNAL_H

#include <pthread.h>

#include "analyzer/object/object.h"
#include "analyzer/object/search.h"

enum object_kind {
	OBJECT_ELF,
	OBJECT_JIT,
	OBJECT_KERNEL
};

struct object {
	const struct search_paths *paths;
	size_t index;
	enum object_kind kind;
	char *key; // Equal keys are one object.
	struct file_identity identity;
	char *symbol_list_path; // Of a JIT or the kernel.

	// Never take another lock while holding this one.
	pthread_mutex_t files_lock;
	bool binary_searched, debug_file_searched;
	struct elf_file *binary, *debug_file;
	char *problem;
	// These do not change once `binary_searched` is set.
	struct bytes image;
	VECTOR(GElf_Phdr) code_segments;
	bool is_go, is_program;

	pthread_mutex_t frames_lock;
	struct frame_table *frames;

	pthread_mutex_t symbols_lock;
	struct symbolizer *symbolizer;
};

static inline void unlock_mutex(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

// Spins for a while before it blocks. These locks are mostly held for a
// microsecond or two, and going to sleep takes ten times as long.
static inline void lock_mutex(pthread_mutex_t *mutex)
{
	enum {
		TRIES = 100,
		STEPS_BETWEEN = 200
	};
	for (int try = 0; try < TRIES; try++) {
		if (pthread_mutex_trylock(mutex) == 0)
			return;
		for (int step = 0; step < STEPS_BETWEEN; step++)
			__asm__ volatile("");
	}
	pthread_mutex_lock(mutex);
}

// Holds the mutex to the end of the scope.
#define LOCK_SCOPE(mutex)                                         \
	AUTO(unlock_mutex)                                        \
	__attribute__((unused)) pthread_mutex_t *held_ = (mutex); \
	lock_mutex(held_)

void object_destroy(struct object *object);

// New handles for the caller alone, or NULL. A binary that holds its own debug
// data has no debug file.
struct elf_file *object_clone_binary(struct object *object);
struct elf_file *object_clone_debug_file(struct object *object);

// Archives the .dwo files and the dwz file that have been used so far.
struct error *object_archive_dwarf_files(struct object *object,
					 struct archive_store *store);

void frame_table_destroy(struct frame_table *table); // Accepts NULL.
void symbolizer_destroy(struct symbolizer *symbolizer); // Accepts NULL.

#endif

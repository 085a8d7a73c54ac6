// analyzer/object/internal.h: what the files of this folder share.
#ifndef ERPROF_OBJECT_INTERNAL_H
#define ERPROF_OBJECT_INTERNAL_H

#include <pthread.h>

#include "analyzer/object/object.h"
#include "analyzer/object/plt.h"
#include "analyzer/object/reduced_copy.h"
#include "analyzer/object/search.h"

enum object_kind {
	OBJECT_ELF,
	OBJECT_JIT,
	OBJECT_KERNEL
};

enum {
	CODE_BLOCK_SIZE = 64
};

struct object {
	const struct search_paths *paths;
	size_t index;
	enum object_kind kind;
	char *key; // Equal keys are one object.
	struct file_identity identity;
	char *symbol_list_path; // Of a JIT or the kernel.

	// While holding this lock, take no other lock of an object. The search
	// for files does take those of elf_file.c and of the archive set.
	pthread_mutex_t files_lock;
	bool binary_searched, debug_file_searched;
	struct elf_file *binary, *debug_file;
	char *problem, *names_note, *undecoded_note;
	// These do not change once `binary_searched` is set.
	struct bytes image;
	VECTOR(GElf_Phdr) code_segments;
	struct plt_sections plt_sections;
	bool is_go, is_program, has_interpreter;
	bool is_reduced; // `binary` is only the archive's reduced copy.
	// A flag for each CODE_BLOCK_SIZE bytes of `image`: whether code there
	// has been read or unwound. It decides what a reduced copy keeps.
	uint8_t *used_blocks;
	// These stand in for a binary or a debug file that is gone. They do not
	// change once `debug_file_searched` is set.
	struct reduced_copy reduced, reduced_debug;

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

// What the archive says of the code at an address, if the files that named it
// during the run are gone; else NULL. Call object_clone_debug_file() first.
const struct kept_code *object_kept_code(const struct object *object,
					 uint64_t elf_addr);
// The function of object_kept_code(), or NULL. Pass a sampled address: if there
// is only a reduced copy and it lacks the address, object_problem() then
// reports the binary as missing.
struct function *object_kept_function(struct object *object, uint64_t elf_addr);

// Archives the .dwo files and the dwz file that have been used so far.
struct error *object_archive_dwarf_files(struct object *object,
					 struct archive_store *store);

void frame_table_destroy(struct frame_table *table); // Accepts NULL.
void symbolizer_destroy(struct symbolizer *symbolizer); // Accepts NULL.

#endif

// analyzer/object/object.h: the executables and libraries that a run used.
//
// An object opens its file, symbols and debug data when they are first needed.
// What is missing degrades the answers and never fails them. Several threads
// may call these functions at once, except those that change the search paths
// or destroy the set. The functions, locations and strings that are returned
// live as long as the set.
#ifndef ERPROF_OBJECT_H
#define ERPROF_OBJECT_H

#include "analyzer/object/function.h"
#include "common/safe/recording/meta.h"

struct archive_store;
struct error;
struct object;
struct object_set;

struct object_set *object_set_create(void);
void object_set_destroy(struct object_set *set); // Accepts NULL.

// Where else to look for binaries, debug files and sources (-addpath and
// -pathmap). They do not affect what has been opened already.
void object_set_add_path(struct object_set *set, const char *directory);
void object_set_map_path(struct object_set *set, const char *old_prefix,
			 const char *new_prefix);
void object_set_clear_paths(struct object_set *set); // Keeps the maps.

// Mappings of one build-id (or else path, size and time) give one object. Does
// no I/O, and borrows nothing. `archive` is the path of the experiment's
// archive folder, or NULL. Add all mappings before using any object, since only
// one of them may carry the contents.
struct object *object_set_add(struct object_set *set,
			      const struct mapping_record *mapping,
			      const char *archive);

// Code of a process that is in no mapping, named by "perf-PID.map" of the
// archive (of /tmp if `archive` is NULL). Its addresses are run-time ones.
struct object *object_set_add_jit(struct object_set *set, uint64_t pid,
				  const char *archive);

// The kernel, named by the archive's "kallsyms". Its addresses are run-time
// ones.
struct object *object_set_add_kernel(struct object_set *set,
				     const char *archive);

// The archived files that were needed and failed their checksums, so far. NULL
// past the last.
const char *object_set_damaged_copy(struct object_set *set, size_t index);

size_t object_set_count(struct object_set *set);
struct object *object_set_at(struct object_set *set, size_t index);

size_t object_index(const struct object *object); // In its set.
const char *object_path(const struct object *object); // As recorded.
const char *object_name(const struct object *object); // Without its folder.
struct bytes object_build_id(const struct object *object); // May be empty.

// A sentence for the user if the binary was needed, and is missing or has
// changed since the run; else NULL.
const char *object_problem(struct object *object);
// That, or else a sentence if its debug information is gone, its JIT map cannot
// be read or its code could not be decoded; or NULL.
const char *object_note(struct object *object);

// If the function is named by its address for lack of a symbol, returns a new
// string that tells the user how to get its name; else NULL.
char *object_advice_on_name(const struct function *function);

// What to subtract from a run-time address in this mapping of the object to get
// an ELF address. Opens the file; without one, ELF addresses are file offsets.
uint64_t object_load_bias(struct object *object, uint64_t start, uint64_t size,
			  uint64_t file_offset);

// Copies the binary into an archive, with those of its debug files that have
// been used so far.
struct error *object_archive(struct object *object,
			     struct archive_store *store);

struct stack_address {
	uint64_t elf_addr;
	bool is_caller; // It is in a call, and is not where a sample landed.
};

// Stores a reduced copy, from which these sampled addresses can be unwound,
// named and disassembled when the binary or its debug file is gone. Call it
// after all samples have been unwound.
struct error *object_archive_reduced(struct object *object,
				     const struct stack_address *addresses,
				     size_t count, struct archive_store *store);

// One frame of an address's inline chain.
struct location {
	const struct function *function;
	const char *file; // NULL without line information.
	uint32_t line; // 0 without line information.
	// The call site that this code was inlined at; NULL in the function
	// that really has the frame.
	const struct location *caller;
};

// The innermost frame at an address; never NULL. For a caller, pass an address
// inside the call instruction. Each call allocates: ask once an address.
const struct location *object_locate(struct object *object, uint64_t elf_addr);

// Reads the debug data of these addresses on several threads, so that
// object_locate() has less to do. It changes no answer.
void object_read_ahead(struct object *object, const uint64_t *elf_addrs,
		       size_t count, size_t thread_count);

#endif

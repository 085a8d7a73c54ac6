// analyzer/object/search.h: finding the files that belong to a run.
//
// A binary is accepted if its build-id matches. Without a build-id, its size
// and modification time must match, as far as they were recorded. A debug file
// must have the right build-id, or else the right CRC.
#ifndef ERPROF_SEARCH_H
#define ERPROF_SEARCH_H

#include "analyzer/object/reduced_copy.h"
#include "common/format/archive_store.h"

DEFINE_VECTOR(path_list, char *); // Owns the strings.

void path_list_add(struct path_list *list, char *path); // Consumes `path`.
void path_list_deinit(struct path_list *list);

struct search_paths {
	struct archive_set *archives;
	struct path_list directories;
	struct path_list old_prefixes, new_prefixes; // In pairs.
};

void search_paths_deinit(struct search_paths *paths);

// These return NULL if there is no such file.
struct elf_file *search_binary(const struct search_paths *paths,
			       const struct file_identity *identity);
struct elf_file *search_debug_file(const struct search_paths *paths,
				   const struct file_identity *identity,
				   const struct elf_file *binary); // Optional.
// The file in which dwz put what `debug_file` shares with others.
struct elf_file *search_shared_debug_file(const struct search_paths *paths,
					  const struct elf_file *debug_file);
// Adds the paths at which the binary's .dwp package may be.
void search_add_packages(const struct search_paths *paths,
			 const char *binary_path, struct path_list *candidates);
char *search_source(const struct search_paths *paths,
		    const struct file_identity *binary, const char *path);

// Merges into `copy`, and finishes it: every reduced copy of the file that
// would be called `whole_name` in an archive.
void search_reduced_copies(const struct search_paths *paths,
			   const char *whole_name, struct reduced_copy *copy);

#endif

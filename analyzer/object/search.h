// analyzer/object/search.h: finding the files that belong to a run.
//
// A candidate counts only if it is provably the right file.
#ifndef ERPROF_SEARCH_H
#define ERPROF_SEARCH_H

#include "analyzer/object/copies.h"
#include "analyzer/object/elf_file.h"

DEFINE_VECTOR(path_list, char *); // Owns the strings.

void path_list_add(struct path_list *list, char *path); // Consumes `path`.
void path_list_deinit(struct path_list *list);

struct search_paths {
	struct path_list archives;
	struct path_list directories;
	struct path_list old_prefixes, new_prefixes; // In pairs.
	struct damaged_copies *damaged;
};

void search_paths_deinit(struct search_paths *paths);

// What the collector recorded of a binary. Zero or empty means not recorded.
struct file_identity {
	char *path;
	struct bytes build_id;
	uint64_t size, mtime_ns;
};

// Names in an archive folder; each is a new string.
char *archive_name_of_binary(const struct file_identity *binary);
char *archive_name_of_debug_file(const struct file_identity *binary);
char *archive_name_of_source(const struct file_identity *binary,
			     const char *source_path);

// Files to copy into an archive folder, and their names there.
struct archive_list {
	struct path_list paths, names;
};

// Consumes both strings.
void archive_list_add(struct archive_list *list, char *path, char *name);
void archive_list_deinit(struct archive_list *list);

// These return NULL if there is no such file.
struct elf_file *search_binary(const struct search_paths *paths,
			       const struct file_identity *identity);
struct elf_file *search_debug_file(const struct search_paths *paths,
				   const struct file_identity *identity,
				   const struct elf_file *binary); // Optional.
// The file in which dwz put what `debug_file` shares with others.
struct elf_file *search_shared_debug_file(const struct search_paths *paths,
					  const struct elf_file *debug_file);
char *search_source(const struct search_paths *paths,
		    const struct file_identity *binary, const char *path);

#endif

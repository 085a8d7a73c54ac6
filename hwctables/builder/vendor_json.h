// hwctables/builder/vendor_json.h: the events of one vendor's JSON file.
#ifndef ERPROF_VENDOR_JSON_H
#define ERPROF_VENDOR_JSON_H

#include <jansson.h>

#include "hwctables/builder/draft.h"

// Reads a text file, less any byte order mark.
struct error *vendor_read_text(const char *path, char **ret, size_t *size_ret);
struct error *vendor_json_load(const char *path, json_t **ret);

// The MIDR that one of Arm's files is for; 0 for any other file.
uint64_t vendor_json_midr(const json_t *root);

// `root` is in Intel's, Linux's or Arm's form. `dictionary` is an object of the
// entries that ArchStdEvent may name, under lower-case names.
struct error *vendor_json_read(struct draft *draft, const char *path,
			       const json_t *root, const json_t *dictionary);

// Adds the entries of one of Linux's files to such a dictionary.
void vendor_json_index(const json_t *root, json_t *dictionary);

#endif

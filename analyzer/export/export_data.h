// analyzer/export/export_data.h: what every export starts from: the call tree,
// and its functions and objects, numbered and named.
#ifndef ERPROF_EXPORT_DATA_H
#define ERPROF_EXPORT_DATA_H

#include "analyzer/export/redaction.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/views/analysis.h"

struct named_function {
	const struct function *function;
	// As -functions shows it, so two functions of one name can be told
	// apart.
	const char *name;
	const char *brief_name;
	const char *file; // Where it is declared, or NULL.
	uint32_t object; // INDEX_NONE for <Total> and its like.
};

// All of its strings are printable (text.h).
struct export_data {
	struct profile *profile;
	struct query *query;
	const struct call_tree *tree;
	const struct metric *weight; // See analysis_export_metric().
	VECTOR(const struct metric *) metrics; // Those that add up.
	VECTOR(struct named_function) functions; // <Total> is the first.
	VECTOR(struct object *) objects; // The program is the first.
	uint32_t *function_of_site;
	bool has_arguments; // The user gave "-arguments on".
	struct redaction redaction; // Hides nothing with `has_arguments`.
	const char *command; // Of the first run.
	// The selections in force, then the profile's notes.
	VECTOR(const char *) notes;
	struct report strings;
};

// Fails if nothing was measured. `data` starts as all zeros.
struct error *export_data_init(struct export_data *data,
			       struct analysis *analysis,
			       enum granularity granularity);

// Sets up only the tree and its names, for a tree that is not the query's own,
// such as a comparison's.
void export_data_name_tree(struct export_data *data,
			   const struct analysis *analysis,
			   const struct call_tree *tree);
void export_data_deinit(struct export_data *data);

// Returns a printable copy that lasts as long as `data`, or NULL for NULL.
const char *export_data_text(struct export_data *data, const char *text);

// The same for text that could hold the program's arguments or the host's name,
// which are hidden unless the user asked for them.
const char *export_data_redacted(struct export_data *data, enum text_kind kind,
				 const char *text);

// The run's program, with its arguments only if the user asked for them.
const char *export_data_command(struct export_data *data,
				const struct run *run);

static inline const struct named_function *
export_data_function_at(const struct export_data *data, uint32_t node)
{
	uint32_t site = data->tree->nodes.items[node].site;
	return &data->functions.items[data->function_of_site[site]];
}

// The kinds of code, which flame graphs give different colours.
enum code_kind {
	CODE_NONE,
	CODE_PROGRAM,
	CODE_SYSTEM, // A library that came with the system or a toolchain.
	CODE_KERNEL,
};

enum code_kind function_code_kind(const struct function *function);

// Printable, and with the MPI rank if there is one.
const char *export_data_thread_name(struct export_data *data,
				    const struct thread *thread);

// The object's build-id in hexadecimal, which may be empty.
const char *export_data_build_id(struct export_data *data,
				 const struct object *object);

// Of the longest run.
uint64_t export_data_duration_ns(const struct export_data *data);

// Of the first run, since 1970; 0 if unknown.
uint64_t export_data_start_date_ns(const struct export_data *data);

#endif

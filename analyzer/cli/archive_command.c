#include "analyzer/cli/archive_command.h"

#include "analyzer/object/source.h"
#include "analyzer/profile/stacks.h"
#include "analyzer/query/call_tree.h"
#include "common/base/activity.h"
#include "common/format/archive_store.h"

// How an object goes into an experiment's archive.
enum copy_kind {
	COPY_NONE,
	COPY_REDUCED,
	COPY_WHOLE
};

struct archiving {
	struct analysis *analysis;
	const struct call_tree *tree; // NULL if nothing is copied whole.
	enum copy_kind of_own_files, of_system_files;
	bool takes_sources;
};

// Returns the archive that holds the experiment's binaries. The ranks of an MPI
// job share the one of the whole job.
static const char *folder_of(const struct experiment *experiment)
{
	return experiment->binaries_path ?: experiment->archive_path;
}

// Returns a new array that says how to copy each object. Those that this
// experiment did not map are not copied.
static enum copy_kind *wanted_objects(const struct archiving *job,
				      const struct experiment *experiment)
{
	struct object_set *objects = job->analysis->objects;
	enum copy_kind *wanted =
		XCNEWVEC(enum copy_kind, object_set_count(objects));
	vector_for_each(image, &experiment->images) {
		vector_for_each(mapping, &image->mappings) {
			size_t index = object_index(object_set_add(
				objects, mapping, folder_of(experiment)));
			enum copy_kind kind =
				archive_is_system_path(mapping->path)
					? job->of_system_files
					: job->of_own_files;
			wanted[index] = MAX(wanted[index], kind);
		}
	}
	return wanted;
}

static struct error *add_sources(const struct archiving *job,
				 const enum copy_kind *wanted,
				 struct archive_store *store)
{
	AUTO(index_map_deinit) struct index_map seen = { 0 };
	vector_for_each(site, &job->tree->sites) {
		struct object *object = site->function->object;
		if (!site->file || !object ||
		    wanted[object_index(object)] != COPY_WHOLE ||
		    index_map_find(&seen, (uintptr_t)site->file) != INDEX_NONE)
			continue;
		index_map_intern(&seen, (uintptr_t)site->file, 0);
		struct error *err = source_archive(object, site->file, store);
		if (err)
			return err;
	}
	return NULL;
}

// Covers every stack of the profile, whatever the filters select.
static struct error *add_reduced_copies(const struct archiving *job,
					const enum copy_kind *wanted,
					struct archive_store *store)
{
	struct object_set *objects = job->analysis->objects;
	size_t count = object_set_count(objects);
	VECTOR(struct stack_address) *addresses =
		xcalloc(count, sizeof(*addresses));
	const struct stacks *stacks = profile_stacks(job->analysis->profile);
	vector_for_each(code, &stacks->addresses)
		if (code->object)
			vector_push(&addresses[object_index(code->object)],
				    { code->elf_addr, code->is_return });
	struct error *err = NULL;
	for (size_t i = 0; i < count; i++) {
		if (wanted[i] == COPY_REDUCED && !err)
			err = object_archive_reduced(object_set_at(objects, i),
						     addresses[i].items,
						     addresses[i].count, store);
		vector_deinit(&addresses[i]);
	}
	free(addresses);
	return err;
}

static struct error *archive_experiment(const struct archiving *job,
					const struct experiment *experiment)
{
	if (!experiment->archive_path)
		return error_new(
			"%s has no archive: only collect's experiments do",
			experiment->path);
	struct object_set *objects = job->analysis->objects;
	AUTO_FREE enum copy_kind *wanted = wanted_objects(job, experiment);
	struct archive_store store = { .folder = folder_of(experiment) };
	struct error *err = archive_store_prepare(&store);
	for (size_t i = 0; i < object_set_count(objects) && !err; i++) {
		if (wanted[i] == COPY_WHOLE)
			err = object_archive(object_set_at(objects, i), &store);
	}
	if (!err)
		err = add_reduced_copies(job, wanted, &store);
	if (!err && job->takes_sources)
		err = add_sources(job, wanted, &store);
	if (!err)
		print_remark("%s: archived %zu more file(s), %.1f MB",
			     experiment->path, store.added_files,
			     (double)store.added_bytes / 1e6);
	return err;
}

struct error *command_archive(struct analysis *analysis, char **args)
{
	const char *what = args[0] ?: "ldobjects";
	bool only_reduces = strcmp(what, "system") == 0;
	struct archiving job = {
		.analysis = analysis,
		// Building this tree looks up every sampled address, which
		// opens exactly the debug files that reports need.
		.tree = only_reduces ? NULL
				     : query_tree(analysis->query, PER_LINE),
		.of_own_files = only_reduces ? COPY_NONE : COPY_WHOLE,
		.of_system_files = strcmp(what, "ldobjects") == 0
					   ? COPY_WHOLE
					   : COPY_REDUCED,
		.takes_sources = strcmp(what, "src") == 0,
	};
	vector_for_each(run, &analysis->profile->runs) {
		if (activity_must_stop())
			return error_new("interrupted");
		struct error *err = archive_experiment(&job, run->experiment);
		if (err)
			return err;
	}
	return analysis_finish_output(analysis);
}

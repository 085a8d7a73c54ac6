#include "analyzer/cli/archive_command.h"

#include "analyzer/object/source.h"
#include "analyzer/query/call_tree.h"
#include "common/base/activity.h"
#include "common/format/archive_store.h"

struct archiving {
	struct analysis *analysis;
	const struct call_tree *tree;
	bool takes_system_files, takes_sources;
};

// Returns the archive that holds the experiment's binaries. The ranks of an MPI
// job share the one of the whole job.
static const char *folder_of(const struct experiment *experiment)
{
	return experiment->binaries_path ?: experiment->archive_path;
}

// Returns a new array with a flag for each object: whether this experiment
// mapped it, and the mode asks for its kind.
static bool *wanted_objects(const struct archiving *job,
			    const struct experiment *experiment)
{
	struct object_set *objects = job->analysis->objects;
	bool *wanted = XCNEWVEC(bool, object_set_count(objects));
	vector_for_each(image, &experiment->images) {
		vector_for_each(mapping, &image->mappings) {
			size_t index = object_index(object_set_add(
				objects, mapping, folder_of(experiment)));
			wanted[index] = job->takes_system_files ||
					!archive_is_system_path(mapping->path);
		}
	}
	return wanted;
}

static struct error *add_sources(const struct archiving *job,
				 const bool *wanted,
				 struct archive_store *store)
{
	AUTO(index_map_deinit) struct index_map seen = { 0 };
	vector_for_each(site, &job->tree->sites) {
		struct object *object = site->function->object;
		if (!site->file || !object || !wanted[object_index(object)] ||
		    index_map_find(&seen, (uintptr_t)site->file) != INDEX_NONE)
			continue;
		index_map_intern(&seen, (uintptr_t)site->file, 0);
		struct error *err = source_archive(object, site->file, store);
		if (err)
			return err;
	}
	return NULL;
}

static struct error *archive_experiment(const struct archiving *job,
					const struct experiment *experiment)
{
	if (!experiment->archive_path)
		return error_new(
			"%s has no archive: only collect's experiments do",
			experiment->path);
	struct object_set *objects = job->analysis->objects;
	AUTO_FREE bool *wanted = wanted_objects(job, experiment);
	struct archive_store store = { .folder = folder_of(experiment) };
	struct error *err = archive_store_prepare(&store);
	for (size_t i = 0; i < object_set_count(objects) && !err; i++) {
		if (wanted[i])
			err = object_archive(object_set_at(objects, i), &store);
	}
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
	struct archiving job = {
		.analysis = analysis,
		// Building this tree looks up every sampled address, which
		// opens exactly the debug files that reports need.
		.tree = query_tree(analysis->query, PER_LINE),
		.takes_system_files = strcmp(what, "ldobjects") == 0,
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
